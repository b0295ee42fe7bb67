"""Rules about pipelines that raise, hang or yield nothing."""

import os
from collections.abc import Iterator
from dataclasses import replace

import tensorflow as tf

from ...errors import counted
from ...pipelines.copies import Failure, is_finished_cache
from ...pipelines.stages import Stage, first_of
from .. import origins
from ..layout import second_batch
from ..probe import NO_WAITING, Probe
from ..rule import Evidence, rule
from ..shape_errors import explain_shapes
from ..text_errors import explain_line, line_named_by

_KEEP_EVERY_ELEMENT = {"shuffle", "repeat", "prefetch", "cache", "with_options", "enumerate"}
# These only hand on the errors of the stages before them.
_NEVER_RAISE = {*_KEEP_EVERY_ELEMENT, "take", "skip"}
# The ops with which a function may make another file's name of the one that it is given.
_CHANGE_NAMES = "String", "Add", "Regex", "StaticRegex", "Substr", "Matching"
MANY = 10_000  # elements, of which a filter that works lets one through
# The cause that each kind of error in course/error_index.toml points to, unless more is found out.
_CAUSES = {
    "compression": "compression",
    "damage": "damaged-file",
    "feature spec": "feature-spec",
    "generator": "generator",
    "image": "bad-image",
    "missing file": "missing-file",
    "reshape": "reshape",
    "shapes": "uneven-lists",
    "text": "bad-line",
}


@rule("fails", "mistake")
def fails(probe: Probe) -> Iterator[Evidence]:
    """The pipeline cannot be read, so training will stop or hang.

    Reading raises an error, yields nothing, or hangs in a `filter` or `ignore_errors`; or a cache
    file is locked or has no folder. The finding names the stage and, where one file, line or record
    is the cause, that too. A start that is merely slow gets a note.
    """
    for last in probe.sets:
        yield from _unwritable_caches(last)
        if evidence := _why_unreadable(probe, last):
            yield evidence


def _why_unreadable(probe: Probe, last: Stage) -> Evidence | None:
    """What stops a set from being read. If only time does, this leaves a note instead."""
    if first_of(last.walk(), "ignore_errors") and (missing := _missing_file(probe, last)):
        probe.leave_unread(last)
        return missing
    contents = probe.contents(last)
    if contents.error:
        stage = _failing_stage(probe, last, contents.error.kind)
        if stage is second_batch(last):
            return None  # it has a rule of its own
        return _explain_error(probe, stage, contents.error)
    if contents.end == "unread" or (contents.records and contents.is_whole):
        return None
    if contents.end == "time" and (missing := _missing_file(probe, last)):
        return missing
    if contents.records:
        probe.note(
            f"Only the first {counted(contents.records, 'record')} of {last.set_name} were read, "
            "so a later fault would be missed."
        )
        return None
    if blocked := _blocking_stage(probe, last):
        return blocked
    probe.note(f"Gave up on {last.set_name}: no element came in time. Allow more with seconds=.")
    return None


def _failing_stage(probe: Probe, stage: Stage, kind: str) -> Stage:
    """Go back from a failing stage for as long as its input raises the same kind of error."""
    for earlier in stage.inputs:
        if stage.kind in _NEVER_RAISE or (stage.kind == "batch" and kind != "shapes"):
            return _failing_stage(probe, earlier, kind)
        is_ever_batched = any(s.makes_batches or s.code.has("Batch") for s in earlier.walk())
        if kind == "shapes" and not is_ever_batched:
            continue
        error = probe.contents(earlier).error
        if error and error.kind == kind:
            return _failing_stage(probe, earlier, kind)
    return stage


def _explain_error(probe: Probe, stage: Stage, error: Failure) -> Evidence:
    """The error's meaning, then where it arose, then TensorFlow's own words."""
    detail = None
    if error.kind == "shapes" and stage.kind == "batch":
        detail = explain_shapes(probe, stage)
    elif error.kind == "text" and stage.code.has("CSVDataset"):
        origin = line_named_by(probe, stage, error)
        detail = explain_line(stage, origin, error) if origin else None
    elif error.kind in ("compression", "damage") and stage.code.reads_files:
        detail = _bad_file(probe, stage, error)
    elif stage.kind == "map" and (failures := origins.failing_records(probe, stage, error)):
        error = next(iter(failures.values()))  # that of the first record, which is the one named
        detail = _bad_records(probe, stage, failures)
    detail = detail or Evidence(stage, "", _usual_cause(stage, error))
    opening = f"raises an error when {stage.set_name} is read."
    sentences = opening, error.meaning, detail.seen, error.quote
    return replace(detail, seen=" ".join(filter(None, sentences)))


def _usual_cause(stage: Stage, error: Failure) -> str:
    if error.kind == "feature spec" and not stage.uses("TFRecordDataset"):
        return "not-a-record"
    return _CAUSES.get(error.kind, "other")


def _bad_records(probe: Probe, stage: Stage, failures: dict[int, Failure]) -> Evidence:
    """Name the records on which a map fails, given the errors by position."""
    first_position, *other_positions = failures
    error, first = failures[first_position], origins.find_origin(probe, stage, first_position)
    if error.kind == "text" and first.line is not None:
        return explain_line(stage, first, error)
    if list(failures) == list(range(origins.MOST_FAILURES)):
        seen = f"The first {len(failures)} records all fail, beginning with {first}."
    else:
        others = [origins.find_origin(probe, stage, position) for position in other_positions]
        more = ", and perhaps on more" if len(failures) == origins.MOST_FAILURES else ""
        seen = f"It fails on {', '.join(map(str, [first, *others]))}{more}."
    return Evidence(stage, seen, _usual_cause(stage, error))


