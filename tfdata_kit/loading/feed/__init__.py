"""The last step: typed rows, or TFRecord files, as a `tf.data.Dataset`."""
