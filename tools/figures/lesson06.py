from .canvas import Canvas


def three_kinds() -> Canvas:
    canvas = Canvas(325, "Whatever you have becomes a list of integers, floats or byte strings")
    for x, heading in (104, "you have"), (400, "it is stored as"), (616, "it is parsed as"):
        canvas.text(x, 24, heading, tone="faint")
    kinds = {
        ("int64_list", "tf.int64"): {"a label or an id": "", "true or false": "int()"},
        ("float_list", "tf.float32"): {"a measurement": "rounded"},
        ("bytes_list", "tf.string"): {
            "text": ".encode()",
            "an image": "encode_png",
            "an exact float": "serialize_tensor",
        },
    }
    y = 44
    for (kind, dtype), sources in kinds.items():
        height = 40 * len(sources) - 8
        stored = canvas.box(340, y, 120, height, kind, "other", code=True)
        parsed = canvas.box(556, stored.left[1] - 16, 120, 32, dtype, code=True)
        canvas.arrow(stored.right, parsed.left)
        for source, how in sources.items():
            box = canvas.box(24, y, 160, 32, source, "data")
            canvas.arrow(box.right, (340, y + 16))
            canvas.text(260, y + 5, how, code=True, size=12)
            y += 40
        y += 14
    return canvas
