"""The command line: arguments in, text out. Each command imports what it needs when it runs."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version

from ..errors import KitError
from . import course, data


def _parser() -> argparse.ArgumentParser:
    about = "Learn tf.data, and see what your data really holds."
    parser = argparse.ArgumentParser(prog="tfdata-kit", description=about)
    parser.add_argument("--version", action="version", version=version("tfdata-kit"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    course.add_commands(commands)
    data.add_commands(commands)
    return parser


def _write_utf8() -> None:
    """Windows gives redirected output a code page, which lacks most of the world's letters."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def main(argv: Sequence[str] | None = None) -> int:
    _write_utf8()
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
