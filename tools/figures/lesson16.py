from itertools import pairwise

from .canvas import Canvas


def path_to_example() -> Canvas:
    canvas = Canvas(250, "A path gives both the image and the label")
    path = canvas.box(24, 103, 176, 44, "River/River_1.jpg", "focus", code=True)
    data = canvas.box(230, 40, 100, 48, "bytes", "data")
    pixels = canvas.box(410, 40, 104, 48, "64 × 64 × 3\nuint8", "data")
    image = canvas.box(592, 40, 104, 48, "32 × 32 × 3\nfloat32", "data")
    name = canvas.box(230, 162, 100, 48, '"River"', "other", code=True)
    label = canvas.box(592, 162, 104, 48, "4", "other", code=True)
    canvas.arrow(path.top, (path.top[0], data.left[1]), data.left)
    canvas.arrow(path.bottom, (path.bottom[0], name.left[1]), name.left)
    for start, end in (data, pixels), (pixels, image), (name, label):
        canvas.arrow(start.right, end.left)
    for x, step in (168, "read_file"), (370, "decode"), (553, "resize"):
        canvas.text(x, 50, step, code=True, size=13)
    canvas.text(168, 200, "split", code=True, size=13)
    canvas.text(460, 200, "its place in class_names", size=13)
    canvas.text(image.top[0], 24, "the image", bold=True)
    canvas.text(label.top[0], 226, "the label", bold=True)
    return canvas


def where_the_cache_goes() -> Canvas:
    canvas = Canvas(215, "Fixed work goes before the cache, and random work after it")
    canvas.text(216, 30, "first epoch only", bold=True)
    canvas.text(550, 30, "every epoch", bold=True)
    lefts = {"paths": 120, "load": 218, "cache": 316, "shuffle": 414, "augment": 512, "batch": 610}
    tones = {"paths": "data", "cache": "focus", "shuffle": "other", "augment": "other"}
    rows = {"training": list(lefts), "validation": ["paths", "load", "cache", "batch"]}
    for y, (name, steps) in zip((56, 136), rows.items(), strict=True):
        canvas.text(24, y + 20, name, align="start", bold=True)
        boxes = [canvas.box(lefts[s], y, 76, 40, s, tones.get(s, "step")) for s in steps]
        for start, end in pairwise(boxes):
            canvas.arrow(start.right, end.left)
    canvas.text(501, 110, "random", tone="other")
    canvas.text(501, 174, "nothing random", tone="faint")
    for top, bottom in (18, 56), (96, 136), (176, 198):
        canvas.line((354, top), (354, bottom), tone="focus", dashed=True)
    return canvas
