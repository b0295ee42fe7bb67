"""Sounds: WAV bytes, or samples that are already decoded."""

import io
import re
import struct
import wave
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..file_types import file_type
from ..names import is_image_name
from .images import image_of
from .values import Features, is_numeric, only_object

_USUAL_RATE = 16_000
_SOUND_NAME = re.compile(r"(.*[/_.])?(audio|wav|waveform|sound|speech)([/_.]array)?", re.IGNORECASE)
_RATE_NAME = re.compile(r"(.*[/_.])?(sample_rate|sampling_rate|sr)", re.IGNORECASE)
_FEWEST_NAMED = 100  # samples of a feature that is named like a sound
_FEWEST_UNNAMED = 4000  # samples of any other
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE  # WAV's format codes


@dataclass(frozen=True, eq=False)
class Sound:
    """A WAV file's bytes."""

    wav: bytes
    rate_is_assumed: bool = False

    def samples(self) -> tuple[np.ndarray, int]:
        """Samples from -1 to 1 as [time, channels], and their number a second.

        The `wave` module cannot read float samples, which most audio libraries write.
        """
        chunks = _chunks(self.wav)
        header = chunks.get(b"fmt ", b"")
        if len(header) < 16 or b"data" not in chunks:
            raise ValueError("the WAV file is cut short")
        code, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", header)
        if code == _EXTENSIBLE:
            code = int.from_bytes(header[24:26], "little")
        is_known = bits in {_PCM: (8, 16, 24, 32), _FLOAT: (32, 64)}.get(code, ())
        if not (is_known and channels and rate):
            raise ValueError("the WAV file holds neither PCM nor float samples")
        width = bits // 8
        frames = len(chunks[b"data"]) // (width * channels)
        data = np.frombuffer(chunks[b"data"], np.uint8, frames * channels * width)
        if code == _FLOAT:
            values = data.view(f"<f{width}")
        elif width == 1:
            values = data / 128 - 1  # the one width that is unsigned
        else:
            top_bytes = data.reshape(-1, width)[:, -2:].copy()  # 16 bits are enough to draw
            values = top_bytes.view("<i2") / 2**15
        return values.reshape(frames, channels), rate


def _chunks(wav: bytes) -> dict[bytes, bytes]:
    chunks: dict[bytes, bytes] = {}
    start = 12  # past "RIFF", the length and "WAVE"
    while start + 8 <= len(wav) and b"data" not in chunks:
        name, length = struct.unpack_from("<4sI", wav, start)
        chunks[name] = wav[start + 8 : start + 8 + length]
        start += 8 + length + length % 2  # chunks are padded to an even length
    return chunks


def _is_mono_or_stereo(value: np.ndarray) -> bool:
    return value.ndim == 1 or (value.ndim == 2 and value.shape[1] in (1, 2))


def is_sound(name: str, value: Any, rate_is_given: bool = False) -> bool:
    """Whether a feature is a WAV file, or numbers that are named like a sound or swing like one."""
    content = only_object(value)
    if isinstance(content, bytes):
        kind = file_type(content)
        return kind is not None and kind.name == "WAV"
    if not is_numeric(value) or not _is_mono_or_stereo(value):
        return False
    if rate_is_given or _SOUND_NAME.fullmatch(name):
        return len(value) >= _FEWEST_NAMED
    if value.dtype.kind != "f" or len(value) < _FEWEST_UNNAMED or is_image_name(name):
        return False
    if value.ndim == 2:  # as tf.audio.decode_wav gives it
        return True
    could_be_pixels = len(value) % 100 != 0 and image_of(value) is not None
    return bool(-1 <= value.min() < 0 and value.max() <= 1 and not could_be_pixels)


def sound_of(name: str, features: Features, sample_rate: int | None) -> Sound:
    """The sound in a feature for which `is_sound` holds."""
    value = features[name]
    if value.dtype == object:
        return Sound(value.item())
    stored = [v for n, v in features.items() if _RATE_NAME.fullmatch(n) and is_numeric(v)]
    rates = [int(rate.item()) for rate in stored if rate.size == 1 and rate.item() >= 1]
    rate = sample_rate or next(iter(rates), None)
    return Sound(_as_wav(value, rate or _USUAL_RATE), rate_is_assumed=rate is None)


def _as_wav(samples: np.ndarray, rate: int) -> bytes:
    values = np.nan_to_num(samples.astype(np.float32), posinf=0, neginf=0)
    full_scale = max(np.abs(values).max(), 1 if samples.dtype.kind == "f" else 2**15)
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setnchannels(samples.size // len(samples))
        file.setsampwidth(2)
        file.setframerate(rate)
        file.writeframes((values / full_scale * (2**15 - 1)).astype(np.int16).tobytes())
    return buffer.getvalue()
