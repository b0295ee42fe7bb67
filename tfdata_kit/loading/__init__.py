"""From any source to batches, or to sharded TFRecords. Every source is a table.

| Step     | Takes                   | Gives                                               |
|----------|-------------------------|-----------------------------------------------------|
| `find`   | what the user named     | its parts, each with a format and a split           |
| `read`   | a part, by its `format` | *chunks*: some rows, each of which knows its place  |
| `census` | each chunk as stored    | every record's name, label and content              |
| `settle` | the chunks' `evidence`  | the plan: columns, types and classes, of all splits |
| `cast`   | chunks and the plan     | typed columns, which go into a `store`              |
| `feed`   | the store               | a dataset                                           |

`load`, `convert`, `head` and `preview` all call `read`, so they cannot disagree. TFRecords are
typed already, and may be too large to copy: `read_shards` opens them as `Shards`, in place.

What a name means is in `exclusion`, what a class is in `classes`, and what decides a record's split
in `content` and `deal`.
"""
