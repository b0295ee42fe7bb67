from collections.abc import Callable

from .canvas import Canvas


def shards_among_workers() -> Canvas:
    canvas = Canvas(290, "Two workers share six files, by file or by record")
    for file in range(6):
        canvas.text(172 + 96 * file, 28, f"file {file}", tone="faint")

    def shares(y: float, title: str, owner: Callable[[int, int], int]) -> None:
        canvas.text(24, y, title, align="start", bold=True)
        for worker, tone in enumerate(["data", "other"]):
            top = y + 16 + 42 * worker
            canvas.text(24, top + 17, f"worker {worker}", align="start")
            for file in range(6):
                x = 130 + 96 * file
                tones = [tone if owner(file, record) == worker else "idle" for record in range(4)]
                if tone in tones:
                    canvas.box(x, top, 84, 34)
                    canvas.cells(x + 4, top + 5, [""] * 4, tones, width=16, height=24)

    shares(36, "By file", lambda file, _: file % 2)
    shares(152, "By record", lambda _, record: record % 2)
    canvas.text(412, 268, "A grey record is read and thrown away.", tone="faint")
    return canvas


def service() -> Canvas:
    canvas = Canvas(200, "A dispatcher, two workers and the program that trains")
    dispatcher = canvas.box(24, 72, 150, 56, "dispatcher\nwho reads what", "focus")
    program = canvas.box(546, 72, 150, 56, "your program\ntrains")
    for number in range(2):
        worker = canvas.box(280, 28 + 88 * number, 160, 56, f"worker {number}\nreads and decodes")
        canvas.arrow(dispatcher.right, worker.left, tone="focus")
        canvas.arrow(worker.right, (program.x, 90 + 20 * number), tone="data")
    canvas.text(220, 50, "file names", tone="focus")
    canvas.text(500, 50, "elements", tone="data")
    return canvas
