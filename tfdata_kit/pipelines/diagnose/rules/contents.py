"""Rules about what the elements hold: header lines among the data, and labels of no class."""

import re
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from ....elements import named
from ....errors import counted
from ...copies import Dataset
from ...element_tensors import label_name
from ...stages import BATCHES, CACHES, PASSES, SHUFFLES, Stage
from ..findings import Finding, mistake
from ..probe import Probe

FILES_OPENED = 4
_KEEP_LINES = PASSES | CACHES | SHUFFLES | BATCHES | {"skip", "filter", "repeat", "concatenate"}
_NUMBER = re.compile(rb'(^|[,;\t| ])"?[-+]?\.?\d[\d.eE+-]*"?([,;\t| ]|$)')


def header_in_data(probe: Probe) -> Iterator[Finding]:
    readers = [s for s in probe.stages if s.code.has("TextLineDataset", "CSVDataset")]
    readers = [s for s in readers if all(p.dtype == tf.string for p in named(s.spec).values())]
    starts = {reader: _first_lines(probe, reader) for reader in readers if not reader.batched}
    for reader in starts:
        later = probe.last.after(reader)
        lines = reader
        while later and later[0].kind in _KEEP_LINES:
            lines = later.pop(0)
        if any(s.kind in ("filter", "ignore_errors") for s in later):
            continue  # the headers may be dropped once they are parsed
        files = [start for each in lines.walk() for start in starts.get(each, [])]
        skip = next((s for s in lines.after(reader) if s.kind == "skip"), None)
        if (header := _header(files, skip is not None)) is None:
            continue

        def is_header(element: object, header: bytes = header) -> tf.Tensor:
            return tf.reshape(next(iter(named(element).values())) == header, [-1])

        matches, end = probe.column(lines, is_header)
        count = int(matches.sum())
        filtered = any(s.kind == "filter" for s in lines.after(reader))
        if count or (
            end in ("time", "limit") and skip and skip.args["count"] == 1 and not filtered
        ):
            text = header[:40].decode(errors="replace") + "..." * (len(header) > 40)
            what = "skips lines once, not once a file" if skip else "keeps every line"
            evidence = f"{what}, but each file begins with the header {text!r}."
            if count:
                evidence += f" It came through {counted(count, 'time')} in {len(matches):,} lines."
            fix = (
                "files = tf.data.Dataset.from_tensor_slices(paths)\n"
                "lines = files.flat_map(lambda path: tf.data.TextLineDataset(path).skip(1))"
            )
            yield mistake("header-in-data", skip or reader, evidence, fix)
            return


def _first_lines(probe: Probe, reader: Stage) -> list[list[bytes]]:
    """The first two lines that the reader gives for each of its first few files."""
    names = reader.files or next(iter(reader.inputs), None)
    paths = reader.args.get("paths", [])  # CsvDataset holds its file names itself
    starts = []
    for index in range(FILES_OPENED if names else min(len(paths), FILES_OPENED)):

        def one_file(files: Dataset, index: int = index) -> Dataset:
            if names is None:
                return reader.make({}, filenames=paths[index])
            return reader.make({names: files.skip(index).take(1)}, serial=True)

        found = probe.read(names or reader, one_file, probe.one_pass, limit=2).elements
        if not found:
            break
        starts.append([next(iter(named(line).values())).numpy() for line in found])
    return starts


def _header(files: list[list[bytes]], skipped: bool) -> bytes | None:
    """The line with which every file begins, if it is a header and not a record."""
    firsts = {lines[0].removeprefix(b"\xef\xbb\xbf") for lines in files}
    seconds = {lines[1] for lines in files if len(lines) > 1}
    if len(files) < 2 or len(firsts) > 1 or firsts & seconds or not seconds:
        return None
    header = firsts.pop()
    looks_it = not _NUMBER.search(header) and all(map(_NUMBER.search, seconds))
    return header if looks_it or (skipped and len(seconds) > 1) else None


def empty_one_hot(probe: Probe) -> Iterator[Finding]:
    trunk = list(probe.last.trunk())
    encoder = next((s for s in trunk if s.code.has("OneHot") and _one_hot_label(s)), None)
    if encoder and _one_hot_label(encoder.inputs[0] if encoder.inputs else encoder):
        encoder = None  # it encodes a feature; the label was a row already
    stage = encoder or probe.last
    # Rows that a later filter drops never reach the model.
    stage = next((s for s in probe.last.after(stage)[::-1] if s.kind == "filter"), stage)
    if not (name := _one_hot_label(stage)):
        return
    while stage.kind in PASSES | SHUFFLES | {"repeat"}:
        stage = stage.inputs[0]

    def ones(rows: tf.Tensor) -> tf.Tensor:
        """How many ones each row has; more than one if it holds anything but ones and zeros."""
        rows = tf.cast(rows, tf.float32)
        return tf.reduce_sum(tf.where((rows == 0) | (rows == 1), rows, 2.0), axis=-1)

    sums, _ = probe.labels(stage, name, ones)
    empty = int(np.sum(sums == 0))
    if empty and sums.max() <= 1 and (encoder or sums.max() == 1):
        depth = named(stage.spec)[name].shape[-1]
        evidence = (
            f"yields {empty:,} of {len(sums):,} labels as rows of zeros, which teach a model "
            f"nothing. tf.one_hot does that to any label outside 0 to {depth - 1}."
        )
        fix = "tf.one_hot(label - smallest_label, depth=number_of_classes)"
        yield mistake("empty-one-hot", encoder or stage, evidence, fix)


def _one_hot_label(stage: Stage) -> str:
    """The name of the label, if it is a row of two or more numbers for each record."""
    parts = named(stage.spec)
    alone = len(parts) == 1 and any(s.code.has("OneHot") for s in stage.trunk())
    name = next(iter(parts)) if alone else label_name(stage.spec)
    spec = parts.get(name or "")
    if not name or not isinstance(spec, tf.TensorSpec) or spec.dtype == tf.string:
        return ""
    return name if spec.shape.rank == 1 + stage.batched and (spec.shape[-1] or 0) > 1 else ""
