import gc
import tempfile
import weakref
from tempfile import TemporaryFile

import numpy as np
import polars as pl
import pytest
import tensorflow as tf

import tfdata_kit as kit
from tfdata_kit import KitError
from tfdata_kit.cli import main
from tfdata_kit.loading import store
from tfdata_kit.loading.feed import feed, serialized
from tfdata_kit.loading.plan import Plan
from tfdata_kit.loading.rows import Rows
from tfdata_kit.records.schema import Column


def ids(dataset, name="id"):
    return np.concatenate([np.ravel(batch[name]) for batch in dataset]).tolist()


def test_csv_and_tfrecord_samples_agree():
    csv, records = (kit.load(kit.sample(f"val.{x}"), batch_size=300) for x in ("csv", "tfrecords"))
    assert [len(batch["label"]) for batch in records] == [300, 300, 300, 100]
    assert (len(csv), csv.records, records.records, csv.class_names) == (4, 1000, 1000, None)
    assert ids(csv, "image") == ids(records, "image_raw")
    assert ids(csv, "label") == ids(records, "label")


def test_lists_are_ragged_whoever_batches(table, rows):
    batches = rows(kit.load(table, batch_size=19))
    assert batches == rows(kit.load(table).batch(19))
    assert (batches[-1]["tags"], batches[-1]["stock"]) == ([[b"a"], [b"b", b"c", b"a"]], [38, None])


def test_text_of_any_kind_reaches_tensorflow_whole(rows):
    texts = [b"", b"\0a\0", "Zoë".encode(), b"\xff", b""]
    assert rows(kit.load({"text": texts}, batch_size=5)) == [{"text": texts}]
    lists = [[], [], ["a", ""]]
    assert rows(kit.load({"x": lists}, batch_size=2)) == [{"x": [[], []]}, {"x": [[b"a", b""]]}]


def test_images_of_different_sizes_batch_as_ragged(photos, rows):
    dataset = kit.load(photos, batch_size=4)
    assert dataset.class_names == ["cat", "dog"]
    images = [image for batch in rows(dataset) for image in batch["image"]]
    assert images == [row["image"] for row in rows(kit.load(photos))]


@pytest.fixture(scope="module")
def sorted_sources(tmp_path_factory):
    """Rows numbered 0 to 59,999 in order, in each form that is shuffled in its own way."""
    folder = tmp_path_factory.mktemp("sorted")
    (folder / "table.csv").write_text("label,b\n" + "".join(f"{i},x\n" for i in range(60_000)))
    np.savez(folder / "images.npz", x=np.zeros((60_000, 28, 28), np.uint8), y=np.arange(60_000))
    kit.convert(folder / "images.npz", folder / "shards")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", ["table.csv", "images.npz", "shards"])
