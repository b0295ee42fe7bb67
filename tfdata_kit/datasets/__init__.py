"""Any source as a `tf.data.Dataset`, or as sharded TFRecords with a manifest."""
