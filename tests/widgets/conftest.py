import base64
import io
import re

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def images_in():
    """A function that gives the images in a widget's HTML, as RGB arrays."""

    def find(widget):
        found = re.findall(r'src="data:image/png;base64,([^"]+)"', widget.value)
        files = [io.BytesIO(base64.b64decode(text)) for text in found]
        return [np.asarray(Image.open(file).convert("RGB")) for file in files]

    return find
