from .canvas import Canvas


def two_lists_or_one() -> Canvas:
    canvas = Canvas(240, "Two sorted lists pair the wrong files, and one list cannot")
    canvas.text(180, 28, "two sorted lists, zipped", bold=True)
    canvas.text(540, 28, "one list, mapped", bold=True)
    canvas.line((360, 18), (360, 222), tone="idle", dashed=True)
    for row, (scene, zipped) in enumerate([(0, 0), (1, 100), (10, 101), (100, 102)]):
        y = 52 + 44 * row
        tone = "good" if scene == zipped else "bad"
        image = canvas.box(36, y, 96, 34, f"{scene}.png", "data", code=True)
        mask = canvas.box(188, y, 136, 34, f"{zipped}_mask.png", tone, code=True)
        canvas.line(image.right, mask.left, tone=tone)
        image = canvas.box(396, y, 96, 34, f"{scene}.png", "data", code=True)
        mask = canvas.box(548, y, 136, 34, f"{scene}_mask.png", "good", code=True)
        canvas.arrow(image.right, mask.left, tone="good")
    return canvas


def resizing_ids() -> Canvas:
    canvas = Canvas(200, "Averaging class ids invents a class, and copying them does not")
    tones = {0: "idle", 3: "other", 1.5: "bad"}
    rows = {
        "a row of a mask": ([0, 0, 0, 3, 3, 3, 0, 0], 40, "background and eight"),
        "bilinear": ([0, 1.5, 3, 0], 84, "each pair is averaged"),
        "nearest": ([0, 3, 3, 0], 84, "one of each pair is copied"),
    }
    for row, (name, (ids, width, note)) in enumerate(rows.items()):
        y = 28 + 56 * row
        canvas.text(24, y + 16, name, align="start", bold=True)
        canvas.cells(160, y, ids, [tones[each] for each in ids], width=width)
        canvas.text(524, y + 16, note, align="start", tone="faint")
    return canvas


def box_formats() -> Canvas:
    canvas = Canvas(240, "One box in three formats")
    canvas.box(70, 50, 200, 160, tone="idle")
    canvas.box(110, 66, 120, 64, "the box", "focus")
    for x, column in (70, 0), (110, 40), (230, 160), (270, 200):
        canvas.text(x, 36, str(column), code=True, size=12)
    for y, row in (66, 16), (130, 80), (210, 160):
        canvas.text(62, y, str(row), align="end", code=True, size=12)
    for guide in ((110, 50), (110, 66)), ((230, 50), (230, 66)), ((70, 66), (110, 66)):
        canvas.line(*guide, tone="focus", dashed=True)
    canvas.line((70, 130), (110, 130), tone="focus", dashed=True)
    canvas.text(170, 190, "the image", tone="faint")
    formats = {
        "TensorFlow": ("top, left, bottom, right, as fractions", [0.1, 0.2, 0.5, 0.8], "focus"),
        "Pascal VOC": ("left, top, right, bottom, in pixels", [40, 16, 160, 80], "data"),
        "COCO": ("left, top, width, height, in pixels", [40, 16, 120, 64], "data"),
    }
    for row, (name, (order, numbers, tone)) in enumerate(formats.items()):
        y = 20 + 72 * row
        canvas.text(320, y + 16, name, align="start", bold=True)
        canvas.cells(430, y, numbers, tone, width=56)
        canvas.text(430, y + 46, order, align="start", tone="faint", size=13)
    return canvas
