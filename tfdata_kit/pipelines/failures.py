"""Rules about pipelines that raise, hang or run short."""

import os
import re
from collections.abc import Iterator

import tensorflow as tf

from .copies import Dataset, Reading, on_disk
from .findings import Finding, mistake
from .graph import light_map
from .probe import MOST_RECORDS, Probe
from .stages import Stage, counted

_HARMLESS = {"shuffle", "repeat", "prefetch", "take", "skip", "cache", "with_options", "enumerate"}
_NOISE = re.compile(
    r"\{\{.*?\}\} ?|\[\[.*?\]\]|\[Op:.*|Error in user-defined function passed to .*?iterator: \S+ ?"
)
# What TensorFlow says, what that means, and what to do.
_CAUSES = [
    (
        r"Cannot (batch|add) tensors? .*(different shapes|to the batch)",
        "The elements of one batch have different shapes.",
        "dataset = dataset.padded_batch(batch_size)  # or ragged_batch, or resize before batching",
    ),
    (
        r"No such file|NotFoundError.*file|File system scheme",
        "A file is missing.",
        "files = tf.io.gfile.glob(pattern)  # lists only files that exist",
    ),
    (
        r"incorrect header check|inflate\(\) failed|unknown compression",
        "A file is not compressed in the way that compression_type says, or is damaged.",
        "tf.data.TFRecordDataset(files, compression_type=kit.inspect(files).compression)",
    ),
    (
        r"corrupted record at 0\b",
        "A file cannot be read from its first byte: it has another compression than "
        "compression_type says, or is not a TFRecord file.",
        "tf.data.TFRecordDataset(files, compression_type=kit.inspect(files).compression)",
    ),
    (
        r"(corrupted|truncated) record at",
        "A TFRecord file is damaged or cut short.",
        'kit.inspect(files).damage  # then write it again, or kit.load(files, on_damage="skip")',
    ),
    (
        r"is required but could not be found|Can't parse serialized|Could not parse example"
        r"|Data types don't match|Key: .*Number of|Feature list .* is required",
        "A record does not parse with the feature spec.",
        "kit.explain(files, spec)  # names each feature that does not fit",
    ),
    (
        r"Expect \d+ fields|Field \d+ (in record|is required)|[Qq]uoted? (field|inside)",
        "A line does not parse as CSV with these record_defaults; it may be a header.",
        "files.interleave(lambda name: tf.data.TextLineDataset(name).skip(1))  # if it is a header\n"
        "tf.io.decode_csv(lines, record_defaults)  # one default, of the right type, for each column",
    ),
    (
        r"could not correctly convert string",
        "Some text does not parse as a number; it may be a header.",
        "files.interleave(lambda name: tf.data.TextLineDataset(name).skip(1))  # if it is a header",
    ),
    (
        r"Unknown image file format|Invalid (PNG|JPEG)|jpeg::Uncompress|Input is empty",
        "An image cannot be decoded.",
        "dataset = dataset.map(decode).ignore_errors(log_warning=True)  # or remove the file",
    ),
    (
        r"Input to reshape|is not compatible with expected shape",
        "An element does not have the shape that the code assumes.",
        "tf.reshape(values, shape)  # the shape must hold exactly as many values as were stored",
    ),
    (
        r"`generator` yielded",
        "The generator yields something other than its output_signature.",
        "output_signature=tf.TensorSpec(shape, dtype)  # with None for each size that varies",
    ),
]


def cause(error: tf.errors.OpError) -> tuple[str, str]:
    """An error in plain words followed by TensorFlow's own, and the fix."""
    said = " ".join(_NOISE.sub("", error.message.split("Traceback (most")[0]).split())[:400]
    for pattern, meaning, fix in _CAUSES:
        if re.search(pattern, said):
            return f"{meaning} TensorFlow says: {said}", fix
    fix = "next(iter(dataset_before_this_stage))  # call the stage's function on such an element"
    return f"TensorFlow says: {type(error).__name__}: {said}", fix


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
        reads = stage.code.has("TFRecordDataset", "TextLineDataset", "CSVDataset", "FixedLength")
        names = stage.files or (stage.inputs[0] if reads else None)
        later = last.after(stage)
        if not unfinished or not names or any(map(on_disk, later)):
            continue
        if names.spec != tf.TensorSpec([], tf.string) or stage.code.has("StringJoin", "Add"):
            continue
        listed = probe.read(names, lambda files: files, probe.one_pass, limit=1000).elements
        paths = (name.numpy().decode(errors="replace") for name in listed)
        if path := next((p for p in paths if "://" not in p and not tf.io.gfile.exists(p)), None):
            evidence = f"cannot be read. A file is missing: {path}."
            if any(s.kind == "ignore_errors" for s in later):
                evidence += " ignore_errors() tries it again for ever, so the pipeline hangs."
            yield mistake("fails", stage, evidence, _CAUSES[1][2])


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
