from .canvas import Canvas


def record_bytes() -> Canvas:
    canvas = Canvas(240, "A file is a row of frames, and each frame wraps one record")
    canvas.text(24, 42, "the file", align="start", bold=True)
    frames = ["frame 0", "frame 1", "frame 2", "…"]
    canvas.cells(120, 26, frames, ["focus", "data", "data", "data"], width=141)
    canvas.line((120, 58), (24, 116), tone="focus", dashed=True)
    canvas.line((261, 58), (696, 116), tone="focus", dashed=True)
    parts = [
        (200, "length", "step", "8 bytes", "4c 03 00 00 00 00 00 00\nmeans 844"),
        (110, "checksum\nof the length", "step", "4 bytes", ""),
        (252, "the record", "data", "844 bytes", "all that the dataset yields"),
        (110, "checksum\nof the record", "step", "4 bytes", ""),
    ]
    x = 24
    for width, name, tone, size, note in parts:
        canvas.box(x, 116, width, 50, name, tone)
        canvas.text(x + width / 2, 182, size, bold=True)
        if note:
            canvas.text(x + width / 2, 212, note, tone="faint", size=13)
        x += width
    return canvas


def example_tree() -> Canvas:
    canvas = Canvas(215, "An Example maps each name to a list of one kind")
    for x, step in (75, ".features"), (255, ".feature[name]"), (425, "the kind"), (615, ".value"):
        canvas.text(x, 26, step, code=step.startswith("."), tone="faint")
    root = canvas.box(24, 104, 102, 36, "Example", "focus", code=True)
    features = [
        ('"image_raw"', "bytes_list", "[one string of\n784 bytes]"),
        ('"label"', "int64_list", "[0]"),
        ('"pixels"', "int64_list", "[784]"),
    ]
    for number, (name, kind, values) in enumerate(features):
        y = 50 + 54 * number
        name_box = canvas.box(195, y, 120, 36, name, code=True)
        kind_box = canvas.box(365, y, 120, 36, kind, "other", code=True)
        list_box = canvas.box(535, y - 4, 160, 44, values, "data", code=True, size=13)
        canvas.arrow(root.right, name_box.left)
        canvas.arrow(name_box.right, kind_box.left)
        canvas.arrow(kind_box.right, list_box.left)
    return canvas
