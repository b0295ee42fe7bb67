from .canvas import Canvas


def build_then_run() -> Canvas:
    canvas = Canvas(190, "A graph is built with no values, and then a session runs it")
    for y, name, tone in (28, "1. Build", "idle"), (116, "2. Run", "focus"):
        canvas.text(24, y + 22, name, align="start", bold=True)
        placeholder = canvas.box(240, y, 150, 44, "placeholder x", tone, dashed=tone == "idle")
        doubled = canvas.box(440, y, 110, 44, "x * 2", code=True)
        canvas.arrow(placeholder.right, doubled.left)
    canvas.text(570, 50, "no values yet", align="start", tone="faint")
    fed = canvas.box(120, 120, 50, 36, "21", "data", code=True)
    fetched = canvas.box(630, 120, 50, 36, "42", "data", code=True)
    canvas.arrow(fed.right, placeholder.left)
    canvas.arrow(doubled.right, fetched.left)
    canvas.text(203, 124, "feed", tone="faint")
    canvas.text(588, 124, "fetch", tone="faint")
    return canvas


def one_shot() -> Canvas:
    canvas = Canvas(200, "Each run of one get_next operation takes another batch, until the end")
    code = "next_batch = iterator.get_next()"
    operation = canvas.box(200, 22, 320, 36, code, "focus", code=True)
    canvas.text(534, 40, "built once", align="start", tone="faint")
    results = ["batch 1", "batch 2", "batch 3", "OutOfRangeError", "OutOfRangeError"]
    for number, result in enumerate(results):
        tone = "data" if result.startswith("batch") else "bad"
        box = canvas.box(24 + 136 * number, 120, 128, 36, result, tone, size=13)
        canvas.arrow(operation.bottom, (360, 86), (box.top[0], 86), box.top)
        canvas.text(box.top[0], 174, f"run {number + 1}", tone="faint")
    return canvas


def initializable() -> Canvas:
    canvas = Canvas(170, "The initializer feeds file names into the one pipeline")
    placeholder = canvas.box(250, 62, 120, 44, "placeholder", "idle", dashed=True)
    for y, name, tone in (24, "training files", "data"), (108, "validation files", "other"):
        files = canvas.box(24, y, 130, 36, name, tone)
        canvas.arrow(files.right, placeholder.left, tone=tone, dashed=True)
    canvas.text(200, 140, "fed when you run the initializer", align="start", tone="faint")
    pipeline = canvas.box(410, 62, 120, 44, "the pipeline")
    iterator = canvas.box(570, 62, 126, 44, "the iterator", "focus")
    canvas.arrow(placeholder.right, pipeline.left)
    canvas.arrow(pipeline.right, iterator.left)
    return canvas
