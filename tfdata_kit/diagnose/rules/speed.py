"""Rules about pipelines that are right, but slower or larger in memory than they need be."""

from collections.abc import Iterator

from ...pipelines.stages import CACHES, Stage, first_of
from ..probe import Probe, record_bytes, records_per_element
from ..rule import Evidence, rule

MANY_BATCHES, MANY_RECORDS, MANY_BYTES = 1000, 100_000, 10**9  # for a prefetch to hold
MANY_OPS = 8  # kinds of op, past which a function is worth a thread
_PARSERS = "ParseExample", "ParseSingleExample", "DecodeCSV"
_COSTLY = (*_PARSERS, "ParseSequence", "Decode", "ReadFile", "Resize", "ImageProjective", "Adjust")


def _maps_in_every_epoch(probe: Probe) -> Iterator[Stage]:
    for stage in probe.stages:
        if stage.kind == "map" and not first_of(probe.later(stage), *CACHES):
            yield stage


@rule("parse-per-record", "advice")
def parse_per_record(probe: Probe) -> Iterator[Evidence]:
    """Parsing would be faster after `batch`, where one call handles many records.

    CSV lines or Examples are parsed one at a time, on the way to `batch`, and are not cached.
    """
    for stage in _maps_in_every_epoch(probe):
        decodes_images = stage.code.has("DecodeJpeg", "DecodePng", "DecodeImage")  # one at a time
        if stage.batched or decodes_images or not stage.code.has(*_PARSERS):
            continue
        # A stage that needs the parsed record, such as a filter, holds the parser where it is.
        next_step = next((s for s in probe.later(stage) if s.code.name or s.makes_batches), None)
        if next_step and next_step.kind == "batch":
            yield Evidence(stage, "parses one record at a time, and pays for a call on each.")


@rule("python-map", "advice")
def python_map(probe: Probe) -> Iterator[Evidence]:
    """Python in a pipeline is hard to run in parallel, and cannot be checkpointed.

    A map calls `py_function` or `numpy_function`.
    """
    for stage in probe.stages:
        if stage.kind == "map" and stage.code.python:
            seen = "runs Python, which uses one core at most and cannot be checkpointed."
            yield Evidence(stage, seen)


@rule("serial-map", "advice")
def serial_map(probe: Probe) -> Iterator[Evidence]:
    """A slow step handles one element at a time, when it could use several cores.

    A costly map has no `num_parallel_calls`, and is not cached.
    """
    for stage in _maps_in_every_epoch(probe):
        # Seeded draws go to whichever thread asks first, which would part an image from its mask.
        if stage.parallel_calls != 1 or stage.code.python or stage.code.random == "seeded":
            continue
        if stage.code.has(*_COSTLY) or len(stage.code.ops) > MANY_OPS:
            yield Evidence(stage, "does not ask for parallel calls, so it may be left to one core.")


@rule("no-prefetch", "advice")
def no_prefetch(probe: Probe) -> Iterator[Evidence]:
    """The model may wait for each batch, when the next could be made while it trains.

    A pipeline yields batches and has no `prefetch`.
    """
    last = probe.last
    if last.batched and not first_of(last.trunk(), "prefetch", "kit.load"):
        seen = "ends the pipeline with no prefetch, so the next batch may not be ready in time."
        yield Evidence(last, seen)


@rule("huge-prefetch", "advice")
def huge_prefetch(probe: Probe) -> Iterator[Evidence]:
    """A very long queue of batches fills memory, and is seldom faster than a short one.

    A `prefetch` may hold 1,000 batches, 100,000 records or 1 GB.
    """
    for stage in probe.stages:
        if stage.kind != "prefetch":
            continue
        size = stage.args["buffer_size"]
        memory = size * record_bytes(stage) * records_per_element(stage)
        if memory >= MANY_BYTES or size >= (MANY_BATCHES if stage.batched else MANY_RECORDS):
            what = "whole batches" if stage.batched else "elements"
            in_bytes = f", about {memory / 1e6:,.0f} MB" if memory >= 1e6 else ""
            seen = f"may hold {size:,} {what}{in_bytes}. A few are enough to hide a delay."
            yield Evidence(stage, seen)
