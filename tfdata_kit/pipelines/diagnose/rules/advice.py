"""Rules about pipelines that are right, but slower or more fragile than they need be."""

import math
from collections.abc import Iterator

import tensorflow as tf

from ....elements import named
from ...stages import CACHES, Stage
from ..findings import Finding, advice
from ..probe import Probe

HUGE_PREFETCH = 1000  # elements
HUGE_BYTES = 10**9
_PARSERS = "ParseExample", "ParseSingleExample", "DecodeCSV"
_COSTLY = (*_PARSERS, "ParseSequence", "Decode", "ReadFile", "Resize", "ImageProjective", "Adjust")
MANY_OPS = 8  # kinds of op, past which a function is worth a thread


def general_advice(probe: Probe) -> Iterator[Finding]:
    for stage in probe.stages:
        yield from _about_stage(stage, probe.last.after(stage))
    last = probe.last
    if last.batched and not any(s.kind == "prefetch" for s in last.trunk()):
        evidence = "ends the pipeline with no prefetch, so the next batch may not be ready in time."
        yield advice("no-prefetch", last, evidence, "dataset = dataset.prefetch(tf.data.AUTOTUNE)")
    if vague := _unknown(last):
        stage = [s for s in last.trunk() if all(map(_unknown, [s, *last.after(s)]))][-1]
        evidence = f"leaves the shape of {vague} unknown, and steps such as resize need to know it."
        fix = "value = tf.ensure_shape(value, shape)  # in the function, or in output_signature"
        yield advice("unknown-shape", stage, evidence, fix)


def _unknown(stage: Stage) -> str:
    parts = {n: p for n, p in named(stage.spec).items() if isinstance(p, tf.TensorSpec)}
    for name, part in parts.items():
        sizes = None if part.shape.rank is None else part.shape[stage.batched :]
        if sizes is None or (len(sizes) > 1 and all(size is None for size in sizes)):
            return f"part {name}" if len(parts) > 1 else "the element"
    return ""


def _about_stage(stage: Stage, later: list[Stage]) -> Iterator[Finding]:
    code = stage.code
    if stage.kind == "map":
        paid_once = any(s.kind in CACHES for s in later)
        if code.python:
            evidence = "runs Python, which uses one core at most and cannot be checkpointed."
            fix = "dataset = dataset.map(function)  # written with TensorFlow's own ops"
            yield advice("python-map", stage, evidence, fix)
        vectorises = code.has(*_PARSERS) and not code.has("DecodeJpeg", "DecodePng", "DecodeImage")
        if vectorises and not stage.batched and not paid_once and any(s.groups for s in later):
            evidence = "parses one record at a time, and pays for a call on each."
            fix = "dataset = dataset.batch(batch_size).map(parse_batch)"
            yield advice("parse-per-record", stage, evidence, fix)
        costly = code.has(*_COSTLY) or len(code.ops) > MANY_OPS
        if costly and stage.lanes == 1 and not code.python and not paid_once:
            evidence = "does not ask for parallel calls, so it may be left to one core."
            fix = "dataset = dataset.map(function, num_parallel_calls=tf.data.AUTOTUNE)"
            yield advice("serial-map", stage, evidence, fix)
    elif stage.kind == "shuffle":
        repeat = next((s for s in stage.trunk() if s.kind == "repeat"), None)
        if repeat and repeat.args["count"] != 1 and repeat.spec == stage.spec:
            evidence = (
                f"comes after {repeat}, so a record can come twice before another comes once."
            )
            fix = f"dataset = dataset.shuffle({stage.args['buffer_size']}).repeat()"
            yield advice("repeat-before-shuffle", stage, evidence, fix)
    elif stage.kind == "prefetch":
        size = stage.args["buffer_size"]
        memory = size * _bytes(stage)
        if memory >= HUGE_BYTES or size >= HUGE_PREFETCH * (1 if stage.batched else 100):
            what = "whole batches" if stage.batched else "elements"
            weight = f", about {memory / 1e6:,.0f} MB" if memory >= 1e6 else ""
            evidence = f"may hold {size:,} {what}{weight}. A few are enough to hide a delay."
            fix = "dataset = dataset.prefetch(tf.data.AUTOTUNE)"
            yield advice("huge-prefetch", stage, evidence, fix)
    elif stage.kind == "ignore_errors" and any(s.code.reads_files for s in stage.walk()):
        reader = next(s for s in stage.walk() if s.code.reads_files)
        evidence = (
            f"also hides the errors of {reader}. One damaged record can silently cost the rest of "
            "its file, and a missing file makes it hang."
        )
        fix = 'dataset = kit.load(files, on_damage="skip")  # after kit.inspect(files)'
        yield advice("ignore-errors", stage, evidence, fix)


def _bytes(stage: Stage) -> int:
    """The size of one element, as far as its spec tells."""
    rows = next((s.args["batch_size"] for s in stage.trunk() if "batch_size" in s.args), 1)
    parts = [p for p in named(stage.spec).values() if isinstance(p, tf.TensorSpec) and p.shape.rank]
    sizes = (math.prod(n or 1 for n in p.shape[stage.batched :]) * p.dtype.size for p in parts)
    return sum(sizes) * (rows if stage.batched else 1)
