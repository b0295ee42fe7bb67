"""The plan: one description of what a source holds, which is the same for all its splits."""

from dataclasses import dataclass, replace
from typing import Any

from ..errors import KitError, suggest
from ..names import label_names
from .options import Options
from .read_log import ReadLog


@dataclass(frozen=True)
class Column:
    """One row's type and shape: `()` is a value, `(None,)` a list and `(H, W, C)` an image."""

    name: str
    dtype: str
    shape: tuple[int | None, ...] = ()

    @property
    def is_list(self) -> bool:
        return self.shape == (None,)

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 3

    @property
    def type(self) -> str:
        """Such as `uint8 [28, 28, 1]`."""
        return f"{self.dtype} {list(self.shape) or ''}".strip()


@dataclass(frozen=True)
class Plan:
    """The columns and classes of a source, and the options that gave its columns their meaning.

    In `options`, columns go by name. Those about one file's spelling, such as `delimiter`, are
    left out, so that `like=` can apply the rest to a file that was saved another way.
    """

    columns: list[Column]
    class_names: list[str] | None = None
    options: Options = Options()

    def column(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name == name), None)

    def names_among(self, own: list[str], where: str, log: ReadLog) -> list[str]:
        """This plan's columns, for a source that has `own`. Only the label may be missing."""
        wanted = [column.name for column in self.columns]
        extra = [name for name in own if name not in wanted]
        labels = [*label_names(wanted)[:1], self.options.label]
        for name in wanted:
            if name not in own and name not in labels:
                raise KitError(
                    f"{where} has no column {name!r}, which like= has. "
                    f"{suggest(name, extra or own)} If it is the label, name it with label= in "
                    "the first call."
                )
        log.left_out(list(map(repr, extra)), "column", "that like= does not have")
        return [name for name in wanted if name in own]

    def fill_in_options(self, given: Options) -> Options:
        """`given`, with what it leaves open about images and labels taken from this plan."""
        image = self.column("image")
        shape: Any = self.options.shape
        if not shape and image and image.is_image and None not in image.shape:
            shape = image.shape
        return replace(
            given,
            label=self.options.label if given.label is None else given.label,
            images=given.images or self.options.images,
            shape=given.shape or shape,
        )
