"""A sound has libsndfile's samples, whichever way it is read."""

import io

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import tfdata_kit as kit
from tfdata_kit.loading.media import sounds
from tfdata_kit.loading.tables import opening


def encoded(frames, channels, form="WAV", subtype="PCM_16"):
    samples = np.random.default_rng(frames).uniform(-1, 1, (frames, channels))
    file = io.BytesIO()
    soundfile.write(file, samples, 8000, subtype, format=form)
    return file.getvalue()


def assert_read_as_by_libsndfile(data):
    try:
        samples, rate = soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)
    except RuntimeError:
        with pytest.raises(RuntimeError):
            sounds.read(data)
        return
    sound = sounds.read(data)
    np.testing.assert_array_equal(sound.samples, samples, strict=True)
    assert sound.rate == rate


@given(
    st.integers(0, 50),
    st.integers(1, 3),
    st.sampled_from(["WAV", "WAVEX"]),
    st.sampled_from(["PCM_16", "PCM_U8", "PCM_24", "FLOAT", "ULAW"]),
    st.integers(0, 60),
)
def test_any_wav_whole_or_cut(frames, channels, form, subtype, bytes_cut):
    data = encoded(frames, channels, form, subtype)
    assert_read_as_by_libsndfile(data)
    assert_read_as_by_libsndfile(data[: len(data) - bytes_cut])


@pytest.mark.parametrize("offset", [4, 24, 40], ids=["file size", "rate", "data size"])
@pytest.mark.parametrize("value", [0, 8, 0xFFFFFFFF])
def test_a_header_that_its_recorder_left_unfinished(offset, value):
    data = bytearray(encoded(100, 2))
    data[offset : offset + 4] = value.to_bytes(4, "little")
    assert_read_as_by_libsndfile(bytes(data))


def test_sounds_of_any_size_come_out_once_and_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "_SOUND_BYTES_AT_ONCE", 500)
    lengths = [10, 900, 20, 30, 40, 2000, 50]
    for number, frames in enumerate(lengths):
        (tmp_path / f"{number}.wav").write_bytes(encoded(frames, 1))
    assert [row["audio"].shape[0] for row in kit.load(tmp_path)] == lengths
