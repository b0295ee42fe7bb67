"""Say why elements do not fit in one batch."""

from ..pipelines.stages import Stage
from .contents import PartSummary
from .origins import find_origin
from .parts import part_title
from .probe import Probe
from .rule import Evidence

USUAL = 0.9  # the share of records with one shape, from which the others look like faults


def explain_shapes(probe: Probe, batch: Stage) -> Evidence | None:
    """Name the first part whose shape varies, and a record in which it is unusual."""
    before = batch.previous
    if before.batched:
        return None
    contents = probe.scan(before, probe.quick_pass(before, in_order=True))
    uneven = {name: part for name, part in contents.parts.items() if len(part.shapes) > 1}
    if not uneven:
        return None
    name, part = next(iter(uneven.items()))
    (usual_shape, count), (odd_shape, _) = part.shapes.most_common(2)
    origin = find_origin(probe, before, part.first_with_shape[odd_shape])
    seen = (
        f"In {count:,} of {contents.records:,} records, {part_title(before, name)} has the shape "
        f"{list(usual_shape)}, but in {origin} it has {list(odd_shape)}."
    )
    if _holds_images(part):
        channels = {shape[2:] for shape in part.shapes}
        return Evidence(batch, seen, "uneven-channels" if len(channels) > 1 else "uneven-sizes")
    ranks = {len(shape) for shape in part.shapes}
    if count >= USUAL * contents.records or len(ranks) > 1:
        return Evidence(batch, seen, "odd-shape")
    return Evidence(batch, seen, "uneven-lists")


def _holds_images(part: PartSummary) -> bool:
    """Whether a part holds images. A grey one that Pillow opened has no axis for its channel."""
    with_channels = [shape for shape in part.shapes if len(shape) != 2]
    return bool(with_channels) and all(len(s) == 3 and s[2] <= 4 for s in with_channels)
