"""The rule about header lines among the data."""

from collections.abc import Iterator
from itertools import takewhile

from ...elements.values import ONLY_PART
from ...errors import counted
from ...pipelines.stages import (
    BATCHES,
    CACHES,
    PASS_THROUGH,
    SHUFFLES,
    TEXT,
    Stage,
    first_of,
)
from ..contents import Rows, fingerprints, rows_of
from ..origins import BOM, file_names, over_one_file
from ..probe import Probe
from ..rule import Evidence, rule
from ..text_errors import has_number, quoted

FILES_OPENED = 4
_KEEP_LINES = (
    PASS_THROUGH | CACHES | SHUFFLES | BATCHES | {"skip", "filter", "repeat", "concatenate"}
)
FileStart = list[Rows]  # the first two lines of a file, or its only one


@rule("header-in-data", "mistake")
def header_in_data(probe: Probe) -> Iterator[Evidence]:
    """A file's header is read as if it were a record.

    Several text files begin with the same header, and it comes through. It is sound if it is
    skipped in each file, or filtered out.
    """
    starts_by_reader = {s: _file_starts(probe, s) for s in probe.stages if _reads_text(s)}
    for reader in starts_by_reader:
        # The stages after the reader that still hand on its lines as they are.
        on_text = list(takewhile(lambda stage: stage.kind in _KEEP_LINES, probe.later(reader)))
        last_text = on_text[-1] if on_text else reader
        if first_of(probe.later(last_text), "filter", "ignore_errors"):
            continue  # the headers may be dropped once they are parsed
        starts = [start for s in last_text.walk() for start in starts_by_reader.get(s, [])]
        skip = first_of(on_text, "skip")
        header = _common_header(starts, is_skipped=skip is not None)
        if header is None:
            continue

        contents = probe.contents(last_text)
        header_prints = {fingerprints(start[0])[0] for start in starts}
        times_seen = sum(line in header_prints for line in contents.fingerprints)
        skips_only_one = skip and skip.args["count"] == 1 and not first_of(on_text, "filter")
        if times_seen or (contents.was_cut_short and skips_only_one):
            what = "skips lines once, not once a file" if skip else "keeps every line"
            seen = f"{what}, but each file begins with the header {quoted(header, 40)}."
            if times_seen:
                lines = len(contents.fingerprints)
                seen += f" It came through {counted(times_seen, 'time')} in {lines:,} lines."
            yield Evidence(skip or reader, seen)
            return


def _reads_text(stage: Stage) -> bool:
    is_all_text = all(part == TEXT for part in stage.part_specs.values())
    return stage.code.has("TextLineDataset", "CSVDataset") and is_all_text


def _file_starts(probe: Probe, reader: Stage) -> list[FileStart]:
    """What the reader gives first for each of its first few files, unless that is nothing."""

    def start_of(file: str) -> FileStart:
        lines = probe.read(reader, lambda _: over_one_file(reader, file), limit=2).elements
        return [rows_of(line, batched=False) for line in lines]

    starts = [start_of(file) for file in file_names(probe, reader)[:FILES_OPENED]]
    return [start for start in starts if start]


def _common_header(starts: list[FileStart], is_skipped: bool) -> bytes | None:
    """The line with which every file begins, if it is a header and not a record."""
    first_lines = {_text(start[0]).removeprefix(BOM) for start in starts}
    second_lines = {_text(start[1]) for start in starts if len(start) > 1}
    all_begin_alike = len(starts) > 1 and len(first_lines) == 1
    if not all_begin_alike or not second_lines or first_lines & second_lines:
        return None
    header = first_lines.pop()
    is_words_over_numbers = not has_number(header) and all(map(has_number, second_lines))
    return header if is_words_over_numbers or (is_skipped and len(second_lines) > 1) else None


def _text(line: Rows) -> bytes:
    """A line, or its first cell if the reader has split it."""
    return bytes(line[ONLY_PART][0])
