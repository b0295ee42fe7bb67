import io
import struct

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tfdata_kit as kit
from tfdata_kit import KitError


def png(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(np.squeeze(pixels)).save(file, "png", **options)
    return file.getvalue()


def test_a_folder_for_each_class(read, write, tmp_path, pixels):
    for i, name in enumerate(["cat/a.png", "cat/more/b.PNG", "dog/a.png"]):
        write(png(pixels[i]), name)
    write(b"junk", "cat/._a.png"), write("notes", "README.md"), write(b"x", "dog/Thumbs.db")
    found = read(tmp_path)
    assert found == {"image": pixels[:3].tolist(), "label": [0, 0, 1]}
    assert found.class_names == ["cat", "dog"]
    assert read(tmp_path / "*" / "a.png")["label"] == [0, 1]
    assert read(tmp_path / "dog") == {"image": pixels[2:3].tolist()}


def test_splits_share_their_class_numbers(read, write, tmp_path, pixels):
    for name in "train/2", "train/10", "test/10":
        write(png(pixels[0]), f"{name}/a.png")
    with pytest.raises(KitError, match="holds the splits"):
        read(tmp_path)
    found = read(tmp_path, split="test")
    assert (found["label"], found.class_names) == ([1], ["2", "10"])


def test_mixed_sizes_and_colours(read, write, tmp_path, pixels):
    colour = np.full((4, 8, 3), (9, 8, 7), np.uint8)
    write(png(pixels[0]), "a/grey.png"), write(png(colour), "b/colour.png")
    found = read(tmp_path)
    assert found.types["image"] == ("uint8", (None, 8, 3))
    assert found["image"] == [pixels[0].repeat(3, axis=2).tolist(), colour.tolist()]
    assert read(tmp_path, shape=(2, 2))["image"][1] == colour[:2, :2].tolist()


@pytest.mark.parametrize(
    ("stored", "dtype"),
    [(np.full((2, 2, 1), 40000, np.uint16), "float32"), (np.full((2, 2, 4), 9, np.uint8), "uint8")],
    ids=["16 bits", "alpha"],
)
def test_depth_and_transparency_are_kept(read, write, stored, dtype):
    found = read(write(png(stored), "a.png"))
    assert (found.types["image"][0], found["image"]) == (dtype, [stored.tolist()])


def test_a_photograph_is_turned_upright(read, write, pixels):
    exif = Image.Exif()
    exif[0x0112] = 6
    found = read(write(png(pixels[0, :4], exif=exif), "a.png"))
    assert found["image"] == [np.rot90(pixels[0, :4], -1).tolist()]


@pytest.mark.parametrize(
    "cut", [0, 20, 90], ids=["empty", "cut in the header", "cut in the pixels"]
)
def test_an_undecodable_image(read, write, tmp_path, pixels, cut):
    write(png(pixels[0]), "a/1.png"), write(png(pixels[1]), "b/2.png")
    write(png(pixels[2])[:cut], "a/bad.png")
    with pytest.raises(KitError, match="bad.png"):
        read(tmp_path)
    kept = read(tmp_path, on_damage="skip")
    assert (kept, kept.skipped) == ({"image": pixels[:2].tolist(), "label": [0, 1]}, 1)


def test_a_column_of_paths(read, write, pixels):
    write(png(pixels[0]), "set/pics/a.png")
    table = write("photo,pet\npics/a.png,cat\npics/b.png,dog\n", "set/labels.csv")
    with pytest.raises(KitError, match=r"line 3, column 1 \(photo\): .*pics/b.png'"):
        read(table, images="photo")
    kept = read(table.parent, images="photo", on_damage="skip")
    assert kept == {"photo": pixels[:1].tolist(), "pet": [b"cat"]}


def saved(image, form, **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def test_every_file_is_read_or_named(read, write, tmp_path, pixels):
    grey = Image.fromarray(pixels[0, ..., 0])
    write(saved(grey, "jpeg"), "set/a/1.jpe"), write(saved(grey, "png"), "set/a/no_suffix")
    write(saved(grey, "tiff", save_all=True, append_images=[grey] * 2), "set/b/pages.tif")
    write(saved(grey, "ppm"), "elsewhere/1.pnm"), write("<xml/>", "set/b/boxes.xml")
    (tmp_path / "set/b/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/b/loop").symlink_to(tmp_path / "set")
    found = read(tmp_path / "set")
    assert found["label"] == [0, 0, 1, 1]
    assert "boxes.xml" in found.warnings and "pages.tif (3 pages)" in found.warnings


def test_a_heic_photo_is_called_what_it_is(read, write):
    with pytest.raises(KitError, match="IMG_1.HEIC' is a HEIC photo. Export it as JPEG"):
        read(write(b"\0\0\0\x18ftypheic" + bytes(99), "IMG_1.HEIC"))


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (255, 0)], ids=["black ink", "white ink"])
@pytest.mark.parametrize("channels", [1, 3], ids=["grey", "colour"])
def test_a_drawing_stands_out_from_its_transparent_ground(read, write, ink, ground, channels):
    drawing = np.zeros((2, 2, 4), np.uint8)
    drawing[0, 0] = ink, ink, ink, 255
    [image] = read(write(png(drawing), "a.png"), shape=(2, 2, channels))["image"]
    assert np.array(image)[..., 0].tolist() == [[ink, ground], [ground, ground]]