def _bad_file(probe: Probe, reader: Stage, error: Failure) -> Evidence | None:
    """Name the file that a reader fails on, and the compression that opens it, if any does."""
    file = origins.failing_file(probe, reader)
    if not os.path.isfile(file):
        return None
    seen = f"The file is {file}. " if len(origins.file_names(probe, reader)) > 1 else ""
    if error.kind == "compression":
        for compression in "GZIP", "ZLIB", "":
            if _opens(reader, file, compression):
                seen += f'It opens with compression_type="{compression}".'
                return Evidence(reader, seen, "compression")
    return Evidence(reader, seen.strip(), "damaged-file")


def _opens(reader: Stage, file: str, compression: str) -> bool:
    is_records = reader.code.has("TFRecordDataset")
    read = tf.data.TFRecordDataset if is_records else tf.data.TextLineDataset
    try:
        return bool(list(read(file, compression).take(1)))
    except tf.errors.OpError:
        return False


def _unwritable_caches(last: Stage) -> Iterator[Evidence]:
    """Copies write no cache files, so they would not meet these two errors."""
    for stage in last.walk():
        if stage.kind != "cache" or is_finished_cache(stage):
            continue
        name = os.fsdecode(stage.args.get("filename", b""))
        if not name or "://" in name:
            continue
        folder, lock = os.path.dirname(name) or ".", f"{name}_0.lockfile"
        if not os.path.isdir(folder):
            yield Evidence(stage, f"cannot write: the folder {folder} is missing.", "cache-folder")
        elif os.path.exists(lock):
            seen = "is locked by another iterator, or by one whose process was killed."
            yield Evidence(stage, f"{seen} Its lock file is {lock}.", "cache-lock")


def _missing_file(probe: Probe, last: Stage) -> Evidence | None:
    """A file that reading did not reach in time, or that ignore_errors keeps trying to open."""
    for stage in last.walk():
        later = last.after(stage)
        if stage.code.has(*_CHANGE_NAMES) or any(map(is_finished_cache, later)):
            continue  # the files that are named are not the ones that are read
        for file in origins.file_names(probe, stage):
            if "://" in file or os.path.exists(file):
                continue
            seen = f"cannot be read. A file is missing: {file}."
            if first_of(later, "ignore_errors"):
                seen += " ignore_errors() tries it again for ever, so the pipeline hangs."
                return Evidence(stage, seen, "missing-file-ignored")
            return Evidence(stage, seen, "missing-file")
    return None


def _blocking_stage(probe: Probe, last: Stage) -> Evidence | None:
    """The stage that takes elements in and lets none out."""
    has_ended = probe.contents(last).is_whole
    for stage in last.walk():
        drops_elements = stage.kind in ("filter", "ignore_errors")
        is_repeated_no_times = stage.kind == "repeat" and stage.args["count"] == 0
        keeps_all = stage.kind in _KEEP_EVERY_ELEMENT and not is_repeated_no_times
        if keeps_all or not (has_ended or drops_elements):
            continue
        output = probe.scan(stage, records=1, allowance=NO_WAITING)
        # An infinite input fills any batch in the end, even if its single pass is too short.
        if output.records or (stage.is_infinite and stage.kind == "batch"):
            continue
        if drops_elements and stage.is_infinite:
            if output.is_whole or probe.count(stage.previous, MANY).end == "limit":
                seen = "yields no elements, so reading it hangs, as its input never ends."
                return Evidence(stage, seen, "empty")
        elif output.is_whole:
            return Evidence(stage, f"yields no elements, so {last.set_name} is empty.", "empty")
    return None


@rule("used-up-source", "mistake")
def used_up_source(probe: Probe) -> Iterator[Evidence]:
    """The source can be read only once, so every epoch after the first is empty.

    The function of `from_generator` reads an iterator, an open file, a cursor or a queue that was
    made outside it, or pops from such a list. It is found by the names that your code uses, and is
    left unread. It is sound if the function calls its `seek` or `execute`. A Python generator that
    never ends cannot be told from one that does, and is reported too.
    """
    for stage in probe.stages_of_both_sets():
        if name := stage.code.uses_up:
            seen = (
                f"reads {name}, which was made outside its function. The first epoch uses that "
                "up, and the second is empty."
            )
            yield Evidence(stage, seen)


@rule("ignore-errors", "advice")
def ignore_errors(probe: Probe) -> Iterator[Evidence]:
    """One damaged record can cost the rest of its file, and a missing file can hang.

    `ignore_errors` follows a stage that reads files, and so hides that stage's errors too.
    """
    for stage in probe.stages:
        reader = next((s for s in stage.walk() if s.code.reads_files), None)
        if stage.kind == "ignore_errors" and reader:
            seen = (
                f"also hides the errors of {reader}. One damaged record can silently cost the rest "
                "of its file, and a missing file makes it hang."
            )
            yield Evidence(stage, seen)
