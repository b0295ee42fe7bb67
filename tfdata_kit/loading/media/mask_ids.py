"""The class ids that a mask's pixels stand for. A mask that does not show them is damage."""

import numpy as np

from ...elements.image_files import BadImage

_NOISE = 32  # how far JPEG's artefacts, or a brush's soft edge, may take a value


def mask_ids(pixels: np.ndarray, is_jpeg: bool) -> np.ndarray:
    """`pixels` has 1, 3 or 4 channels, and the ids have one."""
    if pixels.shape[2] == 1 and not is_jpeg:
        return (pixels != 0 if pixels.dtype == bool else pixels).astype(np.int32)
    colours = pixels[..., :3].astype(np.int32)
    grey, alpha = colours[..., :1], pixels[..., 3:]
    is_clear = alpha < 255
    if is_clear.any() and (colours == colours[0, 0]).all():
        return _black_and_white(alpha, "is drawn in its alpha channel")
    if np.abs(colours - grey).max() > (_NOISE if is_jpeg else 0):
        raise BadImage("has colours, not ids. Save the mask as a grey or a palette PNG")
    if is_clear.any() and np.isin(grey[alpha == 0], grey[alpha > 0]).any():
        raise BadImage(
            "has one id in both transparent and visible pixels. Save the mask as a grey or a "
            "palette PNG, with an id for the background"
        )
    return _black_and_white(grey, "is a JPEG, which blurs ids") if is_jpeg else grey


def _black_and_white(values: np.ndarray, why: str) -> np.ndarray:
    """A JPEG's grey, or an alpha channel, as 0 and 255 if the rest is only noise at the edges.

    Otherwise it raises BadImage, whose message begins with `why`.
    """
    is_dim = 0 < values.max() < 255 - _NOISE
    squares = _squares(values, 4)
    has_grey_region = ((squares > _NOISE) & (squares < 255 - _NOISE)).all(axis=1).any()

    # Small ids beside 255 are as faint as noise, but fill whole blocks, which noise does not.
    blocks = _squares(values, 8)
    plain_blocks = blocks[blocks.min(axis=1) == blocks.max(axis=1), 0]
    levels = np.flatnonzero(np.bincount(plain_blocks) > len(blocks) / 100)
    has_faint_ids = np.count_nonzero(levels < 128) > 1

    if is_dim or has_grey_region or has_faint_ids:
        raise BadImage(
            f"{why}, and is not just black and white. Export the mask again as a grey or a "
            "palette PNG"
        )
    return np.where(values > 127, 255, 0)


def _squares(values: np.ndarray, side: int) -> np.ndarray:
    """A row of values for each whole square of the image."""
    rows, columns = values.shape[0] // side, values.shape[1] // side
    grid = values[: rows * side, : columns * side].reshape(rows, side, columns, side)
    return grid.swapaxes(1, 2).reshape(-1, side * side)
