from .canvas import Canvas


def scan_and_reduce() -> Canvas:
    canvas = Canvas(220, "A state passes from element to element")
    for y, name in (40, "elements"), (110, "the state"), (180, "scan yields"):
        canvas.text(24, y, name, align="start", bold=True)
    totals = [3, 3, 8, 10]
    elements = canvas.cells(220, 24, [3, 0, 5, 2], width=44, gap=40)
    states = canvas.cells(136, 94, [0, *totals], "focus", width=44, gap=40)
    outputs = canvas.cells(220, 164, totals, "other", width=44, gap=40)
    for before, state, element, output in zip(states, states[1:], elements, outputs, strict=False):
        canvas.arrow(before.right, state.left, tone="focus")
        canvas.arrow(element.bottom, state.top)
        canvas.arrow(state.bottom, output.top)
    result = canvas.box(620, 94, 44, 32, "10", "other", code=True)
    canvas.arrow(states[-1].right, result.left)
    canvas.text(642, 74, "reduce gives", bold=True)
    return canvas


def windows() -> Canvas:
    canvas = Canvas(245, "A window slides along the series")
    canvas.text(24, 38, "the series", align="start", bold=True)
    canvas.cells(170, 22, range(7), "step", width=48)
    for first in range(4):
        y = 74 + 40 * first
        canvas.text(24, y + 16, f"example {first + 1}", align="start", tone="faint")
        tones = ["data", "data", "data", "focus"]
        canvas.cells(170 + 52 * first, y, range(first, first + 4), tones, width=48)
    canvas.box(590, 74, 100, 32, "input", "data")
    canvas.box(590, 114, 100, 32, "target", "focus")
    return canvas


def splits() -> Canvas:
    canvas = Canvas(250, "Windows split at random overlap across the sets, and by time they do not")

    def staircase(x: float, firsts: list[int], held_out: tuple[int, ...]) -> None:
        for row, first in enumerate(firsts):
            tone = "other" if first in held_out else "data"
            days = range(first, first + 4)
            canvas.cells(x + 26 * first, 52 + 26 * row, days, tone, width=24, height=22, gap=2)

    canvas.text(24, 28, "At random: the sets share days", align="start", bold=True, tone="bad")
    staircase(24, [0, 1, 2, 3, 4, 5], held_out=(1, 4))
    canvas.text(370, 28, "By time: they share none", align="start", bold=True, tone="good")
    staircase(370, [0, 1, 2, 3, 7, 8], held_out=(7, 8))
    canvas.line((551, 46), (551, 210), dashed=True)
    canvas.box(200, 216, 150, 24, "training window", "data", size=13)
    canvas.box(370, 216, 150, 24, "validation window", "other", size=13)
    return canvas
