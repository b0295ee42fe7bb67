"""One sound file as samples from -1 to 1."""

import io
import os
import struct
import wave
from contextlib import suppress
from typing import NamedTuple

import numpy as np

_STEP_OF_16_BITS = np.float32(2**-15)
_MOST_PLAIN_BYTES = 16 << 20  # a recording that was streamed may state 4 GB


class Sound(NamedTuple):
    samples: np.ndarray  # float32, with a column for each channel
    rate: int  # samples in a second


def read(file: str | bytes) -> Sound:
    """From a path, or from a file's bytes."""
    return _plain_wav(file) or _by_libsndfile(file)


def _plain_wav(file: str | bytes) -> Sound | None:
    """A short WAV of 16 bits, as most clips are, in a quarter of libsndfile's time.

    Any other file, and one whose header is wrong, is left for libsndfile to read or to refuse.
    """
    source = io.BytesIO(file) if isinstance(file, bytes) else file
    with suppress(wave.Error, EOFError, RuntimeError, struct.error), wave.open(source) as wav:
        channels, width, rate, frames, *_ = wav.getparams()
        size = frames * channels * width
        if width == 2 and 0 < size < _MOST_PLAIN_BYTES and 0 < rate < 2**31:
            data = wav.readframes(frames)
            if len(data) == size:
                stored = np.frombuffer(data, np.int16).reshape(frames, channels)
                return Sound(stored * _STEP_OF_16_BITS, rate)
    return None


def _by_libsndfile(file: str | bytes) -> Sound:
    import soundfile  # here, because few sources need it

    if isinstance(file, bytes):
        return Sound(*soundfile.read(io.BytesIO(file), dtype="float32", always_2d=True))
    with open(file, "rb", buffering=0) as sound:  # by its descriptor, no read goes through Python
        return Sound(*soundfile.read(os.dup(sound.fileno()), dtype="float32", always_2d=True))
