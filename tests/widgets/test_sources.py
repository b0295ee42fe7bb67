"""The browser on files and DataFrames."""

import io
import re
import struct

import numpy as np
import pandas as pd
import pytest
import soundfile
import tensorflow as tf
from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile

import tfdata_kit as kit


@pytest.fixture
def photos(tmp_path):
    """A hundred photos that a phone took upright: stored on their side, and white on the left."""
    image, exif, file = Image.new("RGB", (1600, 1200)), Image.Exif(), io.BytesIO()
    image.paste("white", (0, 0, 800, 1200))
    exif[ExifTags.Base.Orientation] = 6
    image.save(file, "JPEG", exif=exif)
    for number in range(100):
        folder = tmp_path / ("cat" if number < 70 else "dog")
        folder.mkdir(exist_ok=True)
        (folder / f"IMG_{number:03}.jpg").write_bytes(file.getvalue())
    return tmp_path


def test_only_the_photos_in_view_are_decoded(photos, monkeypatch):
    widths = []
    read = JpegImageFile.load_read
    monkeypatch.setattr(
        JpegImageFile, "load_read", lambda image, n: widths.append(image.width) or read(image, n)
    )
    browser = kit.browse(photos)
    assert widths.count(200) == 48 and len(widths) <= 50  # and one larger, for the detail
    assert "the first 49 of 100" in browser.status.value


def test_a_photo_is_upright_and_its_detail_names_its_file(photos, images_in):
    browser = kit.browse(photos)
    browser.filter.label = "dog"
    browser.sheet.cells[2].click()
    assert "IMG_072.jpg" in browser.detail.value and "(1600, 1200, 3)" in browser.detail.value
    tile = images_in(browser.sheet.html)[2]
    assert tile.shape == (96, 72, 3) and tile[:40].min() > 250 and tile[56:].max() < 5


def test_a_cameras_preview_only_stands_in_for_the_photo(tmp_path, images_in):
    preview = io.BytesIO()
    Image.new("RGB", (160, 120), "white").save(preview, "JPEG")
    turned = struct.pack("<HHHIII", 1, ExifTags.Base.Orientation, 3, 1, 6, 26)
    place = struct.pack("<HHHIIHHIII", 2, 0x201, 4, 1, 56, 0x202, 4, 1, preview.tell(), 0)
    exif = b"Exif\0\0II*\0\x08\0\0\0" + turned + place + preview.getvalue()
    for number in range(50):  # black photos, whose previews are out of date
        Image.new("RGB", (400, 300)).save(tmp_path / f"{number}.jpg", exif=exif)

    browser = kit.browse(tmp_path)
    first = images_in(browser.sheet.html)[0]
    assert first.shape == (96, 72, 3) and first.min() == 255
    repr(browser)  # as showing it does
    assert images_in(browser.sheet.html)[0].max() == 0
    browser.next.click()
    assert images_in(browser.sheet.html)[0].max() == 0


def test_a_broken_photo_is_named_and_the_rest_are_shown(photos):
    broken = photos / "cat/IMG_003.jpg"
    broken.write_bytes(broken.read_bytes()[:2000])
    browser = kit.browse(photos)
    assert len(browser.shown) == 48 and browser.notice.value == ""
    assert "Example 3" in browser.notes.value and "IMG_003.jpg" in browser.notes.value


def test_options_of_load_apply(photos):
    browser = kit.browse(photos, shape=(16, 12, 3), shuffle=True, seed=0, batch_size=7)
    assert "dog" in repr(browser) and "(16, 12, 3)" in browser.detail.value


def test_a_palette_mask_in_a_tfrecord_keeps_its_ids(tmp_path):
    mask, photo = Image.fromarray(np.uint8([[0, 7, 9, 9]] * 4)), Image.new("RGB", (4, 4))
    mask.putpalette([0, 0, 0] * 7 + [255, 0, 0] * 3)  # 7 and 9 look alike
    features = {}
    for name, image in ("image/encoded", photo), ("image/segmentation/class/encoded", mask):
        file = io.BytesIO()
        image.save(file, "PNG")
        features[name] = file.getvalue()
    with tf.io.TFRecordWriter(str(tmp_path / "masks.tfrecord")) as writer:
        writer.write(kit.to_example(features).SerializeToString())
    legend = kit.browse(tmp_path / "masks.tfrecord").notes.value
    assert "mask 7" in legend and "mask 9" in legend


