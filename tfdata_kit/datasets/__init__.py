"""Any source as a `tf.data.Dataset`, or as sharded TFRecords with a manifest.

`load`, `convert`, `head` and `preview` each make a `request`, which opens a source as one of two
things. TFRecords become `Shards`, with a `Schema` from their `manifest` or from `infer_schema`.
Every other format becomes `Rows`.

|          | as a dataset  | as the records that `convert` writes |
|----------|---------------|--------------------------------------|
| `Rows`   | `feed_rows`   | `encode`                             |
| `Shards` | `feed_shards` | `copy_records`                       |
"""
