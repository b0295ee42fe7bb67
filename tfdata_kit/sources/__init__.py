"""From a source to its plan, and on to blocks of columns.

`files` finds a source's files and their splits. `formats` opens each as a `Table`, whatever its
format. `scan` passes every row through the readers in `columns`, which settle the `Plan`, and keeps
the rows that were asked for in a `row_store`. They come out of it as `blocks`.
"""
