"""TensorFlow's error messages in plain words."""

import re
from dataclasses import dataclass

import tensorflow as tf

from ..errors import without_noise

# A name for the kind of error, what TensorFlow says, and what that means.
_CAUSES = [
    (
        "shapes",
        r"Cannot (batch|add) tensors? .*(different shapes|to the batch)",
        "The elements of one batch have different shapes.",
    ),
    ("missing file", r"No such file|NotFoundError.*file|File system scheme", "A file is missing."),
    (
        "compression",
        r"incorrect header check|inflate\(\) failed|unknown compression",
        "A file is not compressed in the way that compression_type says, or is damaged.",
    ),
    (
        "compression",
        r"corrupted record at 0\b",
        "A file cannot be read from its first byte: it has another compression than "
        "compression_type says, or is not a TFRecord file.",
    ),
    ("damage", r"(corrupted|truncated) record at", "A TFRecord file is damaged or cut short."),
    (
        "feature spec",
        r"is required but could not be found|Can't parse serialized|Could not parse example"
        r"|Data types don't match|Key: .*Number of|Feature list .* is required",
        "A record does not parse with the feature spec.",
    ),
    (
        "text",
        r"Expect \d+ fields|Field \d+ (in record|is required)|[Qq]uoted? (field|inside)",
        "A line does not parse as CSV with these record_defaults.",
    ),
    ("text", r"could not correctly convert string", "Some text does not parse as a number."),
    (
        "image",
        r"Unknown image file format|Invalid (PNG|JPEG)|jpeg::Uncompress|Input is empty"
        r"|Trying to decode BMP|Number of channels (inherent|requested)|Got \d+ frames",
        "An image cannot be decoded.",
    ),
    (
        "reshape",
        r"Input to reshape|is not compatible with expected shape",
        "An element does not have the shape that the code assumes.",
    ),
    (
        "generator",
        r"`generator` yielded",
        "The generator yields something other than its output_signature.",
    ),
]


@dataclass(frozen=True)
class Cause:
    """An error's kind, its meaning if that is known, and TensorFlow's own words."""

    kind: str
    meaning: str
    said: str

    def __str__(self) -> str:
        return f"{self.meaning} TensorFlow says: {self.said}".lstrip()


def cause(error: tf.errors.OpError) -> Cause:
    said = " ".join(without_noise(error.message.split("Traceback (most")[0]).split())[:400]
    said = said.replace("\ufeff", "\\ufeff")  # a byte order mark would not show
    for kind, pattern, meaning in _CAUSES:
        if re.search(pattern, said):
            return Cause(kind, meaning, said)
    return Cause(type(error).__name__, "", f"{type(error).__name__}: {said}")
