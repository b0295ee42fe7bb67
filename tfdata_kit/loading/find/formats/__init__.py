"""The formats of files, and the layouts of folders. Each is one module.

A format has `read(part, context)`, which gives chunks. A layout has `find(listing, options)`, which
gives the folder's records, or None if the folder is not its own.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .... import paths
from ....errors import KitError
from ....file_types import HEAD_BYTES, file_type
from ....records import framing
from ...chunks import Chunk, Context, Part
from ..layouts import class_folders, coco, masks, reader, voc, yolo
from . import csv, idx, json_lines, memory, npz, parquet
from .streams import GZIP_ERRORS, open_bytes

# The most exacting comes first, since any folder of images would pass for the last.
LAYOUTS = [coco.find, voc.find, yolo.find, masks.find, class_folders.find]


class Format(NamedTuple):
    description: str  # for messages
    read: Callable[[Part, Context], Iterable[Chunk]]
    options: tuple[str, ...] = ()  # those of `OWN_OPTIONS` that apply


def _refuse(part: Part, context: Context) -> Iterable[Chunk]:
    raise part.content


_FOR_IMAGES = ("images", "fetch_seconds", "fetch_bytes")  # that a table names
_FOR_TABLES = ("types", "lists", "defaults", "decimal", "columns", *_FOR_IMAGES)
OWN_OPTIONS = (*_FOR_TABLES, "encoding", "delimiter", "header")
FORMATS = {
    "text": Format("delimited text", csv.read, OWN_OPTIONS),
    "JSON lines": Format("JSON lines", json_lines.read, (*_FOR_TABLES, "encoding")),
    "Parquet": Format("Parquet files", parquet.read, _FOR_TABLES),
    "memory": Format("data in memory", memory.read, _FOR_TABLES),
    "IDX": Format("IDX files", idx.read),
    "NPZ": Format("NPZ files", npz.read),
    "folder": Format("a folder of images, sounds or texts", reader.read, ("encoding",)),
    "TFRecord": Format("TFRecord files", _refuse),  # which are opened as shards instead
    "unreadable": Format("", _refuse, OWN_OPTIONS),  # with the refusal as its content
}
_BY_FILE_TYPE = {"JSON lines": "JSON lines", "Parquet": "Parquet", "IDX": "IDX", "ZIP": "NPZ"}
_ADVICE = {
    "NPY": "Pass numpy.load(file) in a dict, or save it with numpy.savez(file, x=..., y=...).",
    "JSON": "The kit reads JSON with one object on each line. Or pass pandas.read_json(file).",
    "XLS": "Save it as CSV, or pass pandas.read_excel(file).",
    "Feather": "Pass polars.read_ipc(file).",
    "Arrow": "Hugging Face's save_to_disk writes those. Save each as Parquet and load that: "
    "datasets.Dataset.from_file(file).to_parquet('train-0.parquet'). Or, for a plain table, pass "
    "polars.read_ipc_stream(file).",
}
_NAME_THE_FOLDER = "Name the folder that holds both the annotations and their images."
_KNOWN = "The kit reads CSV, text, JSON lines, Parquet, IDX, NPZ, TFRecord, image and sound files."


def format_of(path: Path, encoding: str | None) -> str:
    """A key of `FORMATS`, told from the bytes."""
    if message := paths.not_data(path):
        raise KitError(message)
    head = b""
    with suppress(*GZIP_ERRORS), open_bytes(path) as file:
        head = file.read1(HEAD_BYTES)
    is_binary = b"\0" in head
    could_be_zlib = head.startswith(b"x")
    if (is_binary or could_be_zlib or not head) and framing.sniff(path) is not None:
        return "TFRecord"
    if encoding:
        head = head.decode(encoding, errors="ignore").encode()
    _refuse_annotations(path, head)
    kind = file_type(head)
    if kind and kind.name in _BY_FILE_TYPE:
        return _BY_FILE_TYPE[kind.name]
    if kind:
        raise KitError(f"{path} is {kind.description}. {_ADVICE.get(kind.name, _KNOWN)}")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise KitError(f"{path} is UTF-16 text, not UTF-8. Pass encoding='utf-16'.")
    if head and b"\0" not in head:  # asked again, since `encoding` may have changed `head`
        return "JSON lines" if {".jsonl", ".ndjson"} & set(path.suffixes) else "text"
    what = "binary data" if head else "gzip data that is empty or broken"
    raise KitError(f"{path} is {what}. {_KNOWN} For text that is not UTF-8, pass encoding=.")


def _refuse_annotations(path: Path, head: bytes) -> None:
    """Such a file would pass for a table, but means something only together with its images."""
    ending = path.suffix.lower()
    if ending == ".json" and _holds_one_object(path):
        if coco.read_file(path):
            raise KitError(f"{path} is a COCO annotation file. {_NAME_THE_FOLDER}")
        if class_folders.is_labelme(head):
            raise KitError(f"{path} is one of {class_folders.LABELME}.")
    if ending in (".yaml", ".yml") and re.search(rb"(?m)^(names|nc) *:", path.read_bytes()):
        raise KitError(f"{path} describes a YOLO data set. {_NAME_THE_FOLDER}")
    if ending == ".xml" and voc.is_annotation(head):
        raise KitError(f"{path} is a Pascal VOC annotation. {_NAME_THE_FOLDER}")


def _holds_one_object(path: Path) -> bool:
    """As JSON lines do not, in which the second line begins another."""
    with open(path, "rb") as file:
        return b"{" in file.readline() and file.read(1) != b"{"
