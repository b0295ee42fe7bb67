"""Image files as a table, with the name of each one's folder as its label."""

import os
from collections.abc import Iterator

import polars as pl

from ..errors import KitError
from .files import File
from .options import Options
from .read_log import ReadLog
from .tables import Chunk, ImageFiles, Labels, Table


class ImageTable(Table):
    def __init__(self, files: list[File], options: Options) -> None:
        self._files = files
        self.name = str(os.path.commonpath([file.path.absolute().parent for file in files]))
        self.kinds = {"image": ImageFiles()}
        classes = {file.class_name for file in files if file.class_name}
        if classes and options.label is not False:
            self.kinds["label"] = Labels(are_names=True, classes=tuple(map(_as_text, classes)))

    def chunks(self, log: ReadLog) -> Iterator[Chunk]:
        files = self._files
        if "label" in self.kinds:
            files = [file for file in files if file.class_name]
            loose = [file.path for file in self._files if not file.class_name]
            if loose and log.rows_are_wanted:
                raise KitError(
                    f"{loose[0]} is in no class's folder. Move it into one, or elsewhere."
                )
        columns = {"image": pl.Series([os.fsencode(file.path) for file in files], dtype=pl.Binary)}
        if "label" in self.kinds:
            columns["label"] = pl.Series([_as_text(file.class_name or "") for file in files])
        yield Chunk(columns, lambda row, name, item: str(files[row].path.parent))


def _as_text(name: str) -> str:
    """A folder's name, which need not be UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace").strip()
