from .canvas import Canvas


def dense_sparse_ragged() -> Canvas:
    canvas = Canvas(290, "Four lists as a dense, a sparse and a ragged tensor")
    canvas.text(360, 26, "[[7, 0], [], [], [4, 4, 9]]", code=True)
    for x, name in (24, "Dense"), (180, "Sparse"), (390, "Ragged"):
        canvas.text(x, 64, name, align="start", bold=True)

    for number, row in enumerate([[7, 0], [], [], [4, 4, 9]]):
        padding = 3 - len(row)
        tones = ["data"] * len(row) + ["idle"] * padding
        canvas.cells(24, 88 + 36 * number, row + [0] * padding, tones)
    canvas.text(24, 258, "which 0 is real?", align="start", tone="faint")

    values = [7, 0, 4, 4, 9]
    for number, position in enumerate(["0, 0", "0, 1", "3, 0", "3, 1", "3, 2"]):
        canvas.box(180, 88 + 29 * number, 70, 25, position, "focus", code=True)
        canvas.box(256, 88 + 29 * number, 32, 25, str(values[number]), "data", code=True)
    canvas.text(180, 258, "a position for each value", align="start", tone="faint")

    canvas.text(390, 104, "values", align="start", code=True)
    canvas.cells(490, 88, values, width=34, gap=6)
    canvas.text(390, 212, "row_splits", align="start", code=True)
    splits = [0, 2, 2, 2, 5]
    boxes = canvas.cells(490, 196, splits, "focus", width=34, gap=6)
    for split, box in zip(splits, boxes, strict=True):
        cut = 487 + 40 * split
        canvas.line(box.top, (cut, 130), (cut, 80), tone="focus")
    canvas.text(390, 258, "two equal splits make an empty row", align="start", tone="faint")
    return canvas


def values_and_lengths() -> Canvas:
    canvas = Canvas(185, "A flat list and its row lengths are parsed into rows")
    canvas.text(24, 28, "In the record", align="start", bold=True)
    stored = canvas.box(24, 48, 300, 112)
    canvas.text(38, 80, '"pixels"', align="start", code=True)
    canvas.cells(132, 64, [10, 11, 12, 13, 14])
    canvas.text(38, 128, '"lengths"', align="start", code=True)
    canvas.cells(132, 112, [3, 0, 2], "focus")
    canvas.arrow(stored.right, (540, 104))
    canvas.text(430, 86, 'RowLengths("lengths")', code=True)
    canvas.text(560, 28, "Parsed", align="start", bold=True)
    canvas.cells(560, 50, [10, 11, 12])
    canvas.text(560, 104, "an empty row", align="start", tone="faint")
    canvas.cells(560, 126, [13, 14])
    return canvas


def sequence_example() -> Canvas:
    canvas = Canvas(250, "The context and the feature lists of a SequenceExample")
    canvas.text(24, 28, "context", align="start", bold=True)
    canvas.box(24, 46, 150, 180)
    canvas.text(38, 106, '"label"', align="start", code=True)
    canvas.cells(120, 90, [5], "other")
    canvas.text(99, 180, "true of the\nwhole sequence", tone="faint")
    canvas.text(200, 28, "feature lists", align="start", bold=True)
    canvas.box(200, 46, 496, 180)
    lists = {
        '"y"': ["8", "9", "10"],
        '"row"': ["28 pixels"] * 3,
        '"inked"': ["23 24", "19 20 21 22", "14 15 16"],
    }
    for step in range(3):
        canvas.text(360 + 130 * step, 68, f"step {step}", tone="faint")
    for number, (name, steps) in enumerate(lists.items()):
        canvas.text(214, 106 + 44 * number, name, align="start", code=True)
        canvas.cells(300, 90 + 44 * number, steps, width=120, gap=10)
    return canvas
