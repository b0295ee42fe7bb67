from .canvas import Canvas


def line_to_example() -> Canvas:
    canvas = Canvas(290, "A line is cut into fields, which become a label and an image")
    for y, name in (42, "one line"), (126, "785 fields"), (226, "an example"):
        canvas.text(24, y, name, align="start", bold=True)
    line = canvas.box(150, 24, 500, 36, 'b"2,0,0,51,253,255,…,0"', "data", code=True)
    values = [2, 0, 0, 51, 253, 255, "…", 0]
    fields = canvas.cells(150, 110, values, ["other"] + ["data"] * 7, width=59)
    canvas.arrow(line.bottom, (400, 106))
    canvas.text(410, 83, "decode_csv", align="start", code=True)
    canvas.cells(150, 210, "0010000000", ["idle"] * 2 + ["other"] + ["idle"] * 7, width=20, gap=2)
    canvas.arrow(fields[0].bottom, (179.5, 206), tone="other")
    canvas.text(190, 178, "one_hot", align="start", code=True)
    canvas.text(259, 262, "the label", tone="faint")
    canvas.line((213, 148), (213, 154), (650, 154), (650, 148), tone="data")
    canvas.arrow((470, 154), (470, 192), tone="data")
    canvas.text(480, 174, "stack, reshape", align="start", code=True)
    for row, pixels in enumerate([".###.", "...#.", ".###.", ".#...", ".###."]):
        tones = ["data" if pixel == "#" else "idle" for pixel in pixels]
        canvas.cells(431, 196 + 16 * row, [""] * 5, tones, width=14, height=14, gap=2)
    canvas.text(524, 235, "the image, 28 × 28", align="start", tone="faint")
    return canvas


def two_headers() -> Canvas:
    canvas = Canvas(225, "Skipping once leaves a header, and skipping in each file leaves none")
    canvas.text(374, 26, "first file", bold=True)
    canvas.text(594, 26, "second file", bold=True)
    rows = [("join, then skip(1)", "bad"), ("skip(1) in each file", "idle")]
    for number, (name, second_header) in enumerate(rows):
        y = 48 + 90 * number
        canvas.text(24, y + 16, name, align="start", bold=True)
        for x, tone in (274, "idle"), (494, second_header):
            canvas.cells(x, y, ["header", "row", "row"], [tone, "data", "data"], width=64)
            if tone == "bad":
                canvas.text(x + 32, y + 50, "read as data", tone="bad")
            else:
                canvas.text(x + 32, y + 50, "skipped", tone="faint")
    return canvas
