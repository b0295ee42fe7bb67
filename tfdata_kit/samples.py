"""Where the bundled data and notebooks are."""

import shutil
from pathlib import Path

from .errors import KitError, suggest
from .scratch_folder import scratch

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries both folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent
DATA = _ROOT / "data"
NOTEBOOKS = _ROOT / "notebooks"


def sample(name: str) -> Path:
    """The path of a bundled data file, such as `train.csv` or `val.tfrecords`.

    The folders `eurosat` and `spoken-digits` are unpacked into `scratch()` when first asked for.

    >>> kit.sample("val.csv").read_text()[:19]
    'label,pixel0,pixel1'
    """
    files = [path for path in DATA.glob("*.*") if path.suffix not in (".md", ".py")]
    by_name = {path.name.removesuffix(".zip"): path for path in files}
    if name not in by_name:
        raise KitError(f"There is no sample file {name!r}. {suggest(name, by_name)}")
    if by_name[name].suffix != ".zip":
        return by_name[name]
    folder = scratch() / "samples" / name
    if not folder.exists():
        shutil.unpack_archive(by_name[name], folder)
    return folder
