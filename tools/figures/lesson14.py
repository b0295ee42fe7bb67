from .canvas import Canvas


def steps_and_epochs() -> Canvas:
    canvas = Canvas(220, "Epochs of four steps over ten batches, without and with repeat")

    def epochs(y: float, title: str, sizes: list[int]) -> None:
        canvas.text(24, y, title, align="start", code=True)
        step = 0
        for number, size in enumerate(sizes):
            x = 24 + 172 * number
            canvas.box(x, y + 16, 36 * size + 8, 42, tone="focus" if size == 4 else "bad")
            steps = range(step, step + size)
            tones = ["data" if n < 10 else "other" for n in steps]
            canvas.cells(x + 6, y + 21, [n % 10 + 1 for n in steps], tones)
            canvas.text(x, y + 72, f"epoch {number + 1}", align="start", tone="faint")
            step += size

    epochs(24, "ten_batches", [4, 4, 2, 4])
    canvas.text(458, 61, "ran out", align="start", tone="bad")
    epochs(126, "ten_batches.repeat()", [4, 4, 4, 4])
    return canvas


def wide_and_deep() -> Canvas:
    canvas = Canvas(200, "The wide and the deep half of the model are added")
    words = canvas.box(24, 28, 140, 56, '"words"\npadded ids', "data")
    numbers = canvas.box(24, 116, 140, 56, '"numbers"\nthree floats', "data")
    wide = canvas.box(236, 28, 220, 56, "wide:\none weight for each id")
    deep = canvas.box(236, 116, 220, 56, "deep: the mean embedding,\nthen a small network")
    total = canvas.box(506, 80, 40, 40, "+", size=20)
    chance = canvas.box(586, 72, 110, 56, "the chance\nof a click", "focus")
    canvas.arrow(words.right, wide.left)
    canvas.arrow(words.right, (deep.x, deep.y + 12))
    canvas.arrow(numbers.right, deep.left)
    canvas.arrow(wide.right, (total.top[0], wide.right[1]), total.top)
    canvas.arrow(deep.right, (total.bottom[0], deep.right[1]), total.bottom)
    canvas.arrow(total.right, chance.left)
    return canvas