def test_depths_are_not_mixed(read, write, tmp_path, pixels):
    (
        write(png(pixels[0]), "train/a/eight.png"),
        write(png(pixels[0].astype("u2")), "test/a/deep.png"),
    )
    with pytest.raises(KitError, match="eight.png is 8-bit, but .*deep.png is 16-bit"):
        read(tmp_path, split="train")


def exif(*entries):
    """Raw EXIF: each entry is a tag, a type, a count and four bytes of value."""
    fields = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(entries)) + fields + bytes(4)


SIDEWAYS = (0x0112, 3, 1, b"\x06")
ODD_EXIF = {
    "text for a number": (exif(SIDEWAYS, (0x011A, 2, 4, b"abc")), (16, 8)),
    "a negative for an unsigned": (exif(SIDEWAYS, (0x0128, 9, 1, b"\xff" * 4)), (16, 8)),
    "a pointer to nowhere": (exif(SIDEWAYS, (0x8769, 4, 1, b"\xff\xff")), (16, 8)),
    "text for the orientation": (exif((0x0112, 2, 4, b"top")), (8, 16)),
}


@pytest.mark.parametrize(("tags", "shape"), ODD_EXIF.values(), ids=ODD_EXIF)
def test_a_photo_with_odd_exif_loads(read, write, tags, shape):
    photo = saved(Image.new("RGB", (16, 8)), "jpeg", exif=tags)
    assert read(write(photo, "a.jpg")).types["image"] == ("uint8", (*shape, 3))


@pytest.mark.parametrize("form", ["jpeg", "tiff", "webp"])
def test_a_resized_photo_is_upright_whether_or_not_it_is_kept(read, write, form):
    stored = np.zeros((64, 128, 3), np.uint8)
    stored[:, :64] = 255  # the left half, which is the top when upright
    tags = Image.Exif()
    tags[0x0112] = 6
    path = write(saved(Image.fromarray(stored), form, exif=tags), f"a.{form}")
    assert read(path).types["image"][1] == (128, 64, 3)
    kept = read(path, shape=(32, 8))
    assert np.min(kept["image"][0][:14]) > 240 and np.max(kept["image"][0][18:]) < 15
    assert next(iter(kit.load(path, shape=(32, 8))))["image"].numpy().tolist() == kept["image"][0]


@pytest.mark.parametrize(("mode", "odd_mode", "channels"), [("RGB", "RGBA", 3), ("L", "LA", 1)])
def test_one_translucent_file_adds_no_channel(read, write, tmp_path, mode, odd_mode, channels):
    odd = Image.new(odd_mode, (2, 2), "black")
    odd.putpixel((0, 0), (0,) * len(odd_mode))
    write(saved(Image.new(mode, (2, 2)), "jpeg"), "a.jpg"), write(saved(odd, "png"), "b.png")
    found = read(tmp_path)
    assert found.types["image"] == ("uint8", (2, 2, channels))
    assert np.array(found["image"][1])[..., 0].tolist() == [[255, 0], [0, 0]]


def regions(*ids):
    """A mask with a disc for each id, on a background of 0."""
    rows, columns = np.ogrid[:96, :192]
    discs = [np.hypot(rows - 45, columns - 45 - 95 * n) < 38 for n in range(len(ids))]
    return np.select(discs, ids).astype(np.uint8)


def in_alpha(mask, colour=(0, 0, 0)):
    return png(np.dstack([np.full((*mask.shape, 3), colour, np.uint8), mask]))


@pytest.fixture
def read_mask(read, write, tmp_path):
    write(png(regions(9)), "images/a.png")
    return lambda mask, **options: write(mask, "masks/a.x") and read(tmp_path, **options)["mask"]


