import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from PIL.PngImagePlugin import PngInfo

import tfdata_kit as kit
from tfdata_kit import KitError
from tfdata_kit.loading import store
from tfdata_kit.loading.convert import output_folder

SPLITS = {"train": 0.8, "val": 0.1, "test": 0.1}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def fractions(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.random.default_rng(0).random((5, 3, 4), np.float32))
    return tmp_path / "a.npz"


@pytest.fixture
def arrays():
    values = np.random.default_rng(0).integers(0, 99, (5, 6))
    vectors = {dtype: values.astype(dtype) for dtype in ("uint8", "int64", "float32", "float64")}
    return vectors | {"matrix": values.reshape(5, 2, 3), "one": values[:, :1]}


@pytest.fixture
def sequences(write_records):
    return write_records(kit.to_sequence_example({"n": n}, {"x": [[1.5]] * n}) for n in (1, 2, 3))


@pytest.fixture
def raw_records(digits, tmp_path):
    return kit.convert(digits, tmp_path / "raw").files()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def ids(dataset):
    return [int(row["id"]) for row in dataset]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("table", {"compression": "GZIP"}),
        ("digits", {"compression": "ZLIB"}),
        ("digits", {"image_format": "png"}),
        ("photos", {}),
        ("photos", {"image_format": "raw"}),
        ("fractions", {}),
        ("sequences", {}),
        ("raw_records", {"image_format": "png"}),
        ("arrays", {}),
    ],
    ids=[
        "table",
        "digits",
        "digits as PNG",
        "photos",
        "raw photos",
        "fractions",
        "sequences",
        "records as PNG",
        "arrays",
    ],
)
@pytest.mark.parametrize("batch_size", [None, 4], ids=["rows", "batches"])
def test_everything_comes_back_equal(request, out, rows, name, options, batch_size):
    source = request.getfixturevalue(name)
    kit.convert(source, out, shards=3, **options)
    before, after = (kit.load(one, batch_size=batch_size) for one in (source, out))
    assert after.element_spec == before.element_spec
    assert after.class_names == before.class_names
    assert rows(after) == rows(before)


def test_splits_are_seeded_disjoint_and_keep_the_types(table, out, tmp_path):
    manifest = kit.convert(table, out, splits=SPLITS, shards=2)
    assert list(manifest.counts) == list(SPLITS) and manifest.records == 40
    assert (out / "val-00001-of-00002.tfrecord").exists()
    parts = [kit.load(out, split=name) for name in SPLITS]
    assert sorted(sum(map(ids, parts), [])) == list(range(40))
    assert all(part.element_spec == kit.load(table).element_spec for part in parts)
    kit.convert(table, tmp_path / "same", splits=SPLITS, shards=2)
    assert contents(tmp_path / "same") == contents(out)
    kit.convert(table, tmp_path / "other", splits=SPLITS, seed=1)
    assert ids(kit.load(tmp_path / "other", split="val")) != ids(parts[1])


def test_a_jpeg_keeps_its_bytes_unless_its_pixels_change(photos, out, tmp_path, rows):
    tags = Image.Exif()
    tags[0x0112] = 6
    with Image.open(photos / "cat/0.jpg") as image:
        image.save(photos / "dog/turned.jpg", exif=tags)
        image.convert("L").save(photos / "cat/grey.jpg")
    files = sorted(photos.glob("*/*"))
    stored = list(map(kit.from_example, tf.data.TFRecordDataset(kit.convert(photos, out).files())))
    kept = [one["image"][0] == file.read_bytes() for one, file in zip(stored, files, strict=True)]
    assert kept == [True] * 7 + [False]
    assert [one["image/format"][0] for one in stored] == [b"jpeg"] * 7 + [b"png"]
    assert rows(kit.load(out)) == rows(kit.load(photos))
    small = kit.convert(photos, tmp_path / "small", shape=(4, 4))
    assert rows(kit.load(small)) == rows(kit.load(photos, shape=(4, 4)))


