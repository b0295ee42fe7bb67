from .canvas import Box, Canvas


def four_styles() -> Canvas:
    canvas = Canvas(345, "The four iterator styles of TensorFlow 1, side by side")
    styles = {
        90: ("One-shot", "cannot switch"),
        270: ("Initializable", "a switch restarts"),
        450: ("Reinitializable", "a switch restarts"),
        630: ("Feedable", "a switch resumes"),
    }
    for x, (name, on_switch) in styles.items():
        canvas.text(x, 26, name, bold=True)
        canvas.text(x, 322, on_switch, tone="faint")
    for x in 180, 360, 540:
        canvas.line((x, 14), (x, 332), tone="idle")

    def node(x: float, row: int, name: str, tone: str, width: float = 110) -> Box:
        return canvas.box(x - width / 2, 48 + 72 * row, width, 34, name, tone, size=13)

    def chain(*boxes: Box, dashed: bool = False) -> None:
        for upper, lower in zip(boxes, boxes[1:], strict=False):
            canvas.arrow(upper.bottom, lower.top, dashed=dashed)

    ends = {x: node(x, 3, "get_next()", "step") for x in styles}
    chain(node(90, 0, "pipeline", "data"), node(90, 2, "iterator", "focus"), ends[90])
    placeholder, pipeline = node(270, 0, "placeholder", "idle"), node(270, 1, "pipeline", "data")
    chain(placeholder, pipeline, node(270, 2, "iterator", "focus"), ends[270])

    shared, handle = node(450, 2, "iterator", "focus"), node(630, 2, "handle", "idle")
    chain(shared, ends[450])
    chain(handle, ends[630])
    for offset, name, tone in (-40, "train", "data"), (40, "val", "other"):
        chain(node(450 + offset, 0, name, tone, 72), shared, dashed=True)
        own = node(630 + offset, 1, "iterator", "focus", 72)
        chain(node(630 + offset, 0, name, tone, 72), own)
        chain(own, handle, dashed=True)
    return canvas


def restart_or_resume() -> Canvas:
    canvas = Canvas(165, "After a switch, one style restarts and the other resumes")
    tones = ["data", "data", "other", "data", "other"]
    rows = {"Reinitializable": ["1st train", "1st val"], "Feedable": ["3rd train", "2nd val"]}
    for number, (name, last_two) in enumerate(rows.items()):
        y = 52 + 54 * number
        canvas.text(24, y + 16, name, align="start", bold=True)
        batches = ["1st train", "2nd train", "1st val", *last_two]
        canvas.cells(166, y, batches, tones, width=98, gap=10)
    canvas.line((485, 18), (485, 148), tone="focus", dashed=True)
    canvas.text(320, 28, "the same three batches", tone="faint")
    canvas.text(594, 28, "after switching back", tone="focus")
    return canvas
