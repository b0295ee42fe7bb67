"""The sidebar. The start page's table of parts orders the lessons."""

from tfdata_kit.course.notebooks import bundled, find
from tfdata_kit.course.tracks import tracks
from tfdata_kit.samples import NOTEBOOKS

# Pages of docs/ by heading. Sphinx warns of one that is missing here, which fails the build.
_DOCS = {
    "Look it up": ["cheat-sheet", "glossary", "errors", "findings", "reference", "functions"],
    "On your own files": [
        "browser",
        "audit",
        "tfrecords",
        "pipelines",
        "your-own-data",
        "predicting",
        "tables",
        "images",
        "folders",
        "converting",
        "manifest",
        "runs",
        "pytorch",
    ],
    "Teaching": ["instructors", "checks", "grading"],
    "The project": ["benchmarks", "architecture", "contributing"],
}
_OTHER_PAGES = ["data/README", "CHANGELOG", "LICENSE"]


def toctree(pages: list[str], caption: str = "") -> str:
    options = ":hidden:\n" + (f":caption: {caption}\n" if caption else "")
    return "\n```{toctree}\n" + options + "\n" + "\n".join(pages) + "\n```\n"


def _course() -> dict[str, list[str]]:
    """Every bundled notebook once, by heading."""
    part_of = {find("00").stem: ""}
    for title, stems in tracks().items():
        part_of |= dict.fromkeys(stems, title)

    groups: dict[str, list[str]] = {title: [] for title in [*part_of.values(), "More lessons"]}
    for path in bundled():
        name = path.relative_to(NOTEBOOKS).with_suffix("")
        if path.parent == NOTEBOOKS:
            title = part_of.get(path.stem, "More lessons")
        else:
            title = path.parent.name.capitalize()
        groups.setdefault(title, []).append(f"notebooks/{name.as_posix()}")
    return groups


def sidebar() -> str:
    groups = _course()
    groups |= {title: [f"docs/{name}" for name in names] for title, names in _DOCS.items()}
    groups[""].insert(0, "Install and overview <README>")
    groups["The project"] += _OTHER_PAGES
    return "".join(toctree(pages, title) for title, pages in groups.items() if pages)
