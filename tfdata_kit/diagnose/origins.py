"""Trace a record that is at fault back to its file, or to its line in one."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import tensorflow as tf

from ..elements import named
from ..pipelines.copies import Dataset, Failure
from ..pipelines.stages import BATCHES, CACHES, PASS_THROUGH, TEXT, Stage
from ..pipelines.tf_private.dataset_ops import light_map
from .probe import Probe, order_matters

MOST_FILES = 1000  # of a reader's file names, only this many are looked at
MOST_FAILURES = 6
BOM = b"\xef\xbb\xbf"
_KEEP_POSITIONS = PASS_THROUGH | CACHES | BATCHES | {"map", "repeat", "take", "enumerate"}


@dataclass(frozen=True)
class Origin:
    """Where a record came from, as exactly as could be found."""

    position: int | None = None  # among the records of `stage`, counted from 0
    stage: Stage | None = None
    file: str = ""
    line_number: int = 0  # counted from 1, as an editor does
    line: bytes | None = None

    def __str__(self) -> str:
        if self.line_number:
            return f"line {self.line_number:,} of {self.file}"
        if self.file:
            return f"the file {self.file}"
        where = f" of stage {self.stage.number}" if self.stage else ""
        return f"the record at position {self.position:,}{where}"


def find_origin(probe: Probe, stage: Stage, position: int) -> Origin:
    """The origin of the record that has `position` when `stage` is read in order."""
    source = stage
    while _keeps_positions(source, stage):
        source = source.previous
    text_parts = [name for name, spec in source.part_specs.items() if spec == TEXT]
    if not text_parts:
        return Origin(position, source)
    in_order = probe.quick_pass(stage, in_order=True)
    reading = probe.read(source, lambda dataset: dataset.skip(position), in_order, limit=1)
    if not reading.elements:
        return Origin(position, source)
    texts = [named(reading.elements[0])[name].numpy() for name in text_parts]
    for text in texts:
        if b"\0" not in text and os.path.isfile(text):  # the record is a file's name
            return Origin(position, source, os.fsdecode(text))
    if len(texts) > 1:
        return Origin(position, source)
    in_file = None
    if source.uses("TextLineDataset"):
        # Every file may begin with the same header, of which a `skip` has dropped the first.
        skips = [s for s in source.lineage() if s.kind == "skip"]
        skipped = sum(s.args["count"] for s in skips if s.previous.kind == "TextLineDataset")
        in_file = find_line(probe, source, lambda line: line == texts[0], skipped)
    return in_file or Origin(position, source, line=texts[0])


def _keeps_positions(stage: Stage, last: Stage) -> bool:
    """Whether each record keeps its position through `stage`, when `last` is read in order."""
    if stage.kind == "shuffle":
        return not order_matters(stage, last)  # such a shuffle is left out of that read
    return stage.kind in _KEEP_POSITIONS


def find_line(
    probe: Probe, stage: Stage, matches: Callable[[bytes], bool], skipped: int = 0
) -> Origin | None:
    """The first line that `matches`, in the plain text files read on the way to `stage`."""
    lines_read = 0
    for reader in stage.walk():
        for file in filter(os.path.isfile, file_names(probe, reader)):
            with open(file, "rb") as lines:
                for number, line in enumerate(lines, 1):
                    lines_read += 1
                    if lines_read > skipped and matches(text := line.rstrip(b"\r\n")):
                        return Origin(file=file, line_number=number, line=text)
    return None


def names_stage(reader: Stage) -> Stage | None:
    """The stage that gives a reader its file names."""
    if not reader.code.reads_files:
        return None
    names = reader.files or next(iter(reader.inputs), None)
    return names if names and names.spec == TEXT else None


def file_names(probe: Probe, reader: Stage) -> list[str]:
    """The names that are given to a reader; none for any other stage."""
    names = reader.args.get("paths", [])  # CsvDataset holds them itself
    if stage := names_stage(reader):
        in_order = probe.quick_pass(stage, in_order=True)
        reading = probe.read(stage, iter, in_order, limit=MOST_FILES)
        names = [name.numpy() for name in reading.elements]
    return [os.fsdecode(name) for name in names]


def over_one_file(reader: Stage, file: str) -> Dataset:
    """A copy of a reader that reads only `file`."""
    if names := names_stage(reader):
        return reader.make({names: Dataset.from_tensors(os.fsencode(file))}, serial=True)
    return reader.make({}, filenames=os.fsencode(file))


def failing_file(probe: Probe, reader: Stage) -> str:
    """The first of a reader's files that raises an error when it is read alone."""
    files = file_names(probe, reader)

    def failures(_: Dataset) -> Iterator[str]:
        for file in files:
            try:
                for _ in light_map(over_one_file(reader, file), lambda _: 0).batch(1024):
                    pass
            except tf.errors.OpError:
                yield file

    failing = files  # a single file needs no search
    if len(files) > 1:
        failing = probe.read(reader, failures, limit=1).elements
    return failing[0] if failing else ""


def failing_records(probe: Probe, stage: Stage, error: Failure) -> dict[int, Failure]:
    """The first few positions at which a map raises this kind of error, with each one's error."""
    in_order = probe.quick_pass(stage, in_order=True)

    def one_by_one(earlier: Stage, inputs: list[Dataset]) -> Dataset | None:
        return inputs[0].batch(1) if earlier.kind in BATCHES else in_order(earlier, inputs)

    def failures(dataset: Dataset) -> Iterator[tuple[int, Failure]]:
        iterator = iter(light_map(dataset, lambda _: 0))
        for position in count():
            try:
                next(iterator)
            except StopIteration:
                return
            except tf.errors.OpError as raised:
                if (failure := Failure(raised)).kind != error.kind:
                    return  # the function cannot take a batch of one
                yield position, failure

    return dict(probe.read(stage, failures, one_by_one, limit=MOST_FAILURES, serial=True).elements)
