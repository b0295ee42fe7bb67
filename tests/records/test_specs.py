"""The generated code, the record parser and the batch parser must all give back the originals."""

import io

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tfdata_kit as kit


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(shape).integers(0, 256, shape).astype(dtype)


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def listed(value):
    return value.to_list() if isinstance(value, tf.RaggedTensor) else value.numpy().tolist()


@pytest.fixture
def decoded(write, run_code, caplog):
    def decoded(records):
        path = write(records)
        found, raw = kit.inspect(path), tf.data.TFRecordDataset(path)
        routes = (
            run_code(found),
            raw.map(found.parser.parse),
            raw.batch(2).map(found.parser.parse).unbatch(),
        )
        first, *others = ([listed(one["x"]) for one in route] for route in routes)
        assert others == [first, first]
        assert not [line for line in caplog.messages if "Decoding" in line or "Parser" in line]
        return first

    return decoded


png, tensor = tf.io.encode_png, tf.io.serialize_tensor


@pytest.mark.parametrize(
    ("encode", "arrays"),
    [
        (png, [noise(3, 4, 1)] * 3),
        (png, [noise(3, 4, 3), noise(5, 2, 3), noise(1, 1, 3)]),
        (png, [noise(3, 4, 4), noise(5, 4, 4)]),
        (png, [noise(2, 2, 1), noise(2, 2, 4)]),
        (png, [noise(3, 4, 1, dtype=np.uint16) * 200]),
        (tensor, [noise(2, 3, dtype=np.float64) / 7] * 3),
        (tensor, [noise(2, dtype=np.int32), noise(5, dtype=np.int32), noise(0, dtype=np.int32)]),
        (tensor, [np.float64(16777217.5)] * 3),
        (tensor, [np.array([b"a", b"bc"], object)]),
    ],
)
def test_images_and_tensors(decoded, encode, arrays):
    assert decoded({"x": encode(one)} for one in arrays) == [one.tolist() for one in arrays]


@pytest.mark.parametrize("shapes", [[(2, 2, 1), (2, 2, 1)], [(2, 3, 1), (4, 2, 1)]])
@pytest.mark.parametrize("counts", [(2, 2, 2), (2, 0, 1), (0, 0, 1)])
def test_lists_and_sequences_of_images(decoded, shapes, counts):
    groups = [[noise(*shape) for shape in shapes[:count]] for count in counts]
    groups[-1] = groups[-1] if counts[-1] == 2 else [noise(*shapes[1])]
    expected = [[image.tolist() for image in group] for group in groups]
    assert decoded({"x": list(map(png, group))} for group in groups) == expected
    steps = decoded(kit.to_sequence_example({}, {"x": list(map(png, group))}) for group in groups)
    assert steps == (expected if len(set(counts)) == 1 else [[[i] for i in g] for g in expected])


def test_grey_jpeg_beside_colour_png(decoded):
    grey = saved(Image.new("L", (5, 4), 128), "JPEG", progressive=True)
    first, second = decoded([{"x": grey}, {"x": png(noise(4, 5, 3))}])
    assert (first, second) == (np.full((4, 5, 3), 128).tolist(), noise(4, 5, 3).tolist())


@pytest.mark.parametrize(("mode", "read_as"), [("P", "RGB"), ("1", "L"), ("LA", "LA")])
def test_png_modes(decoded, mode, read_as):
    image = Image.fromarray(noise(4, 5, 4)).convert("RGB" if mode == "P" else "RGBA").convert(mode)
    expected = np.atleast_3d(image.convert(read_as)).tolist()
    assert decoded([{"x": saved(image, "PNG")}]) == [expected]


@pytest.mark.parametrize(
    ("shapes", "siblings"),
    [
        ([(4, 4, 1)] * 3, lambda h, w, c: {"pixels": h * w}),
        ([(2, 5, 3)] * 3, lambda h, w, c: {"image/Height": h, "image/Width": w}),
        ([(2, 5, 4)] * 3, lambda h, w, c: {"rows": h, "cols": w, "depth": c}),
        ([(2, 5, 4)], lambda h, w, c: {"height": h, "width": w, "colorspace": "RGBA"}),
        ([(2, 5, 3), (3, 4, 3), (1, 1, 3)], lambda h, w, c: {"height": h, "width": w}),
        ([(2, 5, 3), (3, 4, 1)], lambda h, w, c: {"height": h, "width": w, "channels": c}),
        ([(2, 5, 2)] * 3, lambda *shape: {"shape": shape}),
        ([(2, 5, 2), (3, 1, 2), (1, 4, 2)], lambda *shape: {"shape": shape}),
    ],
)
def test_raw_pixels_that_siblings_describe(decoded, shapes, siblings):
    records = [{"x": noise(*shape).tobytes(), **siblings(*shape)} for shape in shapes]
    assert decoded(records) == [noise(*shape).tolist() for shape in shapes]


@pytest.mark.parametrize(
    "records",
    [
        [{"x": bytes(784)}],
        [{"x": bytes(64), "height": 4, "width": 4}],  # RGBA, or float32?
        [{"x": bytes(64), "height": 4, "width": 4, "depth": 1}],
        [{"x": bytes(12), "pixels": 12}],
        [{"x": bytes(4), "height": 2, "width": 2}, {"x": bytes(4), "height": 3, "width": 3}],
        [{"x": bytes(4), "height": 2, "width": 2}, {"x": bytes(4)}],
        [{"x": bytes(4), "height": -2, "width": -2}],
        [{"x": "text", "height": 2, "width": 2}],
        [{"x": png(noise(2, 2, 1))}, {"x": b""}],
        [{"x": tensor([1])}, {"x": tensor([1.0])}],
        [{"x": b"\x89PNG\r\n\x1a\n"}],
        [{"x": b"\xff\xd8\xff\xe0\x00"}],
    ],
)
def test_nothing_is_guessed(write, records):
    found = kit.inspect(write(records))
    assert found.parser.decodings == {}
    assert found.spec["x"] == tf.io.FixedLenFeature([], tf.string)


def test_boxes_stay_lists(write):
    spec = kit.inspect(write([{"image/object/bbox/xmin": 0.5}])).spec
    assert spec == {"image/object/bbox/xmin": tf.io.RaggedFeature(tf.float32)}
