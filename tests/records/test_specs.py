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
        pytest.param(png, [noise(3, 4, 1)] * 3, id="grey"),
        pytest.param(png, [noise(3, 4, 3), noise(5, 2, 3), noise(1, 1, 3)], id="sizes vary"),
        pytest.param(png, [noise(3, 4, 4), noise(5, 4, 4)], id="heights vary"),
        pytest.param(png, [noise(2, 2, 1), noise(2, 2, 4)], id="channels vary"),
        pytest.param(png, [noise(3, 4, 1, dtype=np.uint16) * 200], id="16 bits"),
        pytest.param(tensor, [noise(2, 3, dtype=np.float64) / 7] * 3, id="float64"),
        pytest.param(
            tensor,
            [noise(2, dtype=np.int32), noise(5, dtype=np.int32), noise(0, dtype=np.int32)],
            id="lengths vary",
        ),
        pytest.param(tensor, [np.float64(16777217.5)] * 3, id="scalar"),
        pytest.param(tensor, [np.array([b"a", b"bc"], object)], id="strings"),
    ],
)
def test_images_and_tensors(decoded, encode, arrays):
    assert decoded({"x": encode(one)} for one in arrays) == [one.tolist() for one in arrays]


@pytest.mark.slow
@pytest.mark.parametrize(
    "shapes",
    [
        pytest.param([(2, 2, 1), (2, 2, 1)], id="one size"),
        pytest.param([(2, 3, 1), (4, 2, 1)], id="two sizes"),
    ],
)
@pytest.mark.parametrize(
    "counts",
    [
        pytest.param((2, 2, 2), id="two each"),
        pytest.param((2, 0, 1), id="counts vary"),
        pytest.param((0, 0, 1), id="an empty batch"),
    ],
)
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


@pytest.mark.parametrize(
    ("mode", "read_as"),
    [
        pytest.param("P", "RGB", id="palette"),
        pytest.param("1", "L", id="one bit"),
        pytest.param("LA", "LA", id="grey with alpha"),
    ],
)
def test_png_modes(decoded, mode, read_as):
    image = Image.fromarray(noise(4, 5, 4)).convert("RGB" if mode == "P" else "RGBA").convert(mode)
    expected = np.atleast_3d(image.convert(read_as)).tolist()
    assert decoded([{"x": saved(image, "PNG")}]) == [expected]


@pytest.mark.parametrize(
    ("shapes", "siblings"),
    [
        pytest.param([(4, 4, 1)] * 3, lambda h, w, c: {"pixels": h * w}, id="pixel count"),
        pytest.param(
            [(2, 5, 3)] * 3,
            lambda h, w, c: {"image/Height": h, "image/Width": w},
            id="prefixed names",
        ),
        pytest.param(
            [(2, 5, 4)] * 3, lambda h, w, c: {"rows": h, "cols": w, "depth": c}, id="depth"
        ),
        pytest.param(
            [(2, 5, 4)],
            lambda h, w, c: {"height": h, "width": w, "colorspace": "RGBA"},
            id="colour space",
        ),
        pytest.param(
            [(2, 5, 3), (3, 4, 3), (1, 1, 3)],
            lambda h, w, c: {"height": h, "width": w},
            id="sizes vary",
        ),
        pytest.param(
            [(2, 5, 3), (3, 4, 1)],
            lambda h, w, c: {"height": h, "width": w, "channels": c},
            id="channels vary",
        ),
        pytest.param([(2, 5, 2)] * 3, lambda *shape: {"shape": shape}, id="shape"),
        pytest.param(
            [(2, 5, 2), (3, 1, 2), (1, 4, 2)], lambda *shape: {"shape": shape}, id="shape varies"
        ),
    ],
)
def test_raw_pixels_that_siblings_describe(decoded, shapes, siblings):
    records = [{"x": noise(*shape).tobytes(), **siblings(*shape)} for shape in shapes]
    assert decoded(records) == [noise(*shape).tolist() for shape in shapes]


@pytest.mark.parametrize(
    "records",
    [
        pytest.param([{"x": bytes(784)}], id="no siblings"),
        pytest.param(
            [{"x": bytes(64), "height": 4, "width": 4}], id="four bytes a pixel"
        ),  # RGBA, or float32?
        pytest.param([{"x": bytes(64), "height": 4, "width": 4, "depth": 1}], id="wrong depth"),
        pytest.param([{"x": bytes(12), "pixels": 12}], id="no square"),
        pytest.param(
            [{"x": bytes(4), "height": 2, "width": 2}, {"x": bytes(4), "height": 3, "width": 3}],
            id="one record disagrees",
        ),
        pytest.param(
            [{"x": bytes(4), "height": 2, "width": 2}, {"x": bytes(4)}], id="one record has no size"
        ),
        pytest.param([{"x": bytes(4), "height": -2, "width": -2}], id="negative sizes"),
        pytest.param([{"x": "text", "height": 2, "width": 2}], id="text"),
        pytest.param([{"x": png(noise(2, 2, 1))}, {"x": b""}], id="one empty image"),
        pytest.param([{"x": tensor([1])}, {"x": tensor([1.0])}], id="dtypes vary"),
        pytest.param([{"x": b"\x89PNG\r\n\x1a\n"}], id="cut PNG"),
        pytest.param([{"x": b"\xff\xd8\xff\xe0\x00"}], id="cut JPEG"),
    ],
)
def test_nothing_is_guessed(write, records):
    found = kit.inspect(write(records))
    assert found.parser.decodings == {}
    assert found.spec["x"] == tf.io.FixedLenFeature([], tf.string)


def test_boxes_stay_lists(write):
    spec = kit.inspect(write([{"image/object/bbox/xmin": 0.5}])).spec
    assert spec == {"image/object/bbox/xmin": tf.io.RaggedFeature(tf.float32)}
