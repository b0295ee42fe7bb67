"""Where the bundled data and notebooks are."""

from pathlib import Path

from .errors import KitError, suggest

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries both folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent
DATA = _ROOT / "data"
NOTEBOOKS = _ROOT / "notebooks"


def sample(name: str) -> Path:
    """The path of a bundled data file, such as `train.csv` or `val.tfrecords`.

    >>> kit.sample("val.csv").read_text()[:19]
    'label,pixel0,pixel1'
    """
    names = [path.name for path in DATA.glob("*.*") if path.suffix not in (".md", ".py")]
    if name not in names:
        raise KitError(f"There is no sample file {name!r}. {suggest(name, names)}")
    return DATA / name
