"""The diagram of docs/architecture.md."""

from .canvas import Canvas


def architecture() -> Canvas:
    canvas = Canvas(440, "The package's folders, and the way from a file to a batch")
    canvas.text(24, 28, "What people call", align="start", bold=True)
    callers = [
        "cli/\nthe command",
        "classroom/\nhandout, grade",
        "runs/\npapermill jobs",
        "widgets/\nbrowse, trace",
    ]
    for number, text in enumerate(callers):
        box = canvas.box(24 + 172 * number, 44, 156, 52, text)
        canvas.arrow(box.bottom, (box.bottom[0], 128), dashed=True)

    canvas.box(12, 128, 696, 196, tone="idle")
    canvas.text(24, 148, "From a file to a batch", align="start", bold=True)
    tables = canvas.box(24, 170, 110, 56, "tables and\nfolders", "data")
    records = canvas.box(24, 254, 110, 56, "TFRecords", "data")
    plan = canvas.box(160, 170, 160, 56, "loading/find/\nchunks of rows", "focus")
    survey = canvas.box(160, 254, 160, 56, "records/\na survey and a spec", "focus")
    load = canvas.box(346, 170, 110, 140, "loading/\none plan for\nevery split", "focus")
    batches = canvas.box(482, 170, 214, 56, "a tf.data.Dataset\nof batches", "data")
    tools = canvas.box(482, 254, 214, 56, "diagnose/, pipelines/\nfind mistakes, time, trace")
    for file, reader in (tables, plan), (records, survey):
        canvas.arrow(file.right, reader.left)
        canvas.arrow(reader.right, (load.x, reader.right[1]))
    canvas.arrow((load.right[0], batches.left[1]), batches.left)
    canvas.arrow(batches.bottom, tools.top)

    canvas.text(24, 386, "What shows an element", align="start", bold=True)
    elements = canvas.box(254, 360, 212, 52, "elements/\nfinds image, label, boxes")
    pictures = canvas.box(496, 360, 200, 52, "pictures/\ndraws them")
    canvas.arrow((elements.top[0], 324), elements.top, dashed=True)
    canvas.arrow(elements.right, pictures.left)
    return canvas
