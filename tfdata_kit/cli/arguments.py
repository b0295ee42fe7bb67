"""What the commands share in declaring and reading their arguments."""

import argparse
from collections.abc import Callable
from typing import Any

Arguments = argparse.Namespace
Commands = argparse._SubParsersAction


def add_command(
    commands: Commands, function: Callable[[Arguments], Any], help: str
) -> argparse.ArgumentParser:
    """Add the command that `function` is named after. A true result exits with 1."""
    parser = commands.add_parser(function.__name__.lstrip("_"), help=help, description=help)
    parser.set_defaults(command=function)
    return parser


def given(arguments: Arguments) -> dict[str, Any]:
    """The options that were given, so that each default stands in one place: the function."""
    return {k: v for k, v in vars(arguments).items() if v is not None and k != "command"}


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"needs a whole number above 0, not {text!r}")
    return int(text)