@pytest.mark.parametrize(
    "save",
    [
        lambda mask: saved(Image.fromarray(mask), "jpeg"),
        lambda mask: saved(Image.fromarray(mask).convert("RGB"), "jpeg", quality=50),
        in_alpha,
        lambda mask: in_alpha(mask, (255, 0, 0)),
        lambda mask: png(np.dstack([mask] * 4)),
    ],
    ids=["JPEG", "coarse RGB JPEG", "alpha", "alpha of red", "grey and alpha"],
)
def test_a_black_and_white_mask_gives_two_ids_however_it_is_saved(read_mask, save):
    assert np.squeeze(read_mask(save(regions(255)))).tolist() == regions(255).tolist()
    assert np.unique(read_mask(save(regions(255)), shape=(9, 18))).tolist() == [0, 255]
    assert not np.any(read_mask(save(regions(0))))


@pytest.mark.parametrize("ids", [(1,), (1, 2), (128, 255), (2, 255)], ids=str)
def test_other_ids_in_a_jpeg_are_damage(read_mask, ids):
    with pytest.raises(KitError, match="is a JPEG, .* Export the mask again"):
        read_mask(saved(Image.fromarray(regions(*ids)), "jpeg"))
    assert np.unique(read_mask(png(regions(*ids)))).tolist() == [0, *ids]


def test_a_mask_whose_alpha_adds_a_class_is_damage(read_mask):
    grey, alpha = regions(0, 7), regions(255, 255)
    with pytest.raises(KitError, match="both transparent and visible"):
        read_mask(png(np.dstack([grey, grey, grey, alpha])))


@pytest.mark.parametrize("shape", [(7, 30), (10, 15), (33, 21)])
def test_a_mask_has_the_same_ids_whichever_library_resizes_it(read, tmp_path, shape):
    ids = Image.fromarray(np.random.default_rng(0).integers(0, 9, (20, 30), np.uint8))
    for folder in "images", "masks":
        (tmp_path / folder).mkdir()
    for name, suffix in ("a", "png"), ("b", "tif"):  # for TensorFlow, and for Pillow
        ids.save(tmp_path / "images" / f"{name}.png")
        ids.save(tmp_path / "masks" / f"{name}.{suffix}")
    first, second = read(tmp_path, shape=shape)["mask"]
    assert first == second == tf.image.resize(np.atleast_3d(ids), shape, "nearest").numpy().tolist()


STORED_AS = {
    "enlarged": [("jpg", 10, 12)],
    "just halved": [("jpg", 32, 32), ("jpg", 33, 60)],
    "not quite halved": [("jpg", 31, 90)],
    "halved thrice and smoothed": [("jpg", 401, 403)],
    "a smoothed PNG": [("png", 51, 20)],
    "each its own way": [("jpg", 64, 64), ("png", 64, 64), ("jpg", 20, 20)],
}


@pytest.mark.parametrize("files", STORED_AS.values(), ids=STORED_AS)
def test_an_image_is_resized_alike_whatever_is_known_of_the_others(tmp_path, files):
    random = np.random.default_rng(0)
    for number, (suffix, height, width) in enumerate(files):
        noise = random.integers(0, 256, (height, width, 3), np.uint8)
        Image.fromarray(noise).save(tmp_path / f"{number}.{suffix}")
    [known], [unknown] = (
        kit.load(tmp_path, shape=(20, 20), batch_size=9, verify=verify) for verify in (True, False)
    )
    assert np.array_equal(known["image"], unknown["image"])


def test_like_a_table_of_paths_reads_images_that_are_in_the_data(write, tmp_path, pixels):
    write(png(pixels[0]), "a.png")
    first = kit.load(write("image\na.png\n"), images="image")
    [record] = kit.load([{"image": pixels[1]}], like=first)
    assert np.array_equal(record["image"], pixels[1])


def test_a_path_with_a_nul_in_it_is_damage(read):
    with pytest.raises(KitError, match="cannot be read: embedded null"):
        read({"image": ["a\0.png"]}, images="image")


def test_like_images_of_any_size_takes_those_of_one(write, write_records, tmp_path, pixels):
    write(png(pixels[0]), "photos/a.png"), write(png(pixels[1, :4]), "photos/b.png")
    first = kit.load(tmp_path / "photos", keep=["image"])
    [record] = kit.load({"image": pixels[:1]}, like=first)
    assert np.array_equal(record["image"], pixels[0])
    [batch] = kit.load(tmp_path / "photos", keep=["image"], like=first, shape=(2, 8), batch_size=2)
    assert batch["image"].shape == (2, 2, 8, 1)
    with pytest.raises(KitError, match=r"is uint8 \[2, 8, 1\], but uint8 \[None, 8, 1\] in like="):
        kit.load(write_records([{"image": png(pixels[0])}]), like=first, shape=(2, 8))
