"""Which of lesson 12's steps could still speed up a stage."""

from functools import partial

from ...course.sections import Section
from ..stages import CACHES, Stage, first_of

_lesson = partial(Section, "12_fast_pipelines")
MEASURE = _lesson("Measure first")
BATCH_FIRST = _lesson("Step 1: batch before parsing")
IN_PARALLEL = _lesson("Step 2: parse in parallel")
INTERLEAVE = _lesson("Step 3: read several files at once")
CACHE = _lesson("Step 4: parse only once")
PREFETCH = _lesson("Step 5: work while the model trains")
STEPS = {
    BATCH_FIRST: "batch first, and parse a whole batch in one call.",
    IN_PARALLEL: "give it num_parallel_calls=tf.data.AUTOTUNE.",
    INTERLEAVE: "read several files at once, with interleave and num_parallel_calls.",
    CACHE: "cache() after it, and shuffle and augment after that. Name a file for large data.",
    PREFETCH: "end the pipeline with prefetch(tf.data.AUTOTUNE).",
}


def steps_left(stage: Stage, last: Stage) -> tuple[Section, ...]:
    """The steps that suit this stage and that the pipeline has not taken, best first."""
    code, later = stage.code, last.after(stage)
    if not code.ops:  # it only hands elements on, or is `kit.load`
        return ()
    is_serial = stage.parallel_calls == 1
    has_one_file = (stage.files or stage).args.get("length") == 1
    # A cache would freeze what is random, and never be finished after an infinite dataset.
    varies = stage.is_infinite or any(earlier.code.random for earlier in stage.walk())
    suits = {
        BATCH_FIRST: code.has("DecodeCSV", "ParseExample") and not stage.batched,
        IN_PARALLEL: stage.kind == "map" and is_serial and not code.python,
        INTERLEAVE: code.reads_files and is_serial and not has_one_file,
        CACHE: not varies and not first_of(later, *CACHES),
        PREFETCH: not first_of(later, "prefetch"),
    }
    return tuple(step for step in STEPS if suits[step])
