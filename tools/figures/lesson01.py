from .canvas import Canvas


def dataset_and_iterators() -> Canvas:
    canvas = Canvas(215, "One dataset and two iterators, each with its own place in it")
    canvas.text(24, 46, "the dataset", align="start", bold=True)
    canvas.text(24, 66, "a recipe", align="start", tone="faint")
    elements = canvas.cells(170, 36, [0, 2, 1, 5, 2, 6, 7, "…"], width=52, height=40, gap=12)
    bookmarks = {0: ("b", "nothing read yet"), 3: ("a", "after three calls of next(a)")}
    for at, (name, read) in bookmarks.items():
        x = elements[at].bottom[0]
        bookmark = canvas.box(x - 80, 126, 160, 34, f"{name} = iter(digits)", "focus", code=True)
        canvas.arrow(bookmark.top, elements[at].bottom, tone="focus")
        canvas.text(x, 180, read, tone="faint")
    canvas.text(24, 133, "iterators", align="start", bold=True)
    canvas.text(24, 153, "bookmarks", align="start", tone="faint")
    return canvas


def four_steps() -> Canvas:
    canvas = Canvas(300, "Five elements pass through map, shuffle, batch and repeat")
    rows = ["from_tensor_slices", ".map(f)", ".shuffle(5)", ".batch(2)", ".repeat(2)"]
    for number, name in enumerate(rows):
        canvas.text(24, 42 + 54 * number, name, align="start", code=True)
    canvas.cells(200, 26, "abcde")
    canvas.cells(200, 80, "ABCDE", "other")
    canvas.cells(200, 134, "DAECB", "other")

    def batches(x: float, y: float, groups: list[str]) -> float:
        for group in groups:
            canvas.box(x - 4, y - 4, 36 * len(group) + 4, 40, tone="focus")
            canvas.cells(x, y, group, "other")
            x += 36 * len(group) + 12
        return x

    batches(200, 188, ["DA", "EC", "B"])
    x = batches(200, 242, ["DA", "EC", "B"])
    canvas.line((x + 4, 234), (x + 4, 282), dashed=True)
    batches(x + 20, 242, ["CB", "DE", "A"])
    notes = [
        "one element a row",
        "each is changed",
        "their order is shuffled",
        "neighbours are stacked",
    ]
    for number, note in enumerate(notes):
        canvas.text(450, 42 + 54 * number, note, align="start", tone="faint")
    return canvas


def tracing() -> Canvas:
    canvas = Canvas(250, "Python runs once to record a graph, and the graph runs for each element")
    canvas.text(24, 30, "Once, when you call map", align="start", bold=True)
    stand_in = canvas.box(24, 50, 150, 56, "a stand-in\nwith no value", "idle", dashed=True)
    python = canvas.box(250, 50, 220, 56, "your Python function")
    canvas.arrow(stand_in.right, python.left)
    canvas.text(
        486, 78, "print, NumPy and random\nrun here, and only here", align="start", tone="faint"
    )
    canvas.text(24, 150, "For every element", align="start", bold=True)
    inputs = canvas.cells(24, 182, "abcd")
    graph = canvas.box(250, 170, 220, 56, "the graph: TensorFlow's\noperations alone", "focus")
    outputs = canvas.cells(556, 182, "ABCD", "other")
    canvas.arrow(python.bottom, graph.top, tone="focus")
    canvas.text(370, 138, "is recorded as", align="start", tone="focus")
    canvas.arrow(inputs[-1].right, graph.left)
    canvas.arrow(graph.right, outputs[0].left)
    return canvas
