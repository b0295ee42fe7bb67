from .canvas import Canvas


def generators() -> Canvas:
    canvas = Canvas(200, "Each epoch needs a generator of its own")
    canvas.text(110, 28, "read_digits", align="start", code=True, bold=True, tone="good")
    canvas.text(420, 28, "lambda: rows", align="start", code=True, bold=True, tone="bad")
    shared = canvas.box(420, 50, 110, 124, "the one\ngenerator", "bad")
    for epoch in range(3):
        y = 50 + 46 * epoch
        canvas.text(24, y + 16, f"epoch {epoch + 1}", align="start", tone="faint")
        fresh = canvas.box(110, y, 130, 32, "a new generator", "good", size=13)
        canvas.arrow(fresh.right, canvas.cells(274, y, "abc")[0].left)
        if epoch == 0:
            given = canvas.cells(570, y, "abc")[0]
        else:
            given = canvas.box(570, y, 104, 32, "nothing", "idle", dashed=True)
        canvas.arrow((shared.right[0], y + 16), given.left)
    return canvas


def py_function() -> Canvas:
    canvas = Canvas(230, "py_function leaves the graph for every element")
    canvas.box(24, 20, 672, 104, dashed=True)
    canvas.text(36, 38, "the graph", align="start", bold=True)
    before = canvas.box(44, 60, 110, 44, "shape\n(28, 28)", "data", size=13)
    call = canvas.box(182, 60, 120, 44, "py_function", "focus", code=True, size=13)
    lost = canvas.box(330, 60, 90, 44, "shape\nunknown", "bad", size=13)
    ensure = canvas.box(446, 60, 120, 44, "ensure_shape", code=True, size=13)
    after = canvas.box(592, 60, 90, 44, "shape\n(20, 20)", "data", size=13)
    for left, right in (before, call), (call, lost), (lost, ensure), (ensure, after):
        canvas.arrow(left.right, right.left)
    canvas.box(142, 168, 200, 44, "your Python function", "other")
    canvas.arrow((222, 104), (222, 168), tone="focus")
    canvas.arrow((262, 168), (262, 104), tone="focus")
    canvas.text(358, 190, "runs for every element, out of the graph's sight", align="start")
    return canvas
