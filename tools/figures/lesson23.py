from .canvas import Canvas


def bridge() -> Canvas:
    canvas = Canvas(140, "NumPy arrays carry batches from tf.data to JAX")
    pipeline = canvas.box(24, 48, 180, 52, "read, shuffle,\nbatch, prefetch")
    arrays = canvas.box(260, 48, 200, 52, "as_numpy_iterator()", "focus", code=True)
    step = canvas.box(516, 48, 180, 52, "the compiled\ntraining step", "other")
    canvas.arrow(pipeline.right, arrays.left)
    canvas.arrow(arrays.right, step.left)
    for box, library, note in [
        (pipeline, "tf.data", "on the processor"),
        (arrays, "NumPy", "one batch at a time"),
        (step, "JAX", "on the accelerator, if any"),
    ]:
        canvas.text(box.top[0], 28, library, bold=True)
        canvas.text(box.top[0], 118, note, tone="faint")
    return canvas


def last_batch() -> Canvas:
    canvas = Canvas(215, "A short last batch can be kept, dropped or padded")
    for y, name, price in [
        (22, "keep", "a second shape"),
        (72, "drop", "two are lost"),
        (122, "pad", "one shape, none lost"),
    ]:
        canvas.text(24, y + 15, name, align="start", bold=True)
        canvas.cells(80, y, "abcd", width=30, height=30)
        canvas.cells(234, y, "efgh", width=30, height=30)
        canvas.text(544, y + 15, price, align="start")
    canvas.cells(388, 22, "ij", width=30, height=30)
    canvas.cells(388, 72, "ij", "bad", width=30, height=30)
    canvas.cells(388, 122, "ij00", ["data", "data", "idle", "idle"], width=30, height=30)
    canvas.text(24, 177, "mask", align="start", tone="faint")
    for x, mask in (80, "TTTT"), (234, "TTTT"), (388, "TTFF"):
        tones = ["good" if real == "T" else "idle" for real in mask]
        canvas.cells(x, 162, mask, tones, width=30, height=30)
    return canvas


def stream_and_index() -> Canvas:
    canvas = Canvas(232, "tf.data shuffles a stream in a buffer, and Grain shuffles indices")
    canvas.text(24, 26, "tf.data reads in order", align="start", bold=True)
    stream = canvas.cells(24, 46, "fed")
    buffer = canvas.box(200, 40, 120, 44, tone="focus")
    canvas.cells(208, 46, "cba")
    canvas.text(260, 100, "a buffer", tone="faint")
    canvas.arrow(stream[-1].right, buffer.left)
    canvas.arrow(buffer.right, (380, 62))
    canvas.text(392, 62, "the first one out is a, b or c", align="start")

    canvas.text(24, 134, "Grain asks by index", align="start", bold=True)
    order = [4, 0, 5, 2, 1, 3]
    indices = canvas.cells(24, 154, order, "focus")
    canvas.text(130, 204, "shuffled indices", tone="faint")
    source = canvas.box(290, 148, 140, 44, "source[index]", code=True)
    canvas.text(360, 210, "a b c d e f", code=True, tone="faint")
    fetched = canvas.cells(484, 154, ["abcdef"[index] for index in order])
    canvas.arrow(indices[-1].right, source.left)
    canvas.arrow(source.right, fetched[0].left)
    canvas.text(590, 204, "any one can be first")
    return canvas
