"""What the commands share in declaring and reading their arguments."""

import argparse
from collections.abc import Callable
from typing import Any

Arguments = argparse.Namespace
Commands = argparse._SubParsersAction


def add_command(
    commands: Commands, name: str, function: Callable[[Arguments], bool | None], summary: str
) -> argparse.ArgumentParser:
    """Add a command that calls `function`, which returns True to exit with 1."""
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(command=function)
    return parser


def given(arguments: Arguments) -> dict[str, Any]:
    """The options that were given, so that each default stands in one place: the function."""
    return {k: v for k, v in vars(arguments).items() if v is not None and k != "command"}


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"needs a whole number above 0, not {text!r}")
    return int(text)
