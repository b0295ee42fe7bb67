from .canvas import Canvas


def interleave() -> Canvas:
    canvas = Canvas(230, "flat_map reads files one after another, and interleave takes turns")
    tones = {"a": "data", "b": "other", "c": "focus"}

    def row(x: float, y: float, elements: list[str]) -> None:
        canvas.cells(x, y, elements, [tones[element[0]] for element in elements], width=40)

    canvas.text(24, 50, "three files", align="start", bold=True)
    for number, file in enumerate(tones):
        canvas.box(250 + 150 * number, 28, 140, 44)
        row(256 + 150 * number, 34, [f"{file}{n}" for n in range(3)])
    canvas.text(24, 112, "flat_map", align="start", code=True)
    canvas.text(24, 132, "one file open", align="start", tone="faint")
    row(274, 104, [f"{file}{n}" for file in tones for n in range(3)])
    canvas.text(24, 176, "interleave(cycle_length=3)", align="start", code=True)
    canvas.text(24, 196, "three open, so waits can overlap", align="start", tone="faint")
    row(274, 168, [f"{file}{n}" for n in range(3) for file in tones])
    return canvas


def prefetch() -> Canvas:
    canvas = Canvas(300, "A timeline of three training steps, without and with prefetch")
    start, prepare, train = 110, 84, 108

    def timeline(y: float, title: str, period: int) -> None:
        canvas.text(24, y, title, align="start", bold=True)
        for offset, name in (18, "pipeline"), (54, "model"):
            canvas.text(24, y + offset + 15, name, align="start", tone="faint")
            canvas.box(start, y + offset, 2 * period + prepare + train, 30, tone="idle")
        for step in range(3):
            x = start + step * period
            canvas.box(x, y + 18, prepare, 30, f"batch {step + 1}", "data")
            canvas.box(x + prepare, y + 54, train, 30, f"train on {step + 1}", "focus")

    timeline(28, "Without prefetch, they take turns", prepare + train)
    timeline(148, "With prefetch, they overlap", train)
    canvas.text(606, 199, "time saved", tone="good")
    canvas.arrow((686, 217), (524, 217), tone="good")
    canvas.arrow((start, 256), (686, 256))
    canvas.text(398, 276, "time; grey is waiting", tone="faint")
    return canvas
