"""The rule about segmentation masks that no longer describe their image."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from ...elements import named
from ...elements.values import ONLY_PART, SECOND_PART
from ...names import is_image_name, is_mask_name, label_names
from ...pipelines.stages import Stage
from .. import trials
from ..contents import SampledRecord
from ..probe import Probe
from ..rule import Evidence, rule

LOOKED_AT = 32  # masks, to learn their ids
MOST_IDS = 64  # different values in one mask
SMALLEST_SIDE = 8


class _PartNames(NamedTuple):
    image: str
    mask: str


@rule("mask-mismatch", "mistake")
def mask_mismatch(probe: Probe) -> Iterator[Evidence]:
    """Masks no longer describe their images, so the model learns from wrong pixels.

    Augmentation moves an image and its mask differently, or a mask's class ids are resized or
    rotated by blending neighbours. The first is found by sending a test pattern through the random
    stages; where one function both loads and augments, it is found if the same mask comes with
    images that lie differently. Depth maps and other targets that are no class ids are sound. A
    blended mask of two values, which may be meant as soft edges, gets advice.
    """
    for last in probe.sets:
        if names := _image_and_mask(probe.contents(last).sample):
            yield from _blended_ids(probe, last)
            yield from _moved_apart(probe, last, names)


def _image_and_mask(records: list[SampledRecord]) -> _PartNames | None:
    """Which parts of these records are an image and its mask, if any are."""
    record = records[0] if records else {}
    planes = [
        name
        for name, array in record.items()
        if array.ndim in (2, 3) and min(array.shape[:2]) >= SMALLEST_SIDE and array.dtype != object
    ]
    masks = [*filter(is_mask_name, planes), *label_names(planes)]  # the likeliest first
    if SECOND_PART in planes:
        masks.append(SECOND_PART)
    images = [name for name in planes if name not in masks]
    if not masks or not images:
        return None
    names = _PartNames(next(filter(is_image_name, images), images[0]), masks[0])
    image, mask = record[names.image], record[names.mask]
    return names if image.ndim == 3 or image.shape == mask.shape else None


def _class_ids(masks: list[np.ndarray]) -> np.ndarray | None:
    """The ids in these masks, blended at their borders or not; None if they hold amounts."""
    masks = masks[:LOOKED_AT]
    if all(len(np.unique(mask)) <= min(MOST_IDS, mask.size // 4) for mask in masks):
        ids = _distinct_values(masks)
        if _could_be_ids(ids):
            return ids
    # Blended borders add many values, so count only the pixels that equal their neighbours. Most of
    # a mask's foreground is flat in that way. Of a photograph, only the background can be.
    flat_pixels, foreground = [], 0
    for mask in masks:
        inner = mask[:-1, :-1]
        flat_pixels.append(inner[(inner == mask[1:, :-1]) & (inner == mask[:-1, 1:])])
        foreground += inner.size - np.unique(inner, return_counts=True)[1].max()
    ids, counts = np.unique(np.concatenate(flat_pixels), return_counts=True)
    flat_foreground = counts.sum() - counts.max(initial=0)
    if len(ids) < 2 or flat_foreground < 0.4 * foreground:
        return None
    ids = ids[counts >= 0.02 * flat_foreground]
    return ids if _could_be_ids(ids) else None


def _distinct_values(masks: list[np.ndarray]) -> np.ndarray:
    return np.unique(np.concatenate([np.unique(mask) for mask in masks]))


def _could_be_ids(values: np.ndarray) -> bool:
    """Whole numbers could, and so could a few of any kind, such as ids divided by 255."""
    return len(values) <= 4 or bool(np.all(values == np.round(values.astype(float))))


def _first_records(probe: Probe, stage: Stage) -> list[SampledRecord]:
    return probe.scan(stage, records=LOOKED_AT).sample


def _blended_ids(probe: Probe, last: Stage) -> Iterator[Evidence]:
    """The latest map that interpolates a mask of class ids, if there is one."""
    for stage in reversed(list(last.walk())):
        if stage.kind != "map" or not stage.code.blended:
            continue
        if any(s.code.has("ArgMax", "Greater") and not s.code.random for s in last.after(stage)):
            continue  # the mask is made sharp again
        # A mask may be resized in a branch of its own, and meet its image only in a later zip.
        joined = next((s for s in (stage, *last.after(stage)) if len(s.part_specs) > 1), last)
        records = _first_records(probe, joined)
        names = _image_and_mask(records)
        if not names or not _blends_part(stage, joined, names.mask):
            continue
        if all(np.array_equal(record[names.image], record[names.mask]) for record in records):
            continue  # the target of an autoencoder
        masks = [record[names.mask] for record in records]
        name_in_stage = names.mask if joined is stage else ONLY_PART
        if evidence := _harm_of_blending(probe, stage, name_in_stage, masks):
            yield evidence
            return


def _blends_part(stage: Stage, joined: Stage, name: str) -> bool:
    """Whether what `stage` interpolates becomes that part of `joined`, itself or a later zip."""
    if joined is stage:
        positions = tf.nest.pack_sequence_as(stage.spec, range(len(tf.nest.flatten(stage.spec))))
        return named(positions)[name] in stage.code.blended
    branches = dict(zip(joined.part_specs, joined.inputs, strict=False))
    return name in branches and stage in branches[name].walk() and 0 in stage.code.blended


def _harm_of_blending(
    probe: Probe, stage: Stage, name: str, blended: list[np.ndarray]
) -> Evidence | None:
    """Compare the blended masks with the part `name` of the stage's input, if they hold ids."""
    parts = [record[name] for record in _first_records(probe, stage.previous) if name in record]
    originals = [part for part in parts if part.ndim >= 2 and part.dtype != object]  # not paths
    ids, values = _class_ids(originals or blended), _distinct_values(blended)
    is_unchanged = originals and originals[0].shape == blended[0].shape and not stage.code.random
    if ids is None or len(values) <= 2 or is_unchanged:
        return None
    seen = "blends the class ids of a mask with their neighbours. "
    if len(values) > len(ids):
        seen += f"Its {len(ids)} ids become {len(values):,} different values."
    else:
        seen += "Where two classes meet, an id between the two appears."
    is_binary = set(ids.tolist()) in ({0, 1}, {0, 255})
    return Evidence(stage, seen, "blended", maybe_meant=is_binary)


