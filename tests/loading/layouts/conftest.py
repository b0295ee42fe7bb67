"""Small synthetic folders, whose photos are blank and 80 x 60."""

import io
import json

import pytest
from PIL import Image


def blank_photo():
    file = io.BytesIO()
    Image.new("RGB", (80, 60)).save(file, "jpeg")
    return file.getvalue()


@pytest.fixture
def make(write, tmp_path, monkeypatch):
    """Writes photos, and files of text, bytes or JSON, in the folder "set"."""
    monkeypatch.chdir(tmp_path)
    photo = blank_photo()

    def make(photos, files=None):
        for name in photos.split("|") if photos else ():
            write(photo, f"set/{name}")
        for name, content in (files or {}).items():
            write(json.dumps(content) if isinstance(content, dict) else content, f"set/{name}")
        return "set"

    return make
