"""Sounds: WAV bytes, or samples that are already decoded."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..file_types import file_type
from .images import is_sequence_name
from .values import Features, Value, is_numeric, only_object

_USUAL_RATE = 16_000
_SOUND_NAME = re.compile(r"(.*[/.])?(audio|wav|waveform|sound|speech)([/.]array)?", re.IGNORECASE)
_RATE_NAME = re.compile(r"(.*[/_.])?(sample_rate|sampling_rate|sr)", re.IGNORECASE)
_MOST_CHANNELS = 8  # of surround sound
_FEWEST_WITH_RATE = 100  # samples
_FEWEST_WITHOUT = 4000  # which is more than an embedding has


@dataclass(frozen=True, eq=False)
class Sound:
    """A WAV file's bytes."""

    wav: bytes
    rate_is_assumed: bool = False

    def samples(self) -> tuple[np.ndarray, int]:
        """Samples from -1 to 1 as [time, channels], and their number a second."""
        import soundfile  # here, because few datasets need it

        try:
            return soundfile.read(io.BytesIO(self.wav), dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise ValueError(error.error_string) from None


def is_sound(name: str, value: Value, rate: int | None = None) -> bool:
    """Whether a feature is a WAV file, or samples: numbers with a rate, or very many so named."""
    content = only_object(value)
    if isinstance(content, Path):
        return content.suffix.lower() == ".wav"
    if isinstance(content, bytes):
        kind = file_type(content)
        return kind is not None and kind.name == "WAV"
    if not is_numeric(value) or value.ndim not in (1, 2):
        return False
    most_channels = _MOST_CHANNELS if rate and _SOUND_NAME.fullmatch(name) else 2
    if value.ndim == 2 and not 1 <= value.shape[1] <= most_channels:
        return False
    if rate:
        return len(value) >= _FEWEST_WITH_RATE and not is_sequence_name(name)
    return len(value) >= _FEWEST_WITHOUT and bool(_SOUND_NAME.fullmatch(name))


def find_sound(features: Features, sample_rate: int | None) -> tuple[str | None, Sound | None]:
    """The feature that is a sound. Of several it is the longest, since others may describe it."""
    rate = sample_rate or _stated_rate(features)
    names = [name for name, value in features.items() if is_sound(name, value, rate)]
    if not names:
        return None, None
    name = max(names, key=lambda name: (features[name].dtype == object, features[name].size))
    if content := only_object(features[name]):
        return name, Sound(content if isinstance(content, bytes) else content.read_bytes())
    return name, Sound(_as_wav(features[name], rate or _USUAL_RATE), rate_is_assumed=rate is None)


def _stated_rate(features: Features) -> int | None:
    for name, value in features.items():
        is_one_number = is_numeric(value) and value.size == 1
        if is_one_number and _RATE_NAME.fullmatch(name) and value.item() >= 1:
            return int(value.item())
    return None


def _as_wav(samples: np.ndarray, rate: int) -> bytes:
    import soundfile

    values = np.nan_to_num(samples.astype(np.float32), posinf=0, neginf=0)
    full_scale = max(np.abs(values).max(), 1 if samples.dtype.kind == "f" else 2**15)
    buffer = io.BytesIO()
    soundfile.write(buffer, values / full_scale, rate, "PCM_16", format="WAV")
    return buffer.getvalue()
