"""Grade a class."""

import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from ...course.notebooks import bundled, find
from ...course.processes import cores
from ...errors import KitError
from ...progress_bars import progress_bar
from .. import data_files
from ..data_files import Files
from .download import Student, find_download
from .gradebook import Gradebook, import_path
from .kernel import Kernels
from .marking import Grade, mark
from .rubric import Rubric, read_rubric
from .sent_files import on_disk
from .sheet import Outputs, StudentGrade
from .submissions import works_of
from .work import Problem, read_work
from .written import read_questions


@dataclass(frozen=True)
class Graded:
    """The grades, and what the instructor is told of them."""

    rows: list[StudentGrade]
    notes: list[str]

    def __str__(self) -> str:
        mean = fmean(row.grade.score for row in self.rows)
        max_score = self.rows[0].grade.max_score
        lines = [f"Graded {len(self.rows)}; the mean is {mean:.1f} of {max_score:g}."]
        for row in self.rows:
            if row.grade.status != "ok":
                lines.append(f"  {row.who!r}: {row.grade.status}")
            if passed_over := row.grade.work.passed_over:
                lines.append(f"  {row.who!r}: passed over {passed_over!r}")
        return "\n".join(lines + self.notes)


def _require_room(outputs: Outputs, paths: list[Path], overwrite: bool) -> None:
    """Find out now, and not after an hour of grading, that the results cannot be written."""
    try:
        for path in paths:
            if not path.exists():
                continue
            if not overwrite:
                raise KitError(f"{path} exists. Choose another name, or pass --overwrite.")
            if path == outputs.feedback:
                tempfile.TemporaryFile(dir=path).close()
            else:
                open(path, "a").close()  # Excel locks a sheet that is open in it
        outputs.sheet.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=outputs.sheet.parent).close()
    except OSError as error:
        raise KitError(f"-o {outputs.sheet} cannot be written: {error}. Choose another.") from None


def _handed_in(source: Path, students: list[Student], home: Path) -> list[Path]:
    """What is the students' own, and so no data of the lab's."""
    if source.resolve() != home.resolve():
        return [source]
    files = (f for student in students for sent in student.attempts.values() for f in sent)
    # In the lab's own folder, a file or folder with no notebook or zip in it is the lab's.
    return [source / file.parts[0] for file in files if file.may_hold_work]


def require_full_marks(path: Path, lab: Rubric, data: Files, kernels: Kernels) -> None:
    """Stop unless the instructor's own solution passes every check."""
    worked = mark(read_work(on_disk(path, (path.name,))), lab, data, kernels)
    causes = "\n".join(worked.remarks)
    for verdict in worked.marks:
        if verdict.status != "right":
            raise KitError(
                f"Nothing was graded: the solution in {path.name} does not pass its own "
                f"{verdict.check.name!r} ({verdict.status}).\n{verdict.message}\n{causes}"
            )


def best_grade(student: Student, lab: Rubric, data: Files, kernels: Kernels) -> Grade:
    works = works_of(student, lab)
    grades = [mark(work, lab.for_student(work.student), data, kernels) for work in works]
    return max(grades, key=lambda grade: grade.score)


def _flag_values(grades: list[Grade], default: object) -> None:
    """Add a flag where `student` was not set, or was set as somebody else did."""
    values = [str(grade.work.student).strip().casefold() for grade in grades]
    for grade, value in zip(grades, values, strict=True):
        if value in ("", str(default).casefold()):
            message = "You did not set `student` to a value of your own in the parameters cell."
            if grade.work.statements:
                grade.problems.append(Problem("student not set", message))
        elif values.count(value) > 1:
            grade.problems.append(
                Problem("student shared", "Somebody else set `student` as you did.")
            )


def _grade_all(
    path: Path, lab: Rubric, students: list[Student], data: Files, kernels: Kernels, jobs: int
) -> list[StudentGrade]:
    rows = []
    with kernels, ThreadPoolExecutor(jobs) as pool:
        try:
            solution = pool.submit(require_full_marks, path, lab, data, kernels)
            grades = pool.map(lambda student: best_grade(student, lab, data, kernels), students)
            solution.result()
            with progress_bar("Grading", len(students), " students") as bar:
                for student in students:
                    rows.append(StudentGrade(student.name, student.id, next(grades)))
                    bar.update()
        finally:
            kernels.stop.set()  # after an error or Ctrl+C, this ends the kernels still running
            pool.shutdown(cancel_futures=True)
    return rows


def grade(
    notebook: str | Path,
    submissions: Path,
    out: Path,
    *,
    platform: str | None = None,
    gradebook: Path | None = None,
    assignment: str | None = None,
    data: Sequence[str] = (),
    no_other_data: bool = False,
    timeout: float = 60,
    memory: int = 3000,
    jobs: int | None = None,
    overwrite: bool = False,
) -> Graded:
    """Grade every student in a folder or a zip with the checks of the instructor's `notebook`."""
    path = find(notebook)
    lab, questions = read_rubric(path), read_questions(path)
    if out.suffix.lower() != ".csv":
        raise KitError(f"-o names the sheet, such as grades.csv, and cannot be {str(out)!r}.")
    if assignment and not gradebook:
        raise KitError("--assignment names a column of the export that --gradebook gives.")
    outputs = Outputs(out)
    written, instructors_files, book = list(outputs.paths), [path], None
    if gradebook:
        written.append(import_path(out, gradebook))
        if gradebook.resolve() in map(Path.resolve, written):
            raise KitError(f"-o {out} would replace the export. Choose another name.")
        instructors_files.append(gradebook)
        book = Gradebook(gradebook, assignment)
    _require_room(outputs, written, overwrite)
    instructors_files += written

    students, notes = find_download(submissions, platform, skip=instructors_files)
    if book:
        book.places([(student.name, student.id) for student in students])

    home = data_files.home_of(path)
    apart = {file.resolve() for file in instructors_files + _handed_in(submissions, students, home)}
    if data or no_other_data or path in bundled():  # the bundled labs have kit.sample
        files = data_files.by_name(data_files.listed(data, [home], apart), home)
    else:
        files = data_files.whole_folder(home, apart)

    kernels = Kernels(timeout, memory)
    rows = _grade_all(path, lab, students, files, kernels, jobs or min(cores(), 4))
    if lab.student:
        _flag_values([row.grade for row in rows], lab.student.student)
    notes += outputs.write(path.stem, rows, questions, lab)
    if book:
        notes.append(book.fill(out, overwrite))
    return Graded(rows, notes)
