from .canvas import Canvas


def dense_and_sparse() -> Canvas:
    canvas = Canvas(215, "The same three baskets as a dense tensor and as a sparse one")
    canvas.text(100, 26, "Dense: every position", align="start", bold=True)
    for product in range(6):
        canvas.text(116 + 36 * product, 56, str(product), tone="faint", size=12)
    canvas.text(24, 56, "product", align="start", tone="faint", size=12)
    for number, basket in enumerate([[0, 2, 0, 0, 1, 0], [0] * 6, [3, 0, 0, 0, 0, 1]]):
        y = 70 + 40 * number
        canvas.text(24, y + 16, f"basket {number}", align="start", tone="faint")
        canvas.cells(100, y, basket, ["data" if count else "idle" for count in basket])

    canvas.line((334, 16), (334, 199), tone="idle")
    canvas.text(352, 26, "Sparse: only what is there", align="start", bold=True)
    for y, name in (86, "values"), (126, "indices"), (166, "dense_shape"):
        canvas.text(352, y, name, align="start", code=True)
    canvas.cells(460, 70, [2, 1, 3, 1], width=58)
    canvas.cells(460, 110, ["[0,1]", "[0,4]", "[2,0]", "[2,5]"], "other", width=58)
    canvas.cells(460, 150, ["[3,6]"], "step", width=58)
    return canvas


def two_features() -> Canvas:
    canvas = Canvas(215, "VarLenFeature packs values, and SparseFeature puts them in their places")
    canvas.text(24, 28, "one record", align="start", bold=True)
    stored = [(66, "quantity", [2, 1], "data"), (146, "product", [1, 4], "other")]
    for y, name, values, tone in stored:
        canvas.text(24, y + 16, name, align="start", code=True)
        canvas.cells(108, y, values, tone)
    packed = canvas.box(270, 66, 150, 32, "VarLenFeature", code=True)
    placed = canvas.box(270, 146, 150, 32, "SparseFeature", code=True)
    canvas.arrow((180, 82), packed.left, tone="data")
    canvas.arrow((180, 82), (270, 152), tone="data")
    canvas.arrow((180, 162), placed.left, tone="other")
    canvas.text(470, 28, "its row of the result", align="start", bold=True)
    canvas.arrow(packed.right, canvas.cells(470, 66, [2, 1])[0].left)
    row = ["", 2, "", "", 1, ""]
    cells = canvas.cells(470, 146, row, ["data" if value else "idle" for value in row])
    canvas.arrow(placed.right, cells[0].left)
    for position, cell in enumerate(cells):
        canvas.text(cell.bottom[0], 192, str(position), tone="other" if row[position] else "faint")
    return canvas