def test_a_second_conversion_into_a_folder_is_refused(table, out, monkeypatch):
    publish = output_folder.publish

    def after_an_intruder(*arguments):
        with pytest.raises(KitError, match="Another conversion is writing into"):
            kit.convert({"id": [7]}, out, overwrite=True)
        publish(*arguments)

    monkeypatch.setattr(output_folder, "publish", after_an_intruder)
    kit.convert(table, out)
    assert ids(kit.load(out)) == list(range(40))


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
def test_a_full_temporary_disk_is_named(table, out, monkeypatch):
    monkeypatch.setattr(store, "MEMORY_BYTES", 0)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: open("/dev/full", "wb"))  # noqa: SIM115
    with pytest.raises(KitError, match="No space left on device.*TMPDIR"):
        kit.convert(table, out)


def test_splits_are_never_mixed_unasked(table, out):
    counts = kit.convert(table, out, splits=SPLITS, shards=2).counts
    for source in out, out / "*.tfrecord", sorted(out.iterdir()):
        with pytest.raises(KitError, match="holds the splits 'train', 'test', 'val'"):
            kit.load(source)
    assert ids(kit.load(out / "val-*")) == ids(kit.load(out, split="val"))
    assert kit.load(out, split=["val", "test"]).records == counts["val"] + counts["test"]


def test_a_sources_own_splits_are_kept(tmp_path, out):
    x = np.zeros((5, 2, 2), np.uint8)
    np.savez(tmp_path / "a.npz", x_train=x[:3], x_test=x[3:])
    assert kit.convert(tmp_path / "a.npz", out).counts == {"train": 3, "test": 2}
    with pytest.raises(KitError, match="already has a split 'test'"):
        kit.convert(tmp_path / "a.npz", tmp_path / "again", splits={"train": 0.5, "test": 0.5})


@pytest.mark.parametrize("form", ["raw", "png", "jpeg"])
def test_plain_tensorflow_reads_the_shards(digits, out, form):
    manifest = kit.convert(digits, out, compression="gzip", image_format=form)
    records = list(tf.data.TFRecordDataset(manifest.files(), "GZIP").as_numpy_iterator())
    found = {name: values[0] for name, values in kit.from_example(records[0]).items()}
    data = found.pop("image")
    image = tf.io.decode_raw(data, tf.uint8) if form == "raw" else tf.io.decode_image(data)
    label, *pixels = np.loadtxt(digits, delimiter=",", skiprows=1)[0]
    assert len(records) == 30
    assert np.abs(np.ravel(image) - pixels).max() <= (20 if form == "jpeg" else 0)
    assert found == {
        "label": label,
        "image/height": 28,
        "image/width": 28,
        "image/channels": 1,
        "image/format": form.encode(),
        "image/colorspace": b"grayscale",
    }


@pytest.mark.parametrize(
    ("harm", "says", "lost"),
    [
        (Path.unlink, "is missing", 10),
        (lambda path: path.write_bytes(b""), "is cut short", 10),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "is cut short", 1),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"012", b"013")), "record 2", 1),
    ],
    ids=["missing", "empty", "cut", "changed"],
)
def test_a_harmed_shard_is_noticed(table, out, harm, says, lost):
    harm(kit.convert(table, out, shards=4).files()[1])
    for source in out, out / "train-*":
        with pytest.raises(KitError, match=f"train-00001-of-00004.tfrecord,? {says}"):
            kit.load(source)
    with pytest.warns(match=f"Skipped {lost} "):
        dataset = kit.load(out, on_damage="skip")
    assert (len(ids(dataset)), dataset.skipped) == (40 - lost, lost)


def test_skipped_rows_are_counted_in_the_manifest(table, out):
    table.write_bytes(table.read_bytes() + b"\n40|short\n")
    with pytest.warns(match="line 42"):
        manifest = kit.convert(table, out, on_damage="skip")
    assert repr(manifest).startswith("40 records; 1 damaged skipped")


def test_overwriting_removes_only_the_kits_own_files(table, out):
    kit.convert(table, out, shards=2)
    for name in "notes.txt", "extra-00000-of-00001.tfrecord":
        (out / name).write_text("mine")
    before = contents(out)
    with pytest.raises(KitError, match="overwrite=True"):
        kit.convert(table, out)
    with pytest.raises(KitError, match="extra-00000-of-00001.tfrecord is in the way"):
        kit.convert(table, out, splits={"extra": 1}, overwrite=True)
    assert contents(out) == before
    kit.convert(out, out, overwrite=True)
    assert sorted(contents(out)) == [
        "extra-00000-of-00001.tfrecord",
        "manifest.json",
        "notes.txt",
        "train-00000-of-00001.tfrecord",
    ]
    assert ids(kit.load(out)) == list(range(40))


