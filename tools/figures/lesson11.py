from .canvas import Canvas


def shuffle_buffer() -> Canvas:
    canvas = Canvas(290, "A shuffle buffer of three yields one element and takes in the next")
    for x, name in (110, "yielded"), (330, "the buffer"), (570, "still to come"):
        canvas.text(x, 28, name, bold=True)
    buffer, waiting, yielded = [0, 1, 2], [3, 4, 5, 6, 7], []
    for step, place in enumerate([1, 0, 1, 2]):
        y = 56 + 52 * step
        drawn = buffer[place]
        yielded.append(drawn)
        canvas.cells(24 + 36 * (3 - step), y, yielded, ["data"] * step + ["focus"])
        frame = canvas.box(270, y - 5, 120, 42)
        canvas.cells(278, y, buffer, ["focus" if n == drawn else "data" for n in buffer])
        queue = canvas.cells(490, y, waiting)
        canvas.arrow(frame.left, (170, y + 16), tone="focus")
        canvas.arrow(queue[0].left, frame.right)
        buffer[place] = waiting.pop(0)
    canvas.text(218, 58, "at random", tone="focus")
    canvas.text(440, 58, "replaces it", tone="faint")
    canvas.text(360, 268, "The 7 cannot come first: it is not yet in the buffer.", tone="faint")
    return canvas


def leaking_split() -> Canvas:
    canvas = Canvas(270, "A split after a reshuffle leaks, and one after a fixed order does not")
    canvas.text(274, 28, "take(2)", code=True)
    canvas.text(274, 48, "validation", tone="faint")
    canvas.text(436, 28, "skip(2)", code=True)
    canvas.text(436, 48, "training", tone="faint")
    epochs = [(68, "cfadbe"), (108, "aefcdb"), (172, "cfadbe"), (212, "cfadbe")]
    for number, (y, order) in enumerate(epochs):
        canvas.text(224, y + 16, f"epoch {number % 2 + 1}", align="end", tone="faint")
        canvas.cells(240, y, order[:2], "other" if order[:2] == "cf" else "bad")
        canvas.cells(366, y, order[2:])
    canvas.text(24, 104, "a new order\neach time", align="start", bold=True)
    canvas.text(24, 208, "one fixed\norder", align="start", bold=True)
    canvas.text(526, 124, "a and e were\ntrained on", align="start", tone="bad")
    canvas.text(526, 228, "c and f stay unseen", align="start", tone="good")
    return canvas
