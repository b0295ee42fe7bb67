"""A source's records for someone who will look at a few: no image is decoded, or even opened."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..sources.splits import Split
from .feed_shards import from_shards
from .request import Request

_AT_ONCE = 48  # URLs are fetched as their records are reached


@dataclass(frozen=True)
class Preview:
    """Gives dicts as `load` does, with image files as `ImageFile` and encoded images as bytes."""

    records: int
    class_names: list[str] | None
    _iterate: Callable[[], Iterator[dict[str, Any]]]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return self._iterate()


def preview(
    source: Any, *, split: Split = None, like: Any = None, on_damage: str = "error", **options: Any
) -> Preview:
    request = Request.of(source, like, on_damage, options)
    files = request.select(split)
    format = request.format(files)
    if format != "TFRecord":
        [rows] = request.rows([files], format, open_images=False)
        request.log.emit_warnings()
        step = _AT_ONCE if rows.photo_columns else None
        return Preview(rows.records, rows.plan.class_names, lambda: rows.one_by_one(step))
    [shards] = request.shards([files], verify=bool(request.manifest))
    request.log.emit_warnings()
    parser = shards.schema.parser
    decodings = {name: one for name, one in parser.decodings.items() if one.method != "image"}
    schema = replace(shards.schema, parser=replace(parser, decodings=decodings))
    dataset = from_shards(replace(shards, schema=schema))
    return Preview(shards.records, shards.class_names, lambda: iter(dataset))
