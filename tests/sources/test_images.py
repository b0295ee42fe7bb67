import io
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

from tfdata_kit import KitError


def png(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(np.squeeze(pixels)).save(file, "png", **options)
    return file.getvalue()


def test_a_folder_for_each_class(read, write, tmp_path, pixels):
    for i, name in enumerate(["cat/a.png", "cat/more/b.PNG", "dog/a.png"]):
        write(png(pixels[i]), name)
    write(b"junk", "cat/._a.png"), write("notes", "README.md"), write(b"x", "dog/Thumbs.db")
    found = read(tmp_path)
    assert found == {"image": pixels[:3].tolist(), "label": [0, 0, 1]}
    assert found.class_names == ["cat", "dog"]
    assert read(tmp_path / "*" / "a.png")["label"] == [0, 1]
    assert read(tmp_path / "dog") == {"image": pixels[2:3].tolist()}


def test_splits_share_their_class_numbers(read, write, tmp_path, pixels):
    for name in "train/2", "train/10", "test/10":
        write(png(pixels[0]), f"{name}/a.png")
    with pytest.raises(KitError, match="holds the splits"):
        read(tmp_path)
    found = read(tmp_path, split="test")
    assert (found["label"], found.class_names) == ([1], ["2", "10"])


def test_a_class_may_be_called_train(read, write, tmp_path, pixels):
    write(png(pixels[0]), "bus/a.png"), write(png(pixels[0]), "train/a.png")
    assert read(tmp_path).class_names == ["bus", "train"]


def test_mixed_sizes_and_colours(read, write, tmp_path, pixels):
    colour = np.full((4, 8, 3), (9, 8, 7), np.uint8)
    write(png(pixels[0]), "a/grey.png"), write(png(colour), "b/colour.png")
    found = read(tmp_path)
    assert found.types["image"] == ("uint8", (None, 8, 3))
    assert found["image"] == [pixels[0].repeat(3, axis=2).tolist(), colour.tolist()]
    assert read(tmp_path, shape=(2, 2))["image"][1] == colour[:2, :2].tolist()


@pytest.mark.parametrize(
    ("stored", "dtype"),
    [(np.full((2, 2, 1), 40000, np.uint16), "float32"), (np.full((2, 2, 4), 9, np.uint8), "uint8")],
)
def test_depth_and_transparency_are_kept(read, write, stored, dtype):
    found = read(write(png(stored), "a.png"))
    assert (found.types["image"][0], found["image"]) == (dtype, [stored.tolist()])


def test_a_photograph_is_turned_upright(read, write, pixels):
    exif = Image.Exif()
    exif[0x0112] = 6
    found = read(write(png(pixels[0, :4], exif=exif), "a.png"))
    assert found["image"] == [np.rot90(pixels[0, :4], -1).tolist()]


@pytest.mark.parametrize("cut", [0, 20, 90])
def test_an_undecodable_image(read, write, tmp_path, pixels, cut):
    write(png(pixels[0]), "a/1.png"), write(png(pixels[1]), "b/2.png")
    write(png(pixels[2])[:cut], "a/bad.png")
    with pytest.raises(KitError, match="bad.png"):
        read(tmp_path)
    kept = read(tmp_path, on_damage="skip")
    assert (kept, kept.skipped) == ({"image": pixels[:2].tolist(), "label": [0, 1]}, 1)


def test_a_column_of_paths(read, write, pixels):
    write(png(pixels[0]), "set/pics/a.png")
    table = write("photo,pet\npics/a.png,cat\npics/b.png,dog\n", "set/labels.csv")
    with pytest.raises(KitError, match=r"line 3, column 1 \(photo\): .*'pics/b.png'"):
        read(table, images="photo")
    kept = read(table.parent, images="photo", on_damage="skip")
    assert kept == {"photo": pixels[:1].tolist(), "pet": [b"cat"]}


@pytest.fixture
def server(pixels):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            if self.path == "/gone":
                return self.send_error(404)
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                while self.path in ("/drip", "/endless"):
                    self.wfile.write(b"x" * (1 if self.path == "/drip" else 4096))
                    time.sleep(0.01)
                time.sleep(2 * (self.path == "/silent"))
                self.wfile.write(png(pixels[0]))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_urls_are_fetched_only_when_named_and_only_once(read, write, server, pixels):
    table = write(f"url,n\n{server.url}/a b.png,1\n")
    assert read(table)["url"] == [f"{server.url}/a b.png".encode()]
    assert server.requests == []
    assert read(table, images="url") == {"url": pixels[:1].tolist(), "n": [1]}
    assert server.requests == ["/a%20b.png"]


@pytest.mark.parametrize(
    ("page", "limit", "says"),
    [
        ("gone", {}, "404"),
        ("silent", {"fetch_seconds": 0.2}, "over 0.2 seconds"),
        ("drip", {"fetch_seconds": 0.2}, "over 0.2 seconds"),
        ("endless", {"fetch_bytes": 10_000}, "larger than 10,000 bytes"),
    ],
)
def test_a_fetch_has_limits(read, write, server, page, limit, says):
    with pytest.raises(KitError, match=f"line 2, column 1 .*{says}"):
        read(write(f"url,n\n{server.url}/{page},1\n"), images="url", **limit)
