"""Write any source as sharded TFRecords with a manifest."""
