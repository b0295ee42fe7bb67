"""The format of a source's files, and those files opened as tables."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from .. import paths
from ..errors import KitError
from ..file_types import HEAD_BYTES, file_type
from ..records import framing
from . import idx, npz, splits
from .csv.open import open_csv
from .files import File, SourceFiles
from .frames import FrameTable, ParquetTable
from .image_files import is_image_file
from .image_folders import ImageTable
from .json_lines import JsonTable
from .options import Options
from .plan import Plan
from .read_log import ReadLog
from .streams import GZIP_ERRORS, open_bytes
from .tables import Table


class Format(NamedTuple):
    description: str  # for messages
    options: list[str]  # those that apply


_FOR_ALL = ["label", "shape"]
_FOR_URLS = ["fetch_seconds", "fetch_bytes"]
_FOR_TABLES = [*_FOR_ALL, *_FOR_URLS, "types", "lists", "defaults", "decimal", "columns", "images"]
FORMATS = {
    "text": Format("delimited text", [*_FOR_TABLES, "encoding", "delimiter", "header"]),
    "JSON lines": Format("JSON lines", [*_FOR_TABLES, "encoding"]),
    "Parquet": Format("Parquet files", _FOR_TABLES),
    "memory": Format("a DataFrame or a mapping", _FOR_TABLES),
    "images": Format("image files", _FOR_ALL),
    "IDX": Format("IDX files", _FOR_ALL),
    "NPZ": Format("NPZ files", _FOR_ALL),
    "TFRecord": Format("TFRecord files", _FOR_ALL),
}
_BY_FILE_TYPE = {"JSON lines": "JSON lines", "Parquet": "Parquet", "IDX": "IDX", "ZIP": "NPZ"}
_ADVICE = {
    "NPY": "Pass numpy.load(file) in a dict, or save it with numpy.savez(file, x=..., y=...).",
    "JSON": "The kit reads JSON with one object on each line. Or pass pandas.read_json(file).",
    "XLS": "Save it as CSV, or pass pandas.read_excel(file).",
}
_KNOWN = "The kit reads CSV, JSON lines, Parquet, IDX, NPZ, TFRecord and image files."


def format_of(path: Path, options: Options) -> str:
    """A key of `FORMATS`, told from the bytes."""
    if is_image_file(path):
        return "images"
    if message := paths.not_data(path):
        raise KitError(message)
    head = b""
    with suppress(*GZIP_ERRORS), open_bytes(path) as file:
        head = file.read1(HEAD_BYTES)
    is_binary = b"\0" in head
    could_be_zlib = head.startswith(b"x")
    if (is_binary or could_be_zlib or not head) and framing.sniff(path) is not None:
        return "TFRecord"
    if options.encoding:
        head = head.decode(options.encoding, errors="ignore").encode()
    found = file_type(head)
    if found and found.name in _BY_FILE_TYPE:
        return _BY_FILE_TYPE[found.name]
    if found:
        raise KitError(f"{path} is {found.description}. {_ADVICE.get(found.name, _KNOWN)}")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise KitError(f"{path} is UTF-16 text, not UTF-8. Pass encoding='utf-16'.")
    if head and b"\0" not in head:  # asked again, since `encoding` may have changed `head`
        return "text"
    what = "binary data" if head else "gzip data that is empty or broken"
    raise KitError(f"{path} is {what}. {_KNOWN} For text that is not UTF-8, pass encoding=.")


def format_of_all(files: list[File], options: Options) -> str:
    """The one format of these files. Among TFRecords, an unreadable file is a damaged shard."""
    formats: dict[str, Path] = {}
    refusals = []
    for file in files:
        try:
            formats.setdefault(format_of(file.path, options), file.path)
        except KitError as error:
            refusals.append(error)
    if refusals and list(formats) != ["TFRecord"]:
        raise refusals[0]
    if len(formats) > 1:
        found = " and ".join(f"{path} ({name})" for name, path in formats.items())
        raise KitError(f"The source mixes formats: {found}. Name the files of one, as in *.csv.")
    return next(iter(formats))


def files_in_format(files: list[File], format: str, options: Options) -> Iterator[File]:
    """Those that have `format`. For splits that were not asked for, whose faults stop nothing."""
    for file in files:
        with suppress(KitError):
            if format_of(file.path, options) == format:
                yield file


def with_array_groups(source: SourceFiles) -> SourceFiles:
    """An NPZ file may hold several splits, so each group of its arrays counts as a file."""
    files = []
    for file in source.files:
        groups = [""] if is_image_file(file.path) else npz.group_names(file.path)
        usual = splits.usual_names(groups)
        for group in groups:
            split = usual[group] if len(groups) > 1 else file.split or usual[group]
            files.append(replace(file, arrays=group, split=split))
    listed = source.splits_are_listed and len(files) == len(source.files)
    return replace(source, files=files, splits_are_listed=listed)


def open_tables(
    source: SourceFiles,
    wanted: list[File],
    format: str,
    options: Options,
    like: Plan | None,
    log: ReadLog,
) -> dict[File, Table]:
    """The tables that the plan must fit, by the first file of each, with training's first."""
    if format == "memory":
        return {wanted[0]: FrameTable(source.name, source.data, options)}
    asked = set(wanted)
    files = source.files_to_plan(wanted)
    others = [file for file in files if file not in asked]
    usable = asked | set(files_in_format(others, format, options))
    files = [file for file in files if file in usable]
    if format == "images":
        by_split: dict[str, list[File]] = {}
        for file in files:
            by_split.setdefault(file.split, []).append(file)
        return {own[0]: ImageTable(own, options) for own in by_split.values()}

    tables: dict[File, Table] = {}
    for file in files:
        first = next(iter(tables.values()), None)
        log.rows_are_wanted = file in asked
        try:
            if format == "text":
                tables[file] = open_csv(file.path, options, first, like)
            elif format == "JSON lines":
                tables[file] = JsonTable(file.path, options)
            elif format == "Parquet":
                tables[file] = ParquetTable(file.path, options)
            elif format == "NPZ":
                tables[file] = npz.open_npz(file.path, file.arrays, options, log)
            else:
                neighbours = [other.path for other in files if other.split == file.split]
                if table := idx.open_idx(file.path, neighbours, options):
                    tables[file] = table
        except KitError:
            if file in asked:  # another split's faults are told when it is asked for
                raise
    log.rows_are_wanted = True
    return tables
