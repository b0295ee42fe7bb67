"""Write student versions of notebooks, with the files that the instructor lists."""

import filecmp
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from textwrap import shorten
from urllib.parse import unquote

import nbformat
from nbformat import NotebookNode

from ..course.notebooks import bundled, find, read
from ..course.prose import markdown_cells, picture_targets, relink
from ..errors import KitError, counted
from ..samples import NOTEBOOKS
from . import data_files
from .data_files import Files
from .grading.written import read_questions
from .markers import has_secrets
from .standalone import standalone
from .student_version import student_version
from .verify import verify_solutions

Contents = dict[Path, NotebookNode | Path]  # what goes under each name: a notebook, or a copy


@dataclass(frozen=True)
class Handout:
    """The files written, and what else the instructor is told."""

    folder: Path
    written: list[Path]
    notes: list[str]

    @property
    def summary(self) -> str:
        return f"Wrote {counted(len(self.written), 'file')} to {self.folder}, and replaced none."

    def __str__(self) -> str:
        """All that is in the folder, since students will get all of it."""
        lines = [self.summary]
        written = set(self.written)
        for path in sorted(filter(Path.is_file, self.folder.rglob("*"))):
            remark = "" if path in written else " (was already there)"
            lines.append(f"  {path.relative_to(self.folder).as_posix()}{remark}")
        return "\n".join(lines + self.notes)


def _refuse_stale(target: Path, content: NotebookNode | Path) -> None:
    """Nothing is overwritten, so students would get the file that is there."""
    if isinstance(content, Path):
        is_same = filecmp.cmp(target, content, shallow=False)
    elif has_secrets(target):
        raise KitError(f"{target} holds solutions. Hand out to another folder.")
    else:
        is_same = [c.source for c in read(target).cells] == [c.source for c in content.cells]
    if not is_same:
        raise KitError(f"{target} is out of date. Remove it, or hand out to another folder.")


def _write(folder: Path, contents: Contents, notes: list[str]) -> Handout:
    written = []
    for name, content in contents.items():
        target = folder / name
        if target.exists():
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, target)
        else:
            nbformat.write(content, target)
        written.append(target)
    return Handout(folder, written, notes)


def _pictures(notebook: NotebookNode, path: Path) -> dict[str, Path]:
    """The picture files that a version of the notebook at `path` shows, by what it calls them."""
    pictures = {}
    for cell in markdown_cells(notebook):
        for target in picture_targets(cell.source):
            file = os.path.abspath(path.parent / unquote(target))
            if os.path.isfile(file):
                pictures[target] = Path(file)
    return pictures


def _course_pictures(notebook: NotebookNode, path: Path) -> Files:
    """The pictures of a bundled notebook, by their places in the course's folder."""
    return data_files.by_name(_pictures(notebook, path).values(), NOTEBOOKS)


def _move_pictures(notebook: NotebookNode, path: Path) -> None:
    """Have a bundled notebook find its pictures from the top of the handout."""
    for target, file in _pictures(notebook, path).items():
        for cell in markdown_cells(notebook):
            cell.source = cell.source.replace(target, file.relative_to(NOTEBOOKS).as_posix())


def _student_files(
    private: list[Path], data: Sequence[str], no_other_data: bool, folder: Path
) -> set[Path]:
    """What goes out with the private notebooks: the files that `--data` lists, and no others."""
    homes, apart = list(map(data_files.home_of, private)), [folder.resolve()]
    if not (data or no_other_data):
        for home in homes:
            beside = islice(data_files.files_at(home, apart), 30)
            if names := ", ".join(file.relative_to(home).as_posix() for file in beside):
                raise KitError(
                    f"Files such as these lie beside the lab: {names}. Pass --data PATH for "
                    "each file, folder or pattern that students should get, or --no-other-data."
                )
    files = data_files.listed(data, homes, apart)
    for file in files:
        if file.suffix in (".py", ".md") and has_secrets(file):
            raise KitError(f"{file} has solution markers, which are removed only from notebooks.")
    data_files.refuse_grades(files)
    return files


def _autograder(folder: Path, paths: list[Path]) -> str:
    from .grading.gradescope import write_autograder  # the grader takes a second to import

    lab, *others = paths
    if others:
        raise KitError("--gradescope writes the autograder of one lab. Name just that one.")
    target = Path(f"{folder}_autograder.zip")  # not in the folder, since it holds the solutions
    if target.exists():
        raise KitError(f"{target} exists. Remove it, or hand out to another folder.")
    data = {} if lab in bundled() else data_files.whole_folder(data_files.home_of(lab), [folder])
    data_files.refuse_grades(data.values())
    write_autograder(target, lab, data)
    names = [name.as_posix() for name in data]
    return "\n  ".join(
        [f"For Gradescope, and not for students: {target}, which holds", lab.name, *names]
    )


def handout(
    folder: Path,
    notebooks: Sequence[str] = (),
    *,
    data: Sequence[str] = (),
    no_other_data: bool = False,
    install: str | None = None,
    verify: bool = False,
    gradescope: bool = False,
) -> Handout:
    """Write student versions of the named notebooks, or of the whole course.

    Nothing is overwritten, and nothing is written unless all of it can be.
    """
    course = bundled()
    paths = list(dict.fromkeys(map(find, notebooks))) or course
    private = [path for path in paths if path not in course]  # the others have kit.sample
    listed = _student_files(private, data, no_other_data, folder)
    contents: Contents = {}
    notes = []
    for path in paths:
        name = Path(path.name) if notebooks else path.relative_to(NOTEBOOKS)
        student = student_version(path)
        given = data_files.by_name(listed, data_files.home_of(path))
        files = given if path in private else _course_pictures(student, path)
        for question in read_questions(path).each:
            notes.append(f"{name} asks {question.heading}: {shorten(question.text, 60)}")
        pictures = {}
        for target, file in _pictures(student, path).items():
            if file in files.values():
                pictures[target] = file
            else:
                notes.append(f"{name} shows {target}, which stays behind unless --data lists it.")

        if install is not None:
            relink(student, beside=set())
            student = standalone(student, install, given, pictures)
            notes += [f"{name} has inside it: {file.as_posix()}" for file in given]
            files = {}
        elif notebooks and path in course:  # named ones all go to the top of the folder
            relink(student, beside={other.name for other in paths})
            _move_pictures(student, path)
        more: Contents = {name: student, **files}
        for place, content in more.items():
            if contents.setdefault(place, content) != content:  # notebooks may share a file
                raise KitError(f"Two files of the handout are called {place}. Rename one.")
        if verify:
            checks = counted(verify_solutions(path, given), "visible check")
            notes.append(f"Verified {path.name}: its solutions pass {checks}.")

    for name, content in contents.items():
        if (folder / name).exists():
            _refuse_stale(folder / name, content)
    if gradescope:
        notes.append(_autograder(folder.resolve(), paths))
    return _write(folder, contents, notes)


def copy_course(folder: Path) -> Handout:
    """The student version of everything, with the worked notebooks under solutions/."""
    contents: Contents = {}
    for path in bundled():
        name = path.relative_to(NOTEBOOKS)
        student = student_version(path)
        contents |= {name: student, **_course_pictures(student, path)}
        worked = {name: path, **_course_pictures(read(path), path)}
        contents |= {"solutions" / place: file for place, file in worked.items()}
    return _write(folder, contents, [])