def _moved_apart(probe: Probe, last: Stage, names: _PartNames) -> Iterator[Evidence]:
    """Send one record through the random maps many times, and see whether its mask keeps up."""
    # `walk` starts at the sources, so these are in the order that a record meets them.
    random_maps = [s for s in last.walk() if s.kind == "map" and (s.code.random or s.code.python)]
    if not random_maps:
        return
    # The trials run from before the first random maps, to where both parts have passed them all.
    map_inputs = [stage.previous for stage in random_maps]
    starts = [s.without_seeds for s in map_inputs if set(s.walk()).isdisjoint(random_maps)]
    end = next(
        s for s in last.walk() if set(random_maps) <= set(s.walk()) and len(s.part_specs) > 1
    )
    originals = _first_records(probe, starts[0]) if len(starts) == 1 else []
    if start_names := _image_and_mask(originals):
        masks = [record[start_names.mask] for record in originals]
    else:
        masks = probe.contents(last).column(names.mask)
    ids = _class_ids(masks)
    if ids is None:
        return
    has_one_channel = masks[0].shape[2:] in ((), (1,))
    if start_names and len(ids) > 1 and has_one_channel:
        failures, trial_count = _pattern_trials(probe, starts[0], end, start_names, ids)
    else:  # there is no image to paint on yet, so a real one has to do
        pairs = _pairs(trials.run(probe, starts, end))
        failures = trials.left_behind([(image, mask) for image, mask in pairs if np.ptp(mask)])
        trial_count = len(pairs)
    if failures >= max(3, trial_count / 5):
        seen = (
            f"moves an image and its mask by separate draws, or only one of them. In {failures} of "
            f"{trial_count} trials the mask no longer matched the image."
        )
        yield Evidence(random_maps[-1], seen, "two-draws")


def _pairs(records: list[SampledRecord]) -> list[trials.Pair]:
    """Each image in grey, with its mask as one plane of ids."""
    names = _image_and_mask(records)
    if not names:
        return []
    return [(trials.grey(record[names.image]), _plane(record[names.mask])) for record in records]


def _plane(mask: np.ndarray) -> np.ndarray:
    mask = np.atleast_3d(mask)
    return mask[..., 0] if mask.shape[2] == 1 else mask.argmax(axis=2)


def _pattern_trials(
    probe: Probe, start: Stage, end: Stage, names: _PartNames, ids: np.ndarray
) -> tuple[int, int]:
    """With one pattern on an image and its mask: in how many trials they part, and of how many."""
    is_noisy = any(stage.code.draws_gaussian_noise for stage in end.after(start))
    threshold = trials.MOVED_IN_NOISE if is_noisy else trials.MOVED
    for cells in 12, 60:  # a small crop needs a finer pattern
        chequer = partial(trials.chequered, batched=start.batched, cells=cells)
        changes = {names.image: chequer, names.mask: partial(chequer, shades=ids)}
        pairs = _pairs(trials.run(probe, [start], end, changes))
        scores = [score for pair in pairs if (score := _agreement(*pair)) is not None]
        if len(scores) > len(pairs) / 2:
            return sum(score < threshold for score in scores), len(scores)
    return 0, 0


def _agreement(image: np.ndarray, mask: np.ndarray) -> float | None:
    """How well the mask's two commonest ids tell light from dark, from 0 to 1; None if flat."""
    ids, counts = np.unique(mask, return_counts=True)
    commonest = np.argsort(counts)[-2:]
    if len(ids) < 2 or counts[commonest[0]] < 0.1 * mask.size:
        return None
    marked = np.isin(mask, ids[commonest])
    score = trials.likeness(trials.stretched(image, mask.shape)[marked], mask[marked])
    return None if np.isnan(score) else score
