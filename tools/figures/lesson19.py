from .canvas import Canvas


def split_first() -> Canvas:
    canvas = Canvas(240, "What is learnt from the training rows is applied to both sets")
    table = canvas.box(24, 95, 100, 50, "the table", "data")
    train = canvas.box(180, 24, 130, 44, "training rows", "data")
    test = canvas.box(180, 172, 130, 44, "test rows", "other")
    learnt = canvas.box(300, 95, 150, 50, "medians, means,\nvocabularies", "focus")
    canvas.arrow(table.right, train.left)
    canvas.arrow(table.right, test.left)
    canvas.arrow(train.bottom, (245, 120), learnt.left, tone="focus")
    canvas.text(237, 100, "adapt", align="end", code=True, tone="focus")
    for rows, edge in (train, 68), (test, 172):
        ready = canvas.box(480, rows.y, 216, 44, "fill, normalise, one-hot")
        canvas.arrow(rows.right, ready.left)
        canvas.arrow(learnt.right, (588, 120), (588, edge), tone="focus")
    return canvas


def rare_class() -> Canvas:
    canvas = Canvas(300, "Three ways to give a rare class its due")

    def rows(x: float, y: float, letters: str, dropped: tuple[int, ...] = ()) -> None:
        tones = ["focus" if letter == "R" else "data" for letter in letters]
        tones = ["idle" if at in dropped else tone for at, tone in enumerate(tones)]
        canvas.cells(x, y, letters, tones, width=28, height=28)

    for y, name in (40, "weights"), (130, "sampling"), (222, "rejection"):
        canvas.text(24, y, name, align="start", bold=True)
    rows(130, 26, "cccRcccR")
    for at, weight in enumerate("11131113"):
        canvas.text(144 + 32 * at, 68, f"×{weight}", tone="faint", size=13)
    canvas.text(450, 40, "a rare row counts for more", align="start", tone="faint")

    rows(130, 98, "cccccc")
    rows(130, 134, "RRRRRR")
    canvas.text(336, 112, "…")
    canvas.text(336, 148, "…")
    canvas.arrow((356, 112), (444, 126))
    canvas.arrow((356, 148), (444, 134))
    rows(450, 116, "cRRcRc")

    rows(130, 208, "cccRcccR", dropped=(0, 2, 4, 5))
    canvas.arrow((392, 222), (444, 222))
    rows(450, 208, "cRcR")
    key = "c: a common row     R: a rare row     grey: thrown away"
    canvas.text(360, 274, key, tone="faint")
    return canvas
