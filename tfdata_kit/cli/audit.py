"""The command that audits a source."""

from pathlib import Path

from .arguments import Arguments, Commands, add_command, given
from .data import add_reading_options, plain_warnings
from .terminal import printable


def _audit(arguments: Arguments) -> bool:
    from ..audit import audit
    from ..loading.audited_files import records_listed_in

    options = given(arguments)
    out = options.pop("out")
    with plain_warnings():
        result = audit(**options)
    print(*map(printable, repr(result).splitlines()), sep="\n")
    listed = set(records_listed_in(out) or ())
    if listed and listed <= set(options.get("exclude", [])):
        print(f"Kept {out}, which is the list of what to exclude. -o names another file.")
    else:
        result.to_csv(out)
        print(f"Wrote {out}.")
    return bool(result.counts["damaged"] or result.counts["leak"])


def add_commands(commands: Commands) -> None:
    summary = "list damaged, blank, repeated and leaked records; exits with 1 on damage or a leak"
    parser = add_command(commands, "audit", _audit, summary)
    option = parser.add_argument
    option("source", nargs="+", help="files, globs or folders")
    option("--compare-with", nargs="+", metavar="SOURCE", help="a second source")
    option("--compare-split", metavar="SPLIT", help="one split of the second source")
    option("-o", "--out", type=Path, default="problems.csv", help="default: %(default)s")
    add_reading_options(parser)