@pytest.mark.parametrize("fits_memory", [True, False], ids=["in memory", "larger than memory"])
def test_shuffling_mixes_a_sorted_file(sorted_sources, monkeypatch, name, fits_memory):
    if not fits_memory:
        small = name == "table.csv"
        monkeypatch.setattr(store, "PIECE_BYTES", 8_000 if small else 100_000)
        monkeypatch.setattr(store, "MEMORY_BYTES", 1_000_000 if small else 12 << 20)
        monkeypatch.setattr(serialized, "SHUFFLE_BYTES", 12 << 20)
    dataset, again = (
        kit.load(sorted_sources / name, batch_size=1000, shuffle=True, seed=3) for _ in range(2)
    )
    first, second = ids(dataset, "label"), ids(dataset, "label")
    assert sorted(first) == sorted(second) == list(range(60_000))
    assert first != second
    assert [ids(again, "label"), ids(again, "label")] == [first, second]
    shares = np.array(
        [np.bincount(part // 6000, minlength=10) for part in np.split(np.array(first), 60)]
    )
    # In a uniform shuffle each tenth of the file gives a batch 100 rows, give or take 9.5.
    assert shares.std() < (10.5 if fits_memory else 40)
    assert shares.min() > 10


def test_a_short_table_behaves_as_any_other(tmp_path, monkeypatch, rows):
    table = {f"gene{i}": np.arange(10) + i / 2 for i in range(120)} | {"id": np.arange(10)}
    quick = kit.load(table, batch_size=4)
    shuffled = ids(kit.load(table, shuffle=True, seed=0).repeat(2))
    assert sorted(shuffled[:10]) == sorted(shuffled[10:]) and shuffled[:10] != shuffled[10:]
    monkeypatch.setattr(feed, "_FEW_ROWS", 0)
    streamed = kit.load(table, batch_size=4)
    assert list(quick.element_spec.items()) == list(streamed.element_spec.items())
    assert (len(quick), rows(quick)) == (len(streamed), rows(streamed))


@pytest.mark.parametrize("batch_size", [None, 3])
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_long_table_gives_whole_batches_of_every_row(batch_size, shuffle, monkeypatch):
    monkeypatch.setattr(feed, "_VALUES_PER_GATHER", 100)
    monkeypatch.setattr(feed, "_FEW_CELLS", 0)
    dataset = kit.load({"id": np.arange(4100)}, batch_size=batch_size, shuffle=shuffle, seed=0)
    first, second = ([row["id"].tolist() for row in dataset.as_numpy_iterator()] for _ in "12")
    assert len(first) == len(dataset) and (first != second) == shuffle
    assert sorted(np.hstack(first)) == list(range(4100))
    assert {np.size(batch) for batch in first[:-1]} == {batch_size or 1}


def test_a_long_table_can_be_checkpointed_and_sent_to_a_worker(tmp_path, rows):
    table = {"id": np.arange(4100), "word": ["a", "b"] * 2050, "items": [[1], [2, 3]] * 2050}
    dataset = kit.load(table, batch_size=1000)
    graph = tf.raw_ops.DatasetToGraphV2(input_dataset=tf.data.experimental.to_variant(dataset))
    sent = tf.raw_ops.DatasetFromGraph(graph_def=graph)
    assert rows(tf.data.experimental.from_variant(sent, dataset.element_spec)) == rows(dataset)

    iterator, later = (iter(kit.load(table, batch_size=1000, shuffle=True, seed=1)) for _ in "12")
    next(iterator)
    saved = tf.train.Checkpoint(iterator=iterator).save(tmp_path / "saved")
    tf.train.Checkpoint(iterator=later).restore(saved)
    rest = rows(iterator)
    assert len(rest) == 4 and rows(later) == rest


@pytest.mark.parametrize("fits_memory", [True, False])
@pytest.mark.parametrize("batch_size", [None, 1000])
def test_text_that_repeats_stays_with_its_row(monkeypatch, fits_memory, batch_size):
    if not fits_memory:
        monkeypatch.setattr(store, "MEMORY_BYTES", 100_000)
    words = [b"", b"a\0", "\N{SNOWMAN}".encode(), b"\xff"] * 1025 + [b"only the last"]
    lists = [["x", "y"][: number % 3] for number in range(len(words))]
    table = {"id": np.arange(len(words)), "word": words, "items": lists}
    dataset = kit.load(table, batch_size=batch_size, shuffle=True, seed=0)
    batches = list(dataset if batch_size else dataset.ragged_batch(1000))
    order = ids(batches)
    assert sorted(order) == list(range(len(words)))
    assert [word for batch in batches for word in batch["word"].numpy()] == [
        words[n] for n in order
    ]
    items = [row for batch in batches for row in batch["items"].to_list()]
    assert items == [[item.encode() for item in lists[n]] for n in order]


@pytest.mark.parametrize("repeats", [1, 2100])
def test_like_gives_a_fixed_number_of_texts(write_records, repeats):
    first = kit.load(write_records([{"pair": ["a", "b"]}]))
    with pytest.warns(match="expected 2 values, found 1"):
        pairs = [["x", "y"], ["alone"], ["z", ""]] * repeats
        dataset = kit.load({"pair": pairs}, like=first, on_damage="skip")
    assert dataset.element_spec == first.element_spec
    [batch] = dataset.batch(5000)
    assert batch["pair"].numpy().tolist() == [[b"x", b"y"], [b"z", b""]] * repeats


def test_a_few_large_rows_have_a_length_and_can_be_checkpointed(tmp_path, monkeypatch):
    monkeypatch.setattr(feed, "_FEW_VALUES", 0)
    dataset = kit.load({"id": np.arange(10), "word": list("abcdefghij")}, batch_size=4)
    assert (len(dataset), ids(dataset)) == (3, list(range(10)))
    iterator, later = iter(dataset), iter(dataset)
    next(iterator)
    saved = tf.train.Checkpoint(iterator=iterator).save(tmp_path / "saved")
    tf.train.Checkpoint(iterator=later).restore(saved)
    assert ids(later) == list(range(4, 10))


def test_no_slice_of_a_spilled_frame_stays_in_memory(monkeypatch):
    monkeypatch.setattr(store, "MEMORY_BYTES", 1000)
    monkeypatch.setattr(store, "PIECE_BYTES", 4000)
    pieces = store.Store().put_to_shuffle(pl.DataFrame({"id": range(1010)}))
    assert [(piece.rows, piece.frame) for piece in pieces] == [(500, None), (500, None), (10, None)]


def test_a_spilled_piece_holds_only_its_own_lists_of_text(monkeypatch):
    monkeypatch.setattr(store, "MEMORY_BYTES", 1000)
    monkeypatch.setattr(store, "PIECE_BYTES", 20_000)
    frame = pl.DataFrame({"pages": [[f"/shop/item/{number:020}"] * 3 for number in range(2000)]})
    spilled = store.Store()
    pieces = spilled.put_to_shuffle(frame)
    assert len(pieces) > 10
    _, lengths = zip(*(piece.span for piece in pieces), strict=True)
    assert sum(lengths) < store.size_of(frame)
    assert pl.concat(map(spilled.get, pieces)).equals(frame)


def test_rows_that_do_not_all_fit_in_memory_all_leave_it(monkeypatch):
    monkeypatch.setattr(store, "MEMORY_BYTES", 1000)
    frames = [pl.DataFrame({"id": range(start, start + 100)}) for start in (0, 100, 200)]
    plan = Plan([Column("id", "int64")])
    assert Rows.of(plan, frames[:1]).is_in_memory
    rows = Rows.of(plan, frames)
    assert [piece.frame for piece in rows.pieces] == [None] * 3
    assert pl.concat(rows.chunks())["id"].to_list() == list(range(300))


def test_repeats_and_seeds_differ(table):
    twice = ids(kit.load(table, shuffle=True, seed=0).repeat(2))
    assert twice[:40] != twice[40:]
    assert twice[:40] != ids(kit.load(table, shuffle=True, seed=1))
    assert ids(kit.load(table, shuffle=True)) != ids(kit.load(table, shuffle=True))


def test_no_option_reaches_the_users_stages(table, tmp_path):
    for source in table, kit.convert(table, tmp_path / "out"):
        assert kit.load(source, batch_size=4, shuffle=True).options() == tf.data.Options()


def tensorflow_frees_generators():
    """Older releases keep the function of every `from_generator` until Python exits."""

    def generate():
        yield 0

    watched = weakref.ref(generate)
    list(tf.data.Dataset.from_generator(generate, output_signature=tf.TensorSpec([], tf.int32)))
    del generate
    gc.collect(), gc.collect()
    return watched() is None


def test_the_temporary_file_goes_with_the_last_reader(table, monkeypatch):
    files = []
    monkeypatch.setattr(store, "PIECE_BYTES", 500)
    monkeypatch.setattr(store, "MEMORY_BYTES", 1000)
    monkeypatch.setattr(
        tempfile,
        "TemporaryFile",
        lambda: files.append(TemporaryFile()) or files[-1],  # noqa: SIM115
    )
    iterator = iter(kit.load(table, shuffle=True).map(lambda row: row["id"]).batch(40))
    gc.collect()
    assert len(next(iterator)) == 40
    del iterator
    gc.collect(), gc.collect()
    if not files[-1].closed and not tensorflow_frees_generators():
        pytest.xfail("this TensorFlow never lets go of a generator, or of what it reads from")
    assert files and all(file.closed for file in files)


@pytest.mark.parametrize("name", ["val.csv", "val.tfrecords"])
def test_a_distribution_strategy_keeps_the_batches(name):
    strategy = tf.distribute.MirroredStrategy(["CPU:0"])
    dataset = strategy.experimental_distribute_dataset(kit.load(kit.sample(name), batch_size=300))
    assert [len(batch["label"]) for batch in dataset] == [300, 300, 300, 100]


@pytest.mark.parametrize("image_format", ["raw", "png"])
def test_the_tfrecord_path_can_be_checkpointed(digits, tmp_path, image_format):
    out = kit.convert(digits, tmp_path / "out", shards=3, image_format=image_format)
    iterator, later = (iter(kit.load(out, batch_size=4, shuffle=True, seed=1)) for _ in range(2))
    next(iterator)
    saved = tf.train.Checkpoint(iterator=iterator).save(tmp_path / "saved")
    tf.train.Checkpoint(iterator=later).restore(saved)
    rest = ids(iterator, "label")
    assert len(rest) == 26 and ids(later, "label") == rest


def test_tfrecords_with_gaps_and_mixed_compression(write_records, rows):
    files = [write_records([{"a": 1, "b": [1, 2]}]), write_records([{"a": 2}], "z", "GZIP")]
    assert rows(kit.load(files, batch_size=2)) == [{"a": [1, 2], "b": [[1, 2], []]}]
    assert sorted(ids(kit.load(files, shuffle=True), "a")) == [1, 2]


def test_shape_decodes_what_has_no_header(write_records, rows):
    path = write_records([{"raw": bytes(range(6)), "flat": [0.0, 1, 2, 3, 4, 5]}])
    (row,) = rows(kit.load(path, shape=(2, 3)))
    assert row["raw"] == row["flat"] == [[[0], [1], [2]], [[3], [4], [5]]]


def test_records_after_a_corrupt_one_are_kept(write_records):
    path = write_records({"id": i} for i in range(10))
    data = bytearray(path.read_bytes())
    size = len(data) // 10
    data[3 * size + 14] ^= 1
    path.write_bytes(data)
    with pytest.raises(KitError, match=f"data.tfrecord, record 3 at offset {3 * size}"):
        kit.load(path)
    with pytest.warns(match="Skipped 1 damaged record:"):
        dataset = kit.load(path, on_damage="skip")
    assert (ids(dataset), dataset.skipped) == ([0, 1, 2, 4, 5, 6, 7, 8, 9], 1)


@pytest.mark.parametrize("cut", [3, 60], ids=["cut in the signature", "cut in the pixels"])
def test_an_undecodable_image_in_a_record(write_records, cut):
    image = tf.io.encode_png(np.arange(64, dtype=np.uint8).reshape(8, 8, 1)).numpy()
    path = write_records({"id": i, "image": image[:cut] if i == 1 else image} for i in range(4))
    with pytest.raises(KitError, match="record 1: 'image' is not an image"):
        kit.load(path)
    with pytest.warns(match="Skipped 1"):
        dataset = kit.load(path, on_damage="skip")
    assert ids(dataset) == [0, 2, 3]
    assert dataset.element_spec["image"].shape == (8, 8, 1)


@pytest.mark.parametrize(
    ("records", "options", "says"),
    [
        ([b"plain text"], {}, "not Examples"),
        ([{"a": 1}, {"a": "x"}], {}, "'a' is stored as"),
        ([{"a": 1}], {"delimiter": ";"}, "delimiter= does not apply to TFRecord files"),
        ([{"a": 1}], {"split": "val"}, "has no splits"),
        ([{"a": 1}], {"batch_size": 0}, "batch_size to be 1 or more"),
        ([{"a": 1}], {"on_damage": "ignore"}, "'error' or 'skip'"),
    ],
    ids=["no Examples", "mixed kinds", "delimiter", "split", "batch_size", "on_damage"],
)
def test_refusals(write_records, records, options, says):
    with pytest.raises(KitError, match=says):
        kit.load(write_records(records), **options)


@pytest.mark.parametrize("steps", [[[1.5], [2.5]], [[1, 2], [3, 4], [5, 6]]], ids=["one", "two"])
def test_sequences_that_all_have_as_many_steps(tmp_path, rows, steps):
    path = tmp_path / "sequences.tfrecord"
    with tf.io.TFRecordWriter(str(path)) as writer:
        for number in range(3):
            writer.write(kit.to_sequence_example({"id": number}, {"b": steps}).SerializeToString())
    values = np.squeeze(steps).tolist()
    assert rows(kit.load(path)) == [{"id": number, "b": values} for number in range(3)]
    assert rows(kit.load(path, batch_size=2)) == rows(kit.load(path, batch_size=2, verify=False))


def test_a_feature_list_does_not_hide_a_mixed_feature_of_its_name(capsys):
    path = kit.sample("mystery.tfrecords")  # whose v0 is both
    with pytest.raises(KitError, match="'v0' is stored as"):
        kit.load(path)
    assert main(["head", str(path), "-n", "200"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 200


@pytest.mark.parametrize(
    ("name", "value"),
    [("delimiter", 5), ("keep", 3), ("columns", 3), ("fetch_seconds", 0), ("fetch_bytes", "1 MB")]
    + [("keep", object()), ("columns", object()), ("group", [1])],
)
def test_an_option_of_the_wrong_kind_is_named(table, name, value):
    with pytest.raises(KitError, match=f"Expected {name} to be"):
        kit.load(table, **{name: value})


def test_a_folder_of_named_splits(write_records, tmp_path):
    write_records([{"id": 1}], "train-0"), write_records([{"id": 2}], "validation-0")
    with pytest.raises(KitError, match="holds the splits 'train', 'val'"):
        kit.load(tmp_path)
    assert ids(kit.load(tmp_path, split="val")) == [2]


@pytest.mark.parametrize("name", ["table", "digits", "photos"])
def test_a_source_that_fits_in_memory_can_be_checkpointed(request, tmp_path, rows, name):
    source = request.getfixturevalue(name)
    iterator, later = (iter(kit.load(source, batch_size=2, shuffle=True, seed=1)) for _ in range(2))
    next(iterator)
    tf.train.Checkpoint(iterator=later).restore(
        tf.train.Checkpoint(iterator=iterator).save(tmp_path / "saved")
    )
    rest = rows(iterator)
    assert len(rest) > 1 and rows(later) == rest


@pytest.mark.parametrize("name", ["table", "photos"])
@pytest.mark.parametrize("batch_size", [None, 4], ids=["rows", "batches"])
def test_a_source_too_large_for_memory_gives_the_same(request, monkeypatch, rows, name, batch_size):
    options = {"batch_size": batch_size, "shape": (4, 4) if name == "photos" else None}
    held = kit.load(request.getfixturevalue(name), **options)
    monkeypatch.setattr(store, "MEMORY_BYTES", 0)
    monkeypatch.setattr(store, "DECODED_BYTES", 0)
    streamed = kit.load(request.getfixturevalue(name), **options)
    assert (streamed.element_spec, len(streamed)) == (held.element_spec, len(held))
    assert rows(streamed) == rows(held)


def test_arrays_that_are_changed_afterwards_do_not_show_through(rows):
    arrays = {
        "a": np.arange(64),
        "b": np.ones((64, 2), np.float32),
        "c": np.ones((64, 2, 2), np.uint8),
    }
    dataset = kit.load(arrays, shape=(2, 2), batch_size=64)
    before = rows(dataset)
    for array in arrays.values():
        array[:] = 0
    assert rows(dataset) == before


def test_a_folder_that_is_converted_again_is_an_error_for_what_was_loaded(tmp_path):
    options = {"splits": {"train": 0.5, "test": 0.5}, "overwrite": True}
    kit.convert({"id": np.arange(40)}, tmp_path, **options)
    test = kit.load(tmp_path, split="test")
    before = ids(test)
    kit.convert({"id": np.arange(40)}, tmp_path, **options)
    assert ids(test) == before
    kit.convert({"id": np.arange(40)}, tmp_path, seed=1, **options)
    with pytest.raises(tf.errors.InvalidArgumentError, match="has changed since it was loaded"):
        ids(test)


def test_a_damaged_file_leaves_no_copy_on_disk(write_records, tmp_path, monkeypatch):
    path = write_records({"id": i} for i in range(10))
    path.write_bytes(path.read_bytes()[:-1])
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(store, "MEMORY_BYTES", 0)
    with pytest.warns(match="Skipped 1"):
        assert ids(kit.load(path, on_damage="skip")) == list(range(9))
    assert list(scratch.iterdir()) == []


def test_as_supervised_numbers_a_label_of_text_in_any_form(tmp_path):
    table = {"x": [1, 2, 3], "y": [4, 5, 6], "kind": ["dog", "cat", "Dog"]}
    for source in table, kit.convert(table, tmp_path / "out"):
        pairs = kit.load(source, label="kind", as_supervised=True, batch_size=3)
        inputs, label = next(iter(pairs))
        assert (list(inputs), label.numpy().tolist()) == (["x", "y"], [1, 0, 1])
        assert [name.lower() for name in pairs.class_names] == ["cat", "dog"]
    with pytest.raises(KitError, match="Name its column with label="):
        kit.load(table, as_supervised=True)


def test_without_verify_damage_is_met_when_it_is_reached(photos):
    (photos / "dog/5.jpg").write_bytes(b"junk")
    dataset = kit.load(photos, shape=(4, 4), verify=False)
    with pytest.raises(tf.errors.OpError, match="5.jpg' is not an image"):
        ids(dataset, "label")
