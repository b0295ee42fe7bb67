from .canvas import Canvas


def words_to_numbers() -> Canvas:
    canvas = Canvas(270, "A sentence is standardised, split and looked up in a vocabulary")
    for number, step in enumerate(["the text", "standardise", "split", "look up"]):
        canvas.text(24, 42 + 62 * number, step, align="start", bold=True)
    text = canvas.box(150, 26, 324, 32, "Great phone, NO static!", "data", code=True)
    plain = canvas.box(150, 88, 324, 32, "great phone no static", "data", code=True)
    tones = ["data", "data", "data", "focus"]
    words = canvas.cells(150, 150, ["great", "phone", "no", "static"], tones, width=75, gap=8)
    tones = ["other", "other", "other", "focus"]
    numbers = canvas.cells(150, 212, [3, 2, 4, 1], tones, width=75, gap=8)
    canvas.arrow(text.bottom, plain.top)
    canvas.arrow(plain.bottom, (plain.bottom[0], 148))
    for word, number in zip(words, numbers, strict=True):
        canvas.arrow(word.bottom, number.top)

    canvas.text(612, 42, "the vocabulary", bold=True)
    entries = {"(padding)": "idle", "(unknown)": "focus", "phone": "data", "great": "data"}
    for number, (entry, tone) in enumerate((entries | {"no": "data"}).items()):
        canvas.box(536, 64 + 37 * number, 36, 32, str(number), "other", code=True)
        canvas.box(576, 64 + 37 * number, 112, 32, entry, tone, code=True)
    return canvas


def buckets() -> Canvas:
    canvas = Canvas(250, "Padding in one batch, and in two buckets")

    def batch(x: float, y: float, lengths: list[int]) -> None:
        longest = max(lengths)
        for row, length in enumerate(lengths):
            values = [""] * length + [0] * (longest - length)
            tones = ["data"] * length + ["idle"] * (longest - length)
            canvas.cells(x, y + 26 * row, values, tones, width=26, height=22, gap=3)

    canvas.text(24, 28, "padded_batch", align="start", code=True, bold=True)
    batch(24, 52, [2, 9, 1, 7, 2, 8])
    canvas.text(24, 228, "25 of 54 places are padding", align="start", tone="faint")
    canvas.text(340, 28, "bucket_by_sequence_length", align="start", code=True, bold=True)
    batch(340, 48, [2, 1, 2])
    canvas.text(410, 85, "the short bucket", align="start", tone="faint")
    batch(340, 134, [9, 7, 8])
    canvas.text(610, 171, "the long one", align="start", tone="faint")
    canvas.text(340, 228, "4 of 33 places are padding", align="start", tone="faint")
    return canvas
