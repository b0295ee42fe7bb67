"""The image browser."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import ipywidgets as w
import numpy as np

from ..elements import Shape, items
from ..errors import KitError
from ..markup import table, tag
from ..pictures import CELL_HEIGHT, CELL_WIDTH, COLUMNS, Picture, sheet, thumbnail
from .reader import Reader
from .view import View, describe, guarded

PAGE_SIZE = 48
_ALL = object()
_MOST_COUNTED = 40


def _table(rows: Sequence[Sequence[object]]) -> str:
    return table(rows, "padding: 0 10px 0 0; line-height: 1.5; overflow-wrap: anywhere", False)


def _brief(value: Any) -> str:
    text = repr(value.tolist() if isinstance(value, np.ndarray) and value.size <= 100 else value)
    return text if len(text) <= 90 else text[:90] + "…"


class Browser(View):
    """A paged sheet of images over a `Reader`, with a filter, a detail view and label counts."""

    def __init__(self, reader: Reader, class_names: Mapping[Any, str], title: str) -> None:
        self.reader, self._names, self._title = reader, class_names, title
        self.page = 0
        self.shown: list[int] = []
        self._label: Any = _ALL
        self._problem = ""

        narrow, style = {"width": "90px"}, {"description_width": "initial"}
        self.previous = w.Button(description="Previous", layout=narrow)
        self.next = w.Button(description="Next", layout=narrow)
        self.more = w.Button(description="Count more", tooltip="Read on and count the labels")
        self.filter = w.Dropdown(description="Label", style=style, layout={"width": "190px"})
        self.index = w.IntText(description="Go to index", style=style, layout={"width": "170px"})
        self.image = w.Image(layout={"grid_area": "1 / 1", "margin": "0", "max_width": "none"})
        self.enlarged = w.Image(layout={"align_self": "flex-start", "flex": "none"})
        self.status, self.notice, self.counts = w.HTML(), w.HTML(), w.HTML()
        self.detail = w.HTML(layout={"width": "270px", "flex": "none", "margin": "0 12px"})

        act = partial(guarded, notice=self.notice)
        self.previous.on_click(act(lambda: self._turn_to(self.page - 1)))
        self.next.on_click(act(lambda: self._turn_to(self.page + (len(self.shown) == PAGE_SIZE))))
        self.more.on_click(act(self._count_more))
        self._on_filter, self._on_index = act(self._apply_filter), act(self._jump)
        self.filter.observe(self._on_filter, "value")
        self.index.observe(self._on_index, "value")

        act(lambda: self._turn_to(0))()
        controls = w.HBox([self.previous, self.next, self.filter, self.index, self.more])
        page = w.GridBox([self.image, self._click_targets()])
        below = w.HBox([self.enlarged, self.detail, self.counts])
        heading = [w.HTML(tag("b", title))] if title else []
        super().__init__(
            w.VBox([*heading, controls, self.status, self.notice, page, below]), self.picture
        )

    def _click_targets(self) -> w.GridBox:
        """Clear buttons laid over the sheet, since an Image widget reports no clicks."""
        layout = w.Layout(width=f"{CELL_WIDTH}px", height=f"{CELL_HEIGHT}px", margin="0")
        style = w.ButtonStyle(button_color="transparent")
        self.cells = [w.Button(layout=layout, style=style) for _ in range(PAGE_SIZE)]
        for place, cell in enumerate(self.cells):
            cell.on_click(guarded(partial(self._click, place), self.notice))
        columns = f"repeat({COLUMNS}, {CELL_WIDTH}px)"
        return w.GridBox(
            self.cells, layout={"grid_area": "1 / 1", "grid_template_columns": columns}
        )

    def _name(self, label: Any) -> str:
        return "" if label is None else str(self._names.get(label, label))

    def _matching(self) -> int:
        return len(self.reader.items) if self._label is _ALL else self.reader.counts[self._label]

    def _turn_to(self, page: int) -> None:
        try:
            self.reader.read_until(lambda: self._matching() >= (page + 1) * PAGE_SIZE)
        except Exception as error:
            self._problem = describe(error)
            raise
        finally:  # what was read before an error is still worth seeing
            self.page = max(0, min(page, (self._matching() - 1) // PAGE_SIZE))
            self._draw()

    def _draw(self) -> None:
        read = self.reader.items
        matches = [i for i, item in enumerate(read) if self._label in (_ALL, item.label)]
        self.shown = matches[self.page * PAGE_SIZE :][:PAGE_SIZE]
        captions = [self._name(read[i].label) for i in self.shown]
        span = f"indices {self.shown[0]} to {self.shown[-1]}" if self.shown else "no examples"
        text = f"Browser, page {self.page + 1}, {span}. Labels: {' '.join(captions)}"
        text = "\n".join(
            filter(None, [self._title or text.strip().removesuffix(" Labels:"), self._problem])
        )
        self.picture = Picture.of(sheet([read[i] for i in self.shown], captions), text)
        self.image.value = self.picture.png
        extent = f"all {len(read):,}" if self.reader.finished else f"the first {len(read):,}"
        self.status.value = (
            f"Page {self.page + 1}: {span}. Read {extent}. Click an image for detail."
        )
        self.previous.disabled = self.page == 0
        self.next.disabled = self.reader.finished and self.shown[-1:] == matches[-1:]
        self.more.disabled = self.reader.finished
        self._draw_counts(extent)
        if self.shown:
            self._select(self.shown[0])

    def _draw_counts(self, extent: str) -> None:
        counts = self.reader.counts
        labels = sorted({*counts, *self._names} - {None}, key=lambda x: (isinstance(x, str), x))
        self.filter.unobserve(self._on_filter, "value")
        self.filter.options = [("all", _ALL), *((self._name(x), x) for x in labels)]
        self.filter.value = self._label
        self.filter.observe(self._on_filter, "value")
        most = max(counts.values(), default=1)
        rows = [(self._name(x)[:24], counts[x], "▇" * round(10 * counts[x] / most)) for x in labels]
        if len(rows) > _MOST_COUNTED:
            rows[_MOST_COUNTED:] = [("…", len(rows) - _MOST_COUNTED, "more labels")]
        self.counts.value = f"<b>Labels in {extent}</b>{_table(rows)}" if rows else ""

    def _select(self, index: int) -> None:
        item = self.reader.items[index]
        self.index.unobserve(self._on_index, "value")
        self.index.value = index
        self.index.observe(self._on_index, "value")
        rows = [("label", self._name(item.label))] if item.label is not None else []
        self.enlarged.layout.display = "none" if item.pixels is None else None
        if (pixels := item.pixels) is not None:
            self.enlarged.value = Picture.of(thumbnail(pixels, 224), "").png
            span = f"{float(pixels.min()):g} to {float(pixels.max()):g}"
            rows += [("shape", str(pixels.shape)), ("dtype", str(pixels.dtype)), ("range", span)]
        rows += [(name, _brief(value)) for name, value in list(item.features.items())[:50]]
        self.detail.value = f"<b>Example {index}</b>{_table(rows)}"

    def _click(self, place: int) -> None:
        if place < len(self.shown):
            self._select(self.shown[place])

    def _apply_filter(self) -> None:
        self._label = self.filter.value
        self._turn_to(0)

    def _jump(self) -> None:
        index = self.index.value
        self.reader.read_until(lambda: len(self.reader.items) > index)
        if not 0 <= index < (read := len(self.reader.items)):
            self._draw()
            end = "the data ends" if self.reader.finished else "reading has paused"
            raise KitError(f"Index {index:,} was not reached: {end} after {read:,} examples.")
        self._label = _ALL
        try:
            self._turn_to(index // PAGE_SIZE)
        finally:
            self._select(index)

    def _count_more(self) -> None:
        goal = len(self.reader.items) + 10_000
        try:
            self.reader.read_until(lambda: len(self.reader.items) >= goal)
        finally:
            self._draw()


def browse(
    source: Any,
    *,
    class_names: Sequence[str] | Mapping[Any, str] | None = None,
    image: str | None = None,
    label: str | int | None = None,
    shape: Shape = None,
    title: str = "",
    **options: Any,
) -> Browser:
    """Page through the images of a dataset, or of any files that `kit.load` takes.

    The image and the label are found from names and shapes; `image` and `label` name them where
    that picks the wrong ones. `shape` is that of a flat image that is not square. A `title` heads
    the browser and replaces the list of labels in its text form. Other options go to `kit.load`.

    >>> import numpy as np, tensorflow as tf
    >>> pets = tf.data.Dataset.from_tensor_slices((np.zeros((3, 28, 28)), [1, 0, 1]))
    >>> kit.browse(pets, class_names=["cat", "dog"])
    Browser, page 1, indices 0 to 2. Labels: dog cat dog
    """
    batched = elements = None
    paths = source if isinstance(source, list) else [source]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        from ..datasets.load import load

        given: dict[str, Any] = {"label": label, "shape": shape}
        source = load(source, **options, **{k: v for k, v in given.items() if v is not None})
        label = label if label in source.element_spec else None
        batched = bool(options.get("batch_size"))
    elif options:
        raise KitError(f"{', '.join(options)}: these options apply to files, not to a dataset.")
    elif isinstance(source, tuple | Mapping) or hasattr(source, "shape"):
        source = [source]  # one batch
    elif hasattr(source, "element_spec"):
        from ..pipelines.copies import without_cache_files

        elements = without_cache_files(source)
    if class_names is None:
        class_names = getattr(source, "class_names", None) or []
    names = class_names if isinstance(class_names, Mapping) else dict(enumerate(class_names))
    name = None if label is None else str(label)
    split = partial(items, image=image, label=name, shape=shape, batched=batched)
    return Browser(Reader(source if elements is None else elements, split), names, title)