def test_a_dataframe_is_shown_as_rows_under_its_own_names():
    frame = pd.DataFrame({"city": ["Zürich", "Oslo"], "kind": ["lake", "fjord"]})
    browser = kit.browse(frame, label="kind")
    assert repr(browser).endswith("Labels: lake fjord")
    assert ">city</th>" in browser.sheet.html.value and ">Zürich</td>" in browser.sheet.html.value


@pytest.mark.parametrize("options", [{}, {"shuffle": True, "seed": 1}, {"shape": (16, 12, 3)}])
def test_a_marked_photo_is_named_and_left_out(photos, options):
    browser = kit.browse(photos, **options)
    browser.sheet.ticks[5].click()
    [name] = browser.marked
    assert (photos / name).is_file() and name in browser.detail.value
    assert kit.load(photos, exclude=browser.marked, verify=False).records == 99


def test_a_marked_row_is_the_one_that_is_left_out_even_when_shuffled(tmp_path):
    (tmp_path / "t.csv").write_text("n,velocity_y\n" + "".join(f"{n},0.5\n" for n in range(20)))
    browser = kit.browse(tmp_path / "t.csv", shuffle=True, seed=0)
    browser.sheet.ticks[0].click()
    kept = {int(row["n"]) for row in kit.load(tmp_path / "t.csv", exclude=browser.marked)}
    assert set(range(20)) - kept == {int(browser.reader[0].features["n"])}
    assert browser.reader[0].label is None


def test_sounds_show_in_their_own_channels_and_a_damaged_one_can_be_marked(tmp_path):
    for number, channels in enumerate([2, 1, 6, 2]):
        (folder := tmp_path / "ab"[number // 2]).mkdir(exist_ok=True)
        soundfile.write(folder / f"{number}.flac", np.full((400, channels), 0.5), 8000)
    (tmp_path / "b/3.flac").write_bytes(b"junk")
    browser = kit.browse(tmp_path)
    shapes = [browser.reader[n].sound.samples()[0].shape for n in range(3)]
    assert (shapes, browser.notice.value) == ([(400, 2), (400, 1), (400, 6)], "")
    assert (
        "Example 3, b/3.flac" in browser.notes.value and ">⚠ b/3.flac<" in browser.sheet.html.value
    )
    browser.sheet.ticks[3].click()
    assert browser.marked == ["b/3.flac"]


def test_a_damaged_text_is_a_row_that_can_be_marked(tmp_path):
    for name, text in {"a/1.txt": b"good", "a/2.txt": b"Tr\xe8s", "b/3.txt": b"fine"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text)
    browser = kit.browse(tmp_path)
    assert browser.shown == [0, 1, 2] and "is not text in this encoding" in browser.notes.value
    browser.sheet.ticks[1].click()
    assert kit.load(tmp_path, exclude=browser.marked).records == 2


def test_a_damaged_photo_that_is_to_be_resized_can_be_marked(photos):
    (photos / "cat/IMG_003.jpg").write_bytes(b"")
    browser = kit.browse(photos, shape=(16, 12, 1))
    assert len(browser.shown) == 48 and "IMG_003.jpg: the image is empty" in browser.notes.value
    assert "(16, 12, 1)" in browser.detail.value
    browser.sheet.ticks[3].click()
    assert browser.marked == ["cat/IMG_003.jpg"]


def test_a_mask_shows_the_ids_that_load_gives(tmp_path):
    mask = Image.new("L", (32, 32))
    mask.paste(255, (3, 5, 17, 20))
    for name in "a", "b":
        Image.new("RGB", (32, 32)).save(tmp_path / f"{name}.png")
    mask.save(tmp_path / "a_mask.jpg")
    Image.new("RGB", (32, 32), "red").save(tmp_path / "b_mask.png")
    browser = kit.browse(tmp_path)
    assert set(browser.reader.counts) == {0, 255}
    assert "b.png: the mask has colours" in browser.notes.value


def test_an_audit_shows_each_half_of_a_pair_with_its_own_label(tmp_path):
    (tmp_path / "t.csv").write_text("x,label\n1.5,cat\n1.5,dog\n2.5,fox\n2.5,fox\n")
    browser = kit.browse(kit.audit(tmp_path / "t.csv"))
    shades = re.findall(r'<tr style="(.*?)"', browser.sheet.html.value)
    assert shades[0] == shades[1] != shades[2] == shades[3]
    labels = [re.search(r"labelled (\w+)", tick.description)[1] for tick in browser.sheet.ticks]
    assert sorted(labels[:2]) == ["cat", "dog"] and labels[2:] == ["fox", "fox"]
    browser.sheet.ticks[1].click()
    assert [tick.description[:2] for tick in browser.sheet.ticks] == ["Ma", "Un", "Ma", "Ma"]
