from .canvas import Canvas


def shapes() -> Canvas:
    canvas = Canvas(275, "A stored list fills any shape that has as many places")
    canvas.text(238, 38, "the stored list", align="end", bold=True)
    canvas.cells(254, 22, [1, 2, 3, 4, 5, 6])
    for x, name in (130, "[2, 3]"), (360, "[3, 2]"), (590, "[2, 2]"):
        canvas.arrow((360, 58), (360, 80), (x, 80), (x, 110))
        canvas.text(x, 126, name, code=True, bold=True)
    for row, values in enumerate(["123", "456"]):
        canvas.cells(78, 146 + 36 * row, values)
    for row, values in enumerate(["12", "34", "56"]):
        canvas.cells(326, 146 + 36 * row, values)
    canvas.box(510, 146, 160, 68, "an error:\n6 values, 4 places", "bad")
    return canvas


def padding() -> Canvas:
    canvas = Canvas(190, "Each list is padded to the longest in its batch")
    canvas.text(120, 28, "as stored", align="start", bold=True)
    canvas.text(470, 28, "as one dense batch", align="start", bold=True)
    for number, items in enumerate([["item"] * 3, ["item"], []]):
        y = 50 + 40 * number
        canvas.text(24, y + 16, f"record {number}", align="start", tone="faint")
        canvas.cells(120, y, items, width=64)
        padding = 3 - len(items)
        tones = ["data"] * len(items) + ["idle"] * padding
        canvas.cells(470, y, items + ["pad"] * padding, tones, width=64)
    canvas.text(120, 146, "no such feature", align="start", tone="faint")
    canvas.arrow((340, 106), (450, 106))
    canvas.text(395, 90, "parse_example", code=True, size=13)
    return canvas
