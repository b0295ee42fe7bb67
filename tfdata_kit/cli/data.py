"""The commands for files: inspect, head and convert."""

import argparse
import json
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .arguments import Arguments, Commands, add_command, given, positive

_LONGEST_VALUE = 120  # characters, on a terminal


def _inspect(arguments: Arguments) -> bool:
    from ..records.survey import inspect

    report = inspect(arguments.source, max_records=arguments.max_records)
    if arguments.json:
        print(json.dumps(report.to_dict(), indent=2))
    else:
        print(report.code if arguments.code else report)
    return bool(report.damage)


def _head(arguments: Arguments) -> None:
    from ..datasets.head import head

    on_a_terminal = sys.stdout.isatty()
    with _plain_warnings():
        for record in head(**given(arguments)):
            if on_a_terminal:
                record = {name: _shortened(value) for name, value in record.items()}
            print(_printable(json.dumps(record, ensure_ascii=not on_a_terminal)))


def _shortened(value: Any) -> Any:
    """A value that takes a line or two, and says how much of it is left out."""
    if len(json.dumps(value)) <= _LONGEST_VALUE:
        return value
    if isinstance(value, dict):
        return {key: _shortened(inner) for key, inner in value.items()}
    if isinstance(value, str):
        cut = len(value) > _LONGEST_VALUE
        return f"{value[:_LONGEST_VALUE]}... ({len(value):,} characters)" if cut else value
    shown = 1 if isinstance(value[0], list | dict) or len(str(value[0])) > 40 else 8
    more = [f"... ({len(value):,} items)"] if len(value) > shown else []
    return [*map(_shortened, value[:shown]), *more]


def _printable(line: str) -> str:
    """JSON in which no character can command a terminal."""
    if line.isprintable():
        return line
    return "".join(one if one.isprintable() else json.dumps(one)[1:-1] for one in line)


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Warnings as their message alone: a line of the kit's source would tell a user nothing."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(message, file=sys.stderr)
        yield


def _convert(arguments: Arguments) -> None:
    from ..datasets.convert import convert

    with _plain_warnings():
        print(convert(**given(arguments)))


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


def _add_layout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--split", type=_one_or_several, help="the split to read, or A,B to join")
    parser.add_argument("--on-damage", choices=["error", "skip"], help="default: error")
    parser.add_argument("--like", metavar="FOLDER", help="a converted folder whose spec to match")
    group = parser.add_argument_group("layout", "What cannot be told from the file.")
    option = group.add_argument
    option("--encoding", help="such as cp1252 or utf-16; default: UTF-8")
    option("--delimiter", type=lambda text: text.replace("\\t", "\t"), help=r"such as ';' or '\t'")
    option("--header", action=argparse.BooleanOptionalAction, help="whether a row holds names")
    option("--columns", type=lambda text: text.split(","), metavar="A,B,...", help="column names")
    option("--label", type=_number_or_text, help="the label column's name or position")
    option("--no-label", dest="label", action="store_const", const=False, help="there is none")
    option("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    option("--shape", type=positive, nargs="+", metavar="N", help="height, width and channels")
    option("--images", metavar="COLUMN", help="a column of image paths or URLs to fetch")
    option("--fetch-seconds", type=float, metavar="N", help="for each URL; default: 20")
    option("--fetch-bytes", type=positive, metavar="N", help="for each URL; default: 32 MiB")
    _pairs(group, "--types", str, "COLUMN=TYPE", "string, int64, float32 or float64")
    _pairs(group, "--lists", str, "COLUMN=SEPARATOR", "columns that hold lists")
    _pairs(group, "--defaults", _number_or_text, "COLUMN=VALUE", "values for gaps")


def add_commands(commands: Commands) -> None:
    inspect = add_command(
        commands, _inspect, "say what a TFRecord holds; exits with 1 if it is damaged"
    )
    inspect.add_argument("source", nargs="+", help="files, globs or folders")
    inspect.add_argument("--max-records", type=positive, metavar="N", help="stop after so many")
    option = inspect.add_mutually_exclusive_group().add_argument
    option("--json", action="store_true", help="print the report as JSON")
    option("--code", action="store_true", help="print only the TensorFlow code that reads it")

    head = add_command(commands, _head, "print the first records, one JSON object a line")
    head.add_argument("source", nargs="+", help="files, globs or folders")
    head.add_argument("-n", type=positive, default=5, help="how many; default: %(default)s")
    head.add_argument("--skip", type=int, metavar="N", help="pass over so many first")
    _add_layout(head)

    convert = add_command(
        commands, _convert, "write any source as sharded TFRecords with a manifest"
    )
    option = convert.add_argument
    option("source", nargs="+", help="files, globs or folders")
    option("out", type=Path, help="the folder to write")
    _pairs(convert, "--splits", float, "NAME=SHARE", "such as train=0.8 val=0.2")
    option("--shards", type=positive, help="files for each split; default: 1")
    option("--seed", type=int, help="decides the splits; default: 0")
    option("--compression", type=str.upper, choices=["GZIP", "ZLIB"])
    option("--image-format", type=str.lower, choices=["raw", "png", "jpeg"])
    option("--overwrite", action="store_true", help="replace an earlier conversion in OUT")
    _add_layout(convert)
