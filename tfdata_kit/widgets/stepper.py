"""Step through a trace, one element at a time."""

import html

import ipywidgets as w

from ..pipelines.copies import Dataset
from ..pipelines.trace.drawing import Drawing
from ..pipelines.trace.follow import follow
from ..pipelines.trace.results import Element, StageRow, Trace
from .view import Script, View, with_notice

_CELL_HEIGHT = 50  # of an element with its name, in pixels
# Scrolls no further from the top left than it must. The page stays still, and so do the buttons.
_SCROLL = """
const box = this.closest('.kit-stepper').querySelector('.kit-trace');
box.querySelector('img').decode().then(() => box.scrollTo(
  Math.min({left}, {right} - box.clientWidth), {bottom} - box.clientHeight
))
"""
_ROOM = 30  # pixels that are kept in view around the element


class Stepper(View):
    """A trace with controls. `.stages` and `.notes` hold what the picture shows."""

    def __init__(self, traced: Trace) -> None:
        self.stages, self.notes = traced.stages, traced.notes
        drawing = Drawing(traced)
        picture = drawing.picture(repr(traced))
        moves = [(row, element) for row in traced.stages for element in row.elements]
        moves.sort(key=lambda move: move[1].time)
        whole = len(moves)  # the slider's last stop is the whole picture
        self.step = w.IntSlider(whole, 0, whole, readout=False, layout={"width": "360px"})
        self.image = w.HTML(picture.as_html(), layout={"overflow": "auto"})
        self.image.add_class("kit-trace")
        self.caption, notice, script = w.HTML(), w.HTML(), Script()

        def redraw() -> None:
            self.image.layout.max_height = None if self.step.value == whole else "60vh"
            if self.step.value == whole:
                self.image.value, self.caption.value = picture.as_html(), ""
                return
            row, element = moves[self.step.value]
            self.image.value = drawing.picture(_narrate(row, element), element.time).as_html()
            self.caption.value = html.escape(_narrate(row, element))
            frame = drawing.frames[element.time]
            right, bottom = frame.left + frame.width + _ROOM, frame.top + _CELL_HEIGHT + _ROOM
            script.run(_SCROLL.format(left=frame.left - _ROOM, right=right, bottom=bottom))

        def button(title: str, by: int) -> w.Button:
            def move(_: w.Button) -> None:
                self.step.value = (self.step.value + by) % (whole + 1)  # round past either end

            control = w.Button(description=title, layout={"width": "70px"})
            control.on_click(move)
            return control

        self.step.observe(with_notice(redraw, notice), "value")
        self.back, self.forward = button("Back", -1), button("Step", 1)
        controls = [self.back, self.forward, self.step, self.caption]
        parts = [w.HBox(controls, layout={"flex_flow": "wrap"}), notice, self.image, script.widget]
        self.widget = w.VBox(parts).add_class("kit-stepper")
        self.picture = picture


def _narrate(row: StageRow, element: Element) -> str:
    what = f"a batch of {element.size}" if element.batched else element.records[0].id
    if row.stays:
        return f"{row.name} draws {what} from the {len(row.buffer(element.time)):,} that it holds"
    return f"{row.name} yields {what}"


def trace(dataset: Dataset, *, records: int = 24, epochs: int = 2, seconds: float = 10) -> Stepper:
    """Draw a dataset's stages, and its first elements passing through them.

    Reads a private copy until about `records` examples can be shown, going round a short dataset
    up to `epochs` times, and gives up after `seconds`. In the text, `#3` is the example that the
    source gave at position 3, brackets enclose a batch and a bar begins an epoch.

    >>> import tensorflow as tf
    >>> traced = kit.trace(tf.data.Dataset.from_tensor_slices(["a", "b", "c"]).batch(2))
    >>> traced
    1. from_tensor_slices(3 rows)  ->  string
       #0=a #1=b #2=c | #0=a #1=b #2=c
    2. batch(2)  ->  string[?]
       [#0=a #1=b] [#2=c] | [#0=a #1=b] [#2=c]
    >>> [record.id for record in traced.stages[-1].elements[0].records]
    ['#0', '#1']
    """
    return Stepper(follow(dataset, records, epochs, seconds))
