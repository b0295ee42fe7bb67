"""The commands for files: inspect, head and convert."""

import argparse
import json
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .arguments import Arguments, Commands, add_command, given, positive
from .terminal import printable, shortened


def _inspect(arguments: Arguments) -> bool:
    from ..records.survey import inspect

    report = inspect(arguments.source, max_records=arguments.max_records)
    if arguments.json:
        print(json.dumps(report.to_dict(), indent=2))
    else:
        print(report.code if arguments.code else report)
    return bool(report.damage)


def _head(arguments: Arguments) -> None:
    from ..loading.head import head

    on_a_terminal = sys.stdout.isatty()
    with plain_warnings():
        for record in head(**given(arguments)):
            if on_a_terminal:
                record = {name: shortened(value) for name, value in record.items()}
            print(printable(json.dumps(record, ensure_ascii=not on_a_terminal)))


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Warnings as their message alone: a line of the kit's source would tell a user nothing."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(message, file=sys.stderr)
        yield


def _convert(arguments: Arguments) -> None:
    from ..loading.convert.convert import convert

    with plain_warnings():
        print(convert(**given(arguments)))


class _GatherPairs(argparse.Action):
    """Gathers NAME=VALUE words into a dict."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        earlier = getattr(namespace, self.dest) or {}
        setattr(namespace, self.dest, earlier | dict(values))


class _GatherNames(argparse.Action):
    """Gathers records' names. An audit's file stands for those in its `record` column."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        from ..loading.audited_files import records_listed_in

        names = getattr(namespace, self.dest) or {}
        for word in values:
            listed = records_listed_in(word)
            names |= {word: ""} if listed is None else listed
        setattr(namespace, self.dest, names)


def _add_pairs_option(
    group: Any, flag: str, kind: Callable[[str], Any], form: str, help: str
) -> None:
    """Add an option that takes NAME=VALUE words, and whose values `kind` converts."""

    def pair(text: str) -> tuple[str, Any]:
        name, value = text.split("=", 1)
        return name, kind(value)

    pair.__name__ = form  # argparse names the type in its error message
    group.add_argument(flag, nargs="+", type=pair, action=_GatherPairs, metavar=form, help=help)


def _number_or_text(text: str) -> int | float | str:
    for kind in int, float:
        with suppress(ValueError):
            if str(kind(text)) == text:  # so that 007 stays text
                return kind(text)
    return text


def _names(text: str) -> list[str]:
    return text.split(",")


def _one_or_several(text: str) -> str | list[str]:
    return text.split(",") if "," in text else text


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--split", type=_one_or_several, help="the split to read, or A,B to join")
    _add_pairs_option(parser, "--splits", float, "NAME=SHARE", "such as train=0.8 val=0.2")
    parser.add_argument(
        "--group", metavar="COLUMN", help="records that agree in it go to one split"
    )
    parser.add_argument("--stratify", action="store_true", help="give each class its exact shares")
    parser.add_argument("--on-damage", choices=["error", "skip"], help="default: error")
    parser.add_argument("--like", metavar="FOLDER", help="a converted folder whose spec to match")
    parser.add_argument("--keep", type=_names, metavar="A,B,...", help="the columns to give")
    about = "records to leave out, or an audit's problems.csv"
    parser.add_argument("--exclude", nargs="+", action=_GatherNames, metavar="NAME", help=about)
    group = parser.add_argument_group("layout", "What cannot be told from the file.")
    option = group.add_argument
    option("--encoding", help="such as cp1252 or utf-16; default: UTF-8")
    option("--delimiter", type=lambda text: text.replace("\\t", "\t"), help=r"such as ';' or '\t'")
    option("--header", action=argparse.BooleanOptionalAction, help="whether a row holds names")
    option("--columns", type=_names, metavar="A,B,...", help="column names")
    option("--label", type=_number_or_text, help="the label column's name or position")
    option("--no-label", dest="label", action="store_const", const=False, help="there is none")
    option("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    option("--shape", type=positive, nargs="+", metavar="N", help="height, width and channels")
    option("--images", metavar="COLUMN", help="a column of paths or URLs, or as train/{id}.jpg")
    option("--fetch-seconds", type=float, metavar="N", help="for each URL; default: 20")
    option("--fetch-bytes", type=positive, metavar="N", help="for each URL; default: 32 MiB")
    _add_pairs_option(group, "--types", str, "COLUMN=TYPE", "string, int64, float32 or float64")
    _add_pairs_option(group, "--lists", str, "COLUMN=SEPARATOR", "columns that hold lists")
    _add_pairs_option(group, "--defaults", _number_or_text, "COLUMN=VALUE", "for missing values")


def add_commands(commands: Commands) -> None:
    summary = "say what a TFRecord holds; exits with 1 if it is damaged"
    _add_inspect_options(add_command(commands, "inspect", _inspect, summary))

    summary = "print the first records, one JSON object a line"
    _add_head_options(add_command(commands, "head", _head, summary))

    summary = "write any source as sharded TFRecords with a manifest"
    _add_convert_options(add_command(commands, "convert", _convert, summary))


def _add_inspect_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="+", help="files, globs or folders")
    parser.add_argument("--max-records", type=positive, metavar="N", help="stop after so many")
    option = parser.add_mutually_exclusive_group().add_argument
    option("--json", action="store_true", help="print the report as JSON")
    option("--code", action="store_true", help="print only the TensorFlow code that reads it")


def _add_head_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="+", help="files, globs or folders")
    parser.add_argument("-n", type=positive, default=5, help="how many; default: %(default)s")
    parser.add_argument("--skip", type=int, metavar="N", help="pass over so many first")
    add_reading_options(parser)


def _add_convert_options(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("source", nargs="+", help="files, globs or folders")
    option("out", type=Path, help="the folder to write")
    option("--shards", type=positive, help="files for each split; default: 1")
    option("--seed", type=int, help="decides the splits; default: 0")
    option("--compression", type=str.upper, choices=["GZIP", "ZLIB"])
    option("--image-format", type=str.lower, choices=["raw", "png", "jpeg"])
    option("--overwrite", action="store_true", help="replace an earlier conversion in OUT")
    add_reading_options(parser)
