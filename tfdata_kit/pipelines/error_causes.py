"""TensorFlow's error messages in plain words."""

import re

import tensorflow as tf

from ..errors import without_noise

EXISTING_FILES = "files = tf.io.gfile.glob(pattern)  # lists only files that exist"
# What TensorFlow says, what that means, and what to do.
_CAUSES = [
    (
        r"Cannot (batch|add) tensors? .*(different shapes|to the batch)",
        "The elements of one batch have different shapes.",
        "dataset = dataset.padded_batch(batch_size)  # or ragged_batch, or resize before batching",
    ),
    (
        r"No such file|NotFoundError.*file|File system scheme",
        "A file is missing.",
        EXISTING_FILES,
    ),
    (
        r"incorrect header check|inflate\(\) failed|unknown compression",
        "A file is not compressed in the way that compression_type says, or is damaged.",
        "tf.data.TFRecordDataset(files, compression_type=kit.inspect(files).compression)",
    ),
    (
        r"corrupted record at 0\b",
        "A file cannot be read from its first byte: it has another compression than "
        "compression_type says, or is not a TFRecord file.",
        "tf.data.TFRecordDataset(files, compression_type=kit.inspect(files).compression)",
    ),
    (
        r"(corrupted|truncated) record at",
        "A TFRecord file is damaged or cut short.",
        'kit.inspect(files).damage  # then write it again, or kit.load(files, on_damage="skip")',
    ),
    (
        r"is required but could not be found|Can't parse serialized|Could not parse example"
        r"|Data types don't match|Key: .*Number of|Feature list .* is required",
        "A record does not parse with the feature spec.",
        "kit.explain(files, spec)  # names each feature that does not fit",
    ),
    (
        r"Expect \d+ fields|Field \d+ (in record|is required)|[Qq]uoted? (field|inside)",
        "A line does not parse as CSV with these record_defaults; it may be a header.",
        "files.interleave(lambda name: tf.data.TextLineDataset(name).skip(1))  # for a header\n"
        "tf.io.decode_csv(lines, record_defaults)  # a default of the right type for each column",
    ),
    (
        r"could not correctly convert string",
        "Some text does not parse as a number; it may be a header.",
        "files.interleave(lambda name: tf.data.TextLineDataset(name).skip(1))  # for a header",
    ),
    (
        r"Unknown image file format|Invalid (PNG|JPEG)|jpeg::Uncompress|Input is empty",
        "An image cannot be decoded.",
        "dataset = dataset.map(decode).ignore_errors(log_warning=True)  # or remove the file",
    ),
    (
        r"Input to reshape|is not compatible with expected shape",
        "An element does not have the shape that the code assumes.",
        "tf.reshape(values, shape)  # the shape must hold exactly as many values as were stored",
    ),
    (
        r"`generator` yielded",
        "The generator yields something other than its output_signature.",
        "output_signature=tf.TensorSpec(shape, dtype)  # with None for each size that varies",
    ),
]


def cause(error: tf.errors.OpError) -> tuple[str, str]:
    """An error in plain words followed by TensorFlow's own, and the fix."""
    said = " ".join(without_noise(error.message.split("Traceback (most")[0]).split())[:400]
    for pattern, meaning, fix in _CAUSES:
        if re.search(pattern, said):
            return f"{meaning} TensorFlow says: {said}", fix
    fix = "next(iter(dataset_before_this_stage))  # call the stage's function on such an element"
    return f"TensorFlow says: {type(error).__name__}: {said}", fix
