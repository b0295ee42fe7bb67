"""From a source to its plan, and on to blocks of columns.

1. `locate` finds a source's `files` and their splits.
2. `formats` opens each file as a `Table`, whatever its format. A table gives *chunks*: some rows,
   as the format spells them.
3. `source_columns` gives each column one name and one of the readers in `columns`.
4. `scan` passes every chunk through those readers, which settle the `Plan`. The rows that were
   asked for go into a `row_store`, in *pieces*. Damage and warnings go into a `read_log`.
5. `checked_rows` reads them back in each epoch as *blocks*: rows in their final types.
"""