def test_another_programs_manifest_is_kept(table, out):
    out.mkdir()
    (out / "manifest.json").write_text("{}")
    with pytest.raises(KitError, match="manifest.json is in the way"):
        kit.convert(table, out, overwrite=True)


def test_a_failed_run_changes_nothing(table, out, tmp_path):
    kit.convert(table, out)
    before = contents(out)
    script = (
        "import resource, sys, tfdata_kit as kit\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n"  # as if the disk were full
        "for folder, packing in zip(sys.argv[1:], ['', 'GZIP']):\n"
        "    try:\n"
        "        kit.convert(kit.sample('val.csv'), folder, compression=packing, overwrite=True)\n"
        "    except kit.KitError as error:\n"
        "        print(error)"
    )
    folders = [out, tmp_path / "new"]
    said = subprocess.check_output([sys.executable, "-c", script, *folders], text=True)
    assert said.splitlines() == [f"{f} could not be written: File too large." for f in folders]
    assert contents(out) == before
    assert not (tmp_path / "new").exists()


def test_a_run_killed_while_writing_leaves_nothing_to_load(table, out):
    script = (
        "import os, sys; from tfdata_kit.loading.convert import convert, output_folder\n"
        "output_folder.publish = lambda *_: os._exit(9)\n"
        "convert.convert(*sys.argv[1:])"
    )
    assert subprocess.run([sys.executable, "-c", script, table, out]).returncode == 9
    with pytest.raises(KitError, match="no data files"):
        kit.load(out)
    kit.convert(table, out)
    assert sorted(contents(out)) == ["manifest.json", "train-00000-of-00001.tfrecord"]


def test_a_run_stopped_while_swapping_says_so(table, out, monkeypatch):
    kit.convert(table, out, shards=2)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "unlink", lambda *_, **__: sys.exit())
        kit.convert(table, out, overwrite=True)
    for source in out, out / "*.tfrecord":
        with pytest.raises(KitError, match="did not finish"):
            kit.load(source)
    kit.convert(table, out, overwrite=True)
    assert len(contents(out)) == 2


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"splits": {"train": 0.8, "val": 0.1}}, "add up to 1"),
        ({"splits": {"../up": 1}}, "a split's name"),
        ({"splits": {"train": 0.999, "val": 0.001}}, "'val' would have 0 of the 5 records"),
        ({"shards": 6}, "too few for 6 shards"),
        ({"compression": "zip"}, "GZIP or ZLIB"),
        ({"image_format": "png"}, "PNG cannot hold 'image', which is float32"),
    ],
    ids=["shares", "name", "empty split", "shards", "compression", "format"],
)
def test_refusals_write_nothing(fractions, out, options, says):
    with pytest.raises(KitError, match=says):
        kit.convert(fractions, out, **options)
    assert not out.exists()


def test_format_version_1_still_opens(rows):
    """The folder was written by release 0.1.0. Never write it again."""
    folder = Path(__file__).parent / "version1"
    assert rows(kit.load(folder / "table", split="train")) == [
        {"id": 1, "zip": b"01234", "x": 0.5, "fine": [1234567.891], "tags": [b"a", b"b"],
         "photo": [[[1], [2]]]},
        {"id": 2, "zip": b"", "x": 2.0, "fine": [], "tags": [], "photo": [[[3]], [[4]]]},
    ]  # fmt: skip
    pets = kit.load(folder / "images")
    assert pets.class_names == ["cat", "dog"]
    assert rows(pets) == [
        {"image": [[[1], [2]]], "label": 0},
        {"image": [[[3]], [[4]]], "label": 1},
    ]


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda data: json.dumps(data | {"version": 2}), "version 2.*Upgrade"),
        (lambda data: json.dumps(data)[:-9], "is damaged"),
        (lambda data: json.dumps(data).replace('"train-', '"../train-'), "not a shard's name"),
    ],
    ids=["newer", "cut", "outside"],
)
def test_a_manifest_that_cannot_be_trusted(table, out, change, says):
    path = kit.convert(table, out).folder / "manifest.json"
    path.write_text(change(json.loads(path.read_text())))
    with pytest.raises(KitError, match=says):
        kit.load(out)
    with pytest.raises(KitError, match=says):
        kit.convert(table, out, overwrite=True)


