"""The command line: arguments in, text out. Each command imports what it needs when it runs."""

import argparse
import json
import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .errors import KitError

Arguments = argparse.Namespace


def _lab(arguments: Arguments) -> None:
    from .course.lab import lab

    lab(arguments.folder, arguments.flags)


def _handout(arguments: Arguments) -> None:
    from .course.handout import handout

    print(handout(arguments.folder, arguments.notebooks))


def _grade(arguments: Arguments) -> None:
    from .course.grading import grade

    print(grade(**_given(arguments)))


def _run(arguments: Arguments) -> bool:
    from .course.runs import run

    print(results := run(**_given(arguments)))
    return results.failed


def _inspect(arguments: Arguments) -> bool:
    from .records.survey import inspect

    report = inspect(arguments.source, max_records=arguments.max_records)
    if arguments.json:
        print(json.dumps(report.to_dict(), indent=2))
    else:
        print(report.code if arguments.code else report)
    return bool(report.damage)


def _head(arguments: Arguments) -> None:
    from .datasets.head import head

    for record in head(**_given(arguments)):
        print(json.dumps(record))


def _convert(arguments: Arguments) -> None:
    from .datasets.convert import convert

    print(convert(**_given(arguments)))


def _given(arguments: Arguments) -> dict[str, Any]:
    """The options that were given, so that each default stands in one place: the function."""
    return {k: v for k, v in vars(arguments).items() if v is not None and k != "command"}


