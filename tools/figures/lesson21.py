import math

from .canvas import Canvas


def lengths() -> Canvas:
    canvas = Canvas(200, "Three ways to give recordings one length")
    widths = [70, 190, 120]
    ways = [
        ("Pad to the longest", "nothing lost, much padding"),
        ("One fixed length", "long ones lose their end"),
        ("Resize", "the speed is lost"),
    ]
    for column, (title, price) in enumerate(ways):
        canvas.text(24 + 240 * column, 28, title, align="start", bold=True)
        canvas.text(24 + 240 * column, 176, price, align="start", tone="faint")
    for row, width in enumerate(widths):
        y = 50 + 36 * row
        for x, length in (24, max(widths)), (264, 140):
            canvas.box(x, y, min(width, length), 28, "sound", "data", size=13)
            if width < length:
                canvas.box(x + width, y, length - width, 28, "0", "idle", code=True)
            elif width > length:
                canvas.box(x + length, y, width - length, 28, "cut", "bad", dashed=True, size=13)
        change = "stretched" if width < 140 else "squeezed"
        canvas.box(504, y, 140, 28, change, "data", size=13)
    return canvas


def frames() -> Canvas:
    canvas = Canvas(255, "Each frame of a waveform becomes a row of the spectrogram")
    canvas.text(24, 26, "the waveform", align="start", bold=True)
    swell = [26 * math.sin(math.pi * step / 300) for step in range(301)]
    wave = [(24 + n, 72 + size * math.sin(n / 3 + n**2 / 900)) for n, size in enumerate(swell)]
    canvas.line(*wave, tone="data")
    canvas.text(440, 72, "the spectrogram", align="start", bold=True)
    canvas.text(440, 98, "low", align="start", tone="faint")
    canvas.text(692, 98, "high frequency", align="end", tone="faint")
    for row in range(4):
        y = 114 + 32 * row
        frame = canvas.box(24 + 60 * row, y, 120, 26, "256 samples", "data", size=13)
        strengths = canvas.box(440, y, 252, 26, "129 strengths", "focus", size=13)
        canvas.arrow(frame.right, strengths.left)
    return canvas


def splits() -> Canvas:
    canvas = Canvas(270, "A split by take shares every voice, and a split by speaker shares none")
    speakers = ["george", "jackson", "lucas", "nicolas", "theo", "yweweler"]
    canvas.text(120, 28, "By take: no new voice", align="start", bold=True, tone="bad")
    canvas.text(420, 28, "By speaker: a new voice", align="start", bold=True, tone="good")
    for row, speaker in enumerate(speakers):
        y = 48 + 29 * row
        canvas.text(24, y + 12, speaker, align="start")
        canvas.cells(120, y, range(6), ["other"] + ["data"] * 5, width=36, height=25)
        canvas.cells(420, y, range(6), "data" if row else "other", width=36, height=25)
    canvas.box(230, 232, 150, 24, "take in training", "data", size=13)
    canvas.box(396, 232, 150, 24, "take in validation", "other", size=13)
    return canvas