def test_a_photos_metadata_stays_out_of_the_shards(tmp_path, out, rows):
    tags = Image.Exif()
    tags[0x010F] = "Secret camera"
    tags.get_ifd(0x8825)[0x001B] = b"Secret place"  # among the GPS tags
    photo = Image.fromarray(np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8))
    (folder := tmp_path / "photos").mkdir()
    photo.save(folder / "a.jpg", exif=tags, comment="Secret note", progressive=True)
    photo.save(folder / "b.jpg", "mpo", save_all=True, append_images=[photo], exif=tags)
    (text := PngInfo()).add_text("Location", "Secret place")
    photo.save(folder / "c.png", pnginfo=text)
    assert all(b"Secret" in path.read_bytes() for path in folder.iterdir())
    [shard] = kit.convert(folder, out).files()
    assert b"Secret" not in shard.read_bytes()
    assert rows(kit.load(out)) == rows(kit.load(folder))


def test_a_test_split_may_lack_its_label(write, tmp_path, out, rows):
    write("x,label\n1,0\n", "set/train.csv"), write("x\n2\n", "set/test.csv")
    kit.convert(tmp_path / "set", out)
    generated = {}
    exec(kit.inspect(out).code, generated)
    for split, want in ("train", [{"x": 1, "label": 0}]), ("test", [{"x": 2}]):
        assert rows(kit.load(out, split=split)) == rows(generated["datasets"][split]) == want


@pytest.mark.parametrize("name", ["table", "photos", "arrays", "fractions", "sequences"])
def test_generated_code_reads_what_load_reads(request, out, rows, name):
    manifest = kit.convert(
        request.getfixturevalue(name), out, image_format="raw" * (name == "photos") or None
    )
    generated = {}
    exec(kit.inspect(manifest).code, generated)
    assert rows(generated["dataset"]) == rows(kit.load(out))


@pytest.mark.parametrize("batch_size", [None, 4], ids=["rows", "batches"])
@pytest.mark.parametrize("name", ["table", "digits", "photos", "arrays"])
def test_a_dataset_is_written_as_it_is(request, out, rows, name, batch_size):
    source = request.getfixturevalue(name)
    kit.convert(kit.load(source, batch_size=batch_size), out)
    before, after = (kit.load(one, batch_size=4) for one in (source, out))
    assert (after.element_spec, after.class_names) == (before.element_spec, before.class_names)
    assert rows(after) == rows(before)


def test_each_split_may_have_a_source_of_any_kind(write, tmp_path, out, rows):
    sources = {
        "train": ({"x": n, "label": n % 2} for n in range(300)),
        "val": write("label,x\n1,0.5\n"),
        "test": tf.data.Dataset.from_tensor_slices(({"x": [7]}, [0])),
        "extra": kit.convert({"x": [8], "label": [1]}, tmp_path / "earlier"),
    }
    assert kit.convert(sources, out).counts == {"train": 300, "extra": 1, "test": 1, "val": 1}
    found = rows(kit.load(out, split=["val", "test", "extra"]))
    assert found == [{"x": 0.5, "label": 1}, {"x": 7, "label": 0}, {"x": 8, "label": 1}]


def test_an_endless_dataset_is_refused(out):
    with pytest.raises(KitError, match="repeats for ever"):
        kit.convert(tf.data.Dataset.from_tensors({"x": 1}).repeat(), out)


def test_a_folder_from_release_0_2_0_still_opens(rows):
    """It has the keys that 0.1.0 lacked. Never write it again."""
    folder = Path(__file__).parent / "version1" / "with_options"
    loaded = kit.load(folder, split=["train", "test"])
    assert sorted(row["n"] for row in rows(loaded)) == [-1, 1, 2, 3]
    assert [row["photo"] for row in rows(loaded)] == [[[[200, 40, 40]]]] * 4
    assert loaded.plan.options == {"images": "photo", "defaults": {"n": "-1"}}
