"""Boxes and masks, by where their colours land in the picture."""

import io

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tfdata_kit as kit

PHOTO = np.zeros((100, 200, 3), np.uint8)  # which kit.show draws as 188 x 376
BLUE, YELLOW, RED = (0x43, 0x63, 0xD8), (0xFF, 0xE1, 0x19), (0xE5, 0x34, 0x2C)  # ids 2, 3; faults
IDS = np.zeros((100, 200), np.uint8)
IDS[40:80, 20:100], IDS[40:80, 120:180] = 2, 3


def extent(picture, colour):
    """Left, right and bottom of a colour, in the photo's pixels. A box's name lies over its top."""
    drawn = np.asarray(Image.open(io.BytesIO(picture.png)))[3:191, 4:380]
    rows, columns = np.nonzero((drawn == colour).all(axis=2))
    edges = (columns.min(), columns.max() + 1, rows.max() + 1) if len(rows) else ()
    return pytest.approx([edge / 1.88 for edge in edges], abs=1)


def png(array, palette=None):
    image, file = Image.fromarray(array), io.BytesIO()
    if palette:
        image.putpalette(palette)
    image.save(file, "PNG")
    return file.getvalue()


def api_record(**changes):
    sides = {"xmin": [0.1], "xmax": [0.5], "ymin": [0.4], "ymax": [0.8]} | changes
    boxes = {f"image/object/bbox/{side}": np.float32(values) for side, values in sides.items()}
    return {"image/encoded": png(PHOTO), "image/object/class/label": [2], **boxes}


RECORDS = {
    "Object Detection API": api_record(),
    "TFDS, decoded": {"image": PHOTO, "objects": {"bbox": [[0.4, 0.1, 0.8, 0.5]], "label": [2]}},
    "TFDS, as stored": {
        "image": png(PHOTO),
        "objects/bbox": [0.4, 0.1, 0.8, 0.5],
        "objects/label": [2],
    },
    "padded batch": {
        "image": PHOTO[None],
        "objects": {"bbox": [[[0.4, 0.1, 0.8, 0.5], [0, 0, 0, 0]]], "label": [[2, 0]]},
    },
    "ragged batch": {
        "image": PHOTO[None],
        "objects/bbox": tf.ragged.constant([[[0.4, 0.1, 0.8, 0.5]]]),
        "objects/label": tf.ragged.constant([[2]]),
    },
}


@pytest.mark.parametrize("form", RECORDS)
def test_boxes_are_found_by_name(form):
    picture = kit.show(RECORDS[form], class_names={2: "cat"})
    assert (picture.text, extent(picture, BLUE)) == ("1 image: cat", [20, 100, 80])
    assert extent(kit.show(RECORDS[form], overlays=False), BLUE) == []


FORMATS = {
    "xyxy": [20, 40, 100, 80],
    "yxyx": [40, 20, 80, 100],
    "xywh": [20, 40, 80, 40],
    "center_xywh": [60, 60, 80, 40],
    "rel_xyxy": [0.1, 0.4, 0.5, 0.8],
    "rel_yxyx": [0.4, 0.1, 0.8, 0.5],
    "rel_xywh": [0.1, 0.4, 0.4, 0.4],
    "rel_center_xywh": [0.3, 0.6, 0.4, 0.4],
}


@pytest.mark.parametrize("box_format", FORMATS)
def test_every_format_gives_the_same_box(box_format):
    boxes = [FORMATS[box_format]]
    beside = kit.show(PHOTO, boxes=boxes, box_labels=[2], box_format=box_format)
    record = {"photo": PHOTO, "where": boxes, "what": [2]}
    within = kit.show(record, boxes="where", box_labels="what", box_format=box_format)
    assert extent(beside, BLUE) == [20, 100, 80] and within.png == beside.png