class _Pairs(argparse.Action):
    """Gathers NAME=VALUE words into a dict."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        setattr(namespace, self.dest, {**(getattr(namespace, self.dest) or {}), **dict(values)})


def _pairs(group: Any, flag: str, kind: Callable[[str], Any], form: str, help: str) -> None:
    def pair(text: str) -> tuple[str, Any]:
        name, value = text.split("=", 1)
        return name, kind(value)

    pair.__name__ = form  # argparse names the type in its error message
    group.add_argument(flag, nargs="+", type=pair, action=_Pairs, metavar=form, help=help)


def _number_or_text(text: str) -> int | float | str:
    for kind in int, float:
        try:
            if str(kind(text)) == text:  # so that 007 stays text
                return kind(text)
        except ValueError:
            continue
    return text


def _one_or_several(text: str) -> str | list[str]:
    return text.split(",") if "," in text else text


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"needs a whole number above 0, not {text!r}")
    return int(text)


def _add_layout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--split", type=_one_or_several, help="the split to read, or A,B to join")
    parser.add_argument("--on-damage", choices=["error", "skip"], help="default: error")
    group = parser.add_argument_group("layout", "What cannot be told from the file.")
    option = group.add_argument
    option("--delimiter", type=lambda text: text.replace("\\t", "\t"), help=r"such as ';' or '\t'")
    option("--header", action=argparse.BooleanOptionalAction, help="whether a row holds names")
    option("--columns", type=lambda text: text.split(","), metavar="A,B,...", help="column names")
    option("--label", type=_number_or_text, help="the label column's name or position")
    option("--no-label", dest="label", action="store_const", const=False, help="there is none")
    option("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    option("--shape", type=_positive, nargs="+", metavar="N", help="height, width and channels")
    option("--images", metavar="COLUMN", help="a column of image paths or URLs to fetch")
    option("--fetch-seconds", type=float, metavar="N", help="for each URL; default: 20")
    option("--fetch-bytes", type=_positive, metavar="N", help="for each URL; default: 32 MiB")
    _pairs(group, "--types", str, "COLUMN=TYPE", "string, int64, float32 or float64")
    _pairs(group, "--lists", str, "COLUMN=SEPARATOR", "columns that hold lists")
    _pairs(group, "--defaults", _number_or_text, "COLUMN=VALUE", "values for empty cells")


def _parser() -> argparse.ArgumentParser:
    about = "Learn tf.data, and see what your data really holds."
    parser = argparse.ArgumentParser(prog="tfdata-kit", description=about)
    parser.add_argument("--version", action="version", version=version("tfdata-kit"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(function: Callable[[Arguments], Any], help: str) -> argparse.ArgumentParser:
        added = commands.add_parser(function.__name__[1:], help=help, description=help)
        added.set_defaults(command=function)
        return added

    option = command(_lab, "copy the course to a folder and open it in JupyterLab").add_argument
    option("folder", nargs="?", type=Path, default="tfdata-course", help="default: %(default)s")
    option("flags", nargs="*", help="passed on to JupyterLab, such as --port=9000")

    option = command(_handout, "write student versions of notebooks").add_argument
    option("folder", type=Path)
    option("notebooks", nargs="*", help="paths, or names such as 02 or lab1; default: the course")

    option = command(_grade, "grade a folder of submissions").add_argument
    option("notebook", help="the instructor's notebook: a path, or a name such as lab1")
    option("submissions", type=Path, help="a folder of notebooks, or of one folder a student")
    option("-o", dest="out", type=Path, required=True, metavar="GRADES.CSV")
    option(
        "--timeout",
        type=_positive,
        metavar="SECONDS",
        help="for each statement or check; default: 60",
    )
    option("--memory", type=_positive, metavar="MB", help="for each kernel; default: 3000")
    option("--jobs", type=_positive, help="submissions at a time; default: one a core, up to 4")
    option("--overwrite", action="store_true", help="replace an earlier sheet and its feedback")

    option = command(_run, "run a notebook with parameters, once or as a sweep").add_argument
    option("name", help="explore, benchmark, train, a lesson such as 02, or a path")
    option("-o", dest="out", type=Path, required=True, metavar="FOLDER")
    option("-p", dest="parameters", nargs=2, action="append", metavar=("KEY", "VALUE"))
    option("--sweep", dest="sweeps", nargs=2, action="append", metavar=("KEY", "V1,V2"))
    option("--timeout", type=_positive, metavar="SECONDS", help="for each run; default: 1800")
    option("--overwrite", action="store_true", help="replace earlier results in FOLDER")

    inspect = command(_inspect, "say what a TFRecord holds; exits with 1 if it is damaged")
    inspect.add_argument("source", nargs="+", help="files, globs or folders")
    inspect.add_argument("--max-records", type=_positive, metavar="N", help="stop after so many")
    option = inspect.add_mutually_exclusive_group().add_argument
    option("--json", action="store_true", help="print the report as JSON")
    option("--code", action="store_true", help="print only the TensorFlow code that reads it")

    head = command(_head, "print the first records, one JSON object a line")
    head.add_argument("source", nargs="+", help="files, globs or folders")
    head.add_argument("-n", type=_positive, default=5, help="how many; default: %(default)s")
    _add_layout(head)

    convert = command(_convert, "write any source as sharded TFRecords with a manifest")
    option = convert.add_argument
    option("source", nargs="+", help="files, globs or folders")
    option("out", type=Path, help="the folder to write")
    _pairs(convert, "--splits", float, "NAME=SHARE", "such as train=0.8 val=0.2")
    option("--shards", type=_positive, help="files for each split; default: 1")
    option("--seed", type=int, help="decides the splits; default: 0")
    option("--compression", type=str.upper, choices=["GZIP", "ZLIB"])
    option("--image-format", type=str.lower, choices=["raw", "png", "jpeg"])
    option("--overwrite", action="store_true", help="replace an earlier conversion in OUT")
    _add_layout(convert)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    flags: list[str] = []
    if words[:1] == ["lab"] and not {"-h", "--help"} & set(words):
        first = next((i for i, word in enumerate(words) if word.startswith("-")), len(words))
        words, flags = words[:first], words[first:]
    arguments = _parser().parse_args(words)
    if flags:
        arguments.flags += flags
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl+C
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        return int(bool(arguments.command(arguments)))
    except BrokenPipeError:  # the reader of a pipe has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (KitError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
