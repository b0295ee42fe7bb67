"""Rules about pipelines that raise, hang or run short."""

import os
from collections.abc import Iterator

import tensorflow as tf

from ....errors import counted
from ...copies import Dataset, Reading, on_disk
from ...error_causes import EXISTING_FILES, cause
from ...stages import Stage
from ...tf_private.dataset_ops import light_map
from ..findings import Finding, mistake
from ..probe import MOST_RECORDS, Probe

_HARMLESS = {"shuffle", "repeat", "prefetch", "take", "skip", "cache", "with_options", "enumerate"}


def fails(probe: Probe) -> Iterator[Finding]:
    """Read each dataset through, and find the stage that is to blame if that goes wrong."""
    for last, whose in (probe.last, "the dataset"), (probe.validation, "the validation set"):
        if last is None:
            continue
        yield from _unwritable_caches(last)
        count, reading = _drain(probe, last, whole=False)
        # A single pass ends on a short batch, or none, where a repeat would have filled it.
        repeats = any(stage.kind == "repeat" for stage in last.walk())
        if repeats and (reading.error or (reading.end == "end" and not count)):
            count, reading = _drain(probe, last, whole=True, limit=2 * count + 32)
        if reading.error:
            meaning, fix = cause(reading.error)
            stage = _culprit(probe, last, meaning)
            yield mistake("fails", stage, f"raises an error when {whose} is read. {meaning}", fix)
        elif reading.end == "unread":
            continue
        elif missing := list(_missing_files(probe, last, reading.end == "time")):
            yield missing[0]
        elif not count and (stuck := _stuck(probe, last, reading.end == "end", whose)):
            yield stuck
        elif not count:
            probe.note(f"Gave up on {whose}: no element came in time. Allow more with seconds=.")
        elif reading.end != "end":
            probe.note(f"Only the start of {whose} was read, so a later error would be missed.")


def _drain(probe: Probe, stage: Stage, whole: bool, limit: int = 0) -> tuple[int, Reading]:
    """Count elements, in one pass or with `whole` repeats, without bringing them into Python."""

    def edit(each: Stage, inputs: list[Dataset]) -> Dataset | None:
        once = None if whole or each.kind != "repeat" else probe.one_pass(each, inputs)
        if each.kind == "assert_cardinality" and any(s.kind == "repeat" for s in each.walk()):
            return inputs[0]
        return probe.light(each, inputs) if once is None else once

    limit = limit or (MOST_RECORDS // 32 if stage.batched else MOST_RECORDS)

    def positions(dataset: Dataset) -> Dataset:
        numbers = light_map(dataset.take(limit).enumerate(1), lambda pair: pair[0])
        return numbers.batch(1 if stage.batched or limit < 64 else 16)

    reading = probe.read(stage, positions, edit)
    count = int(reading.elements[-1][-1]) if reading.elements else 0
    if not count and reading.end == "time" and limit > 1 and not stage.batched:
        count = _drain(probe, stage, whole, limit=1)[0]  # fewer than 16 may have come
    return count, Reading([], "limit" if count == limit else reading.end, reading.error)


def _culprit(probe: Probe, stage: Stage, meaning: str) -> Stage:
    """Go back from a failing stage for as long as its input raises the same kind of error."""
    for earlier in stage.inputs:
        if stage.kind in _HARMLESS:
            return _culprit(probe, earlier, meaning)
        error = _drain(probe, earlier, whole=False)[1].error
        if error and cause(error)[0].split(":")[0] == meaning.split(":")[0]:
            return _culprit(probe, earlier, meaning)
    return stage


def _unwritable_caches(last: Stage) -> Iterator[Finding]:
    """Copies write no cache files, so they would not meet these two errors."""
    for stage in last.walk():
        name = os.fsdecode(stage.args.get("filename", b"")) if stage.kind == "cache" else ""
        if not name or "://" in name or on_disk(stage):
            continue
        if not os.path.isdir(folder := os.path.dirname(name) or "."):
            fix = f"os.makedirs({folder!r})"
            yield mistake("fails", stage, f"cannot write: the folder {folder} is missing.", fix)
        elif os.path.exists(lock := f"{name}_0.lockfile"):
            evidence = "is locked by another iterator, or by one whose process was killed."
            yield mistake("fails", stage, evidence, f"os.remove({lock!r})  # if none is running")


def _missing_files(probe: Probe, last: Stage, unfinished: bool) -> Iterator[Finding]:
    """Files that reading did not reach in time, or that ignore_errors keeps trying to open."""
    for stage in last.walk():
        names = stage.files or (
            stage.inputs[0] if stage.inputs and stage.code.reads_files else None
        )
        later = last.after(stage)
        if not unfinished or not names or any(map(on_disk, later)):
            continue
        renames = stage.code.has("String", "Add", "Regex", "StaticRegex", "Substr", "Matching")
        if renames or names.spec != tf.TensorSpec([], tf.string):
            continue
        listed = probe.read(names, lambda files: files, probe.one_pass, limit=1000).elements
        paths = (name.numpy().decode(errors="replace") for name in listed)
        if path := next((p for p in paths if "://" not in p and not tf.io.gfile.exists(p)), None):
            evidence = f"cannot be read. A file is missing: {path}."
            if any(s.kind == "ignore_errors" for s in later):
                evidence += " ignore_errors() tries it again for ever, so the pipeline hangs."
            yield mistake("fails", stage, evidence, EXISTING_FILES)


def _stuck(probe: Probe, last: Stage, ended: bool, whose: str) -> Finding | None:
    """The stage that takes elements in and lets none out."""
    for stage in last.walk():
        drops = stage.kind in ("filter", "ignore_errors")
        if not (ended or drops) or stage.kind in _HARMLESS - {"take", "skip"}:
            continue
        count, reading = _drain(probe, stage, whole=ended, limit=1)
        if count or reading.end == "unread" or (reading.end == "time" and not stage.endless):
            continue
        what = f"{whose} is empty" if ended else "reading it hangs, as its input never ends"
        fix = {
            "filter": "dataset = dataset.filter(keep)  # keep must be true of some element",
            "batch": "dataset = dataset.batch(batch_size, drop_remainder=False)",
        }.get(stage.kind, "kit.trace(dataset)  # shows what reaches this stage")
        return mistake("fails", stage, f"yields no elements, so {what}.", fix)
    return None


def too_few_batches(probe: Probe) -> Iterator[Finding]:
    last, steps = probe.last, probe.steps
    if not steps or last.endless:
        return
    count = probe.length(last)
    if count is None:
        count, reading = _drain(probe, last, whole=True, limit=steps)
        if reading.end == "time":
            probe.note(f"There was no time to count {steps:,} batches.")
        if reading.end != "end":
            return
    if count < steps:
        found = counted(count, "batch" if last.batched else "element")
        fix = f"dataset = dataset.repeat()  # or ask for {count} steps"
        evidence = f"ends after {found}, but {steps:,} steps are asked for."
        yield mistake("too-few-batches", last, evidence, fix)