FAULTS = {
    "inverted": ({"xmin": [0.5], "xmax": [0.1]}, "box 0 (2) is inverted"),
    "past the edge": ({"ymax": [1.2]}, "box 0 (2) is outside the image"),
    "negative": ({"xmin": [-0.1]}, "box 0 (2) is outside the image"),
    "in pixels": ({"xmax": [100]}, "box 0 (2) is outside the image: are these pixels?"),
    "flat": ({"ymax": [0.4]}, "box 0 (2) has no area"),
    "NaN": ({"xmin": [np.nan]}, "box 0 (2) has an edge that is not a number"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_box_is_red_and_named(fault):
    changes, words = FAULTS[fault]
    picture = kit.show(api_record(**changes))
    assert picture.text == f"1 image: 2\nExample 0: {words}"
    assert extent(picture, RED) != [] and extent(picture, BLUE) == []


def test_a_box_on_the_very_edge_is_no_fault():
    assert kit.show(api_record(xmin=[0], xmax=[1.0001])).text == "1 image: 2"


def test_lists_of_different_lengths_are_a_fault():
    assert "2 xmin, 1 ymin, 1 xmax, 1 ymax" in kit.show(api_record(xmin=[0.1, 0.2])).text


REFUSALS = {
    "pixels with no format": ({"boxes": [[20, 40, 100, 80]]}, "Set box_format to one of 'xyxy'"),
    "five numbers": ({"boxes": [[0, 0, 1, 1, 1]]}, "four numbers for each box"),
    "an unknown format": ({"box_format": "coco"}, "box_format to be one of"),
    "a mask that is text": ({"mask": ["cat"]}, "to be a mask"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_what_cannot_be_drawn_is_refused(case):
    options, words = REFUSALS[case]
    with pytest.raises(kit.KitError, match=words):
        kit.show(PHOTO, **options)


NEAR_BLACK = [0, 0, 0, 1, 1, 1, 200, 0, 0, 200, 0, 0]  # and two classes share a colour
MASKS = {
    "pair": lambda: kit.show((PHOTO, IDS)),
    "two arguments": lambda: kit.show(PHOTO[None], IDS[None, ..., None]),
    "pair of floats": lambda: kit.show((PHOTO / 255, np.float32(IDS[..., None]))),
    "one-hot pair": lambda: kit.show((PHOTO, np.eye(4)[IDS])),
    "pair of PNGs": lambda: kit.show((png(PHOTO), png(IDS))),
    "palette PNG": lambda: kit.show((PHOTO, png(IDS, NEAR_BLACK))),
    "named label": lambda: kit.show({"image": PHOTO, "label": IDS}),
    "TFDS": lambda: kit.show({"segmentation_mask": IDS, "image": PHOTO, "label": 1}),
    "DeepLab": lambda: kit.show(
        [{"image/segmentation/class/encoded": png(IDS, NEAR_BLACK), "image/encoded": png(PHOTO)}]
    ),
    "mask= a name": lambda: kit.show({"truth": IDS.tobytes(), "x": PHOTO}, mask="truth"),
    "mask= an array": lambda: kit.show(PHOTO, mask=IDS),
}


@pytest.mark.parametrize("form", MASKS)
def test_each_class_of_a_mask_has_its_colour(form):
    picture = MASKS[form]()
    assert (extent(picture, BLUE), extent(picture, YELLOW)) == ([20, 100, 80], [120, 180, 80])
    assert "Example" not in picture.text


def test_an_objects_mask_takes_its_boxs_colour():
    record = api_record() | {"image/object/mask": [png(np.uint8(IDS == 3))]}
    assert extent(kit.show(record), BLUE) == [20, 180, 80]


def test_a_mask_of_another_size_is_a_fault():
    assert "the mask is 200 × 100, but the image 100 × 200" in kit.show(PHOTO, mask=IDS.T).text


def test_a_pair_that_was_resized_wrongly_is_a_fault():
    assert "the mask is 50 × 100, but" in kit.show((PHOTO, IDS[::2, ::2])).text
    blended = [tf.image.resize(part, (150, 300)) for part in (PHOTO, IDS[..., None])]
    assert "resize it with method='nearest'" in kit.show(tuple(blended)).text


def test_a_mask_painted_in_colours_keeps_them():
    painted = np.uint8([(0, 0, 0), (0, 0, 0), (200, 100, 0), (0, 90, 90)])[IDS]
    assert extent(kit.show((PHOTO, painted)), (200, 100, 0)) == [20, 100, 80]


def test_a_second_picture_is_not_taken_for_a_mask():
    digit = next(iter(kit.load(kit.sample("val.csv"))))["image"].numpy()
    for target in digit, 255 - digit, digit / 255:
        assert kit.roles([(digit, target)]).mask is None


def test_a_hundred_classes_have_a_hundred_colours():
    stripes = np.tile(np.arange(1, 101).repeat(2), (100, 1))
    drawn = np.asarray(Image.open(io.BytesIO(kit.show(PHOTO, mask=stripes).png)))
    centres = (np.arange(100) * 3.76 + 1.9).astype(int) + 4
    assert len(np.unique(drawn[90, centres], axis=0)) == 100
