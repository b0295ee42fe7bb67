"""What grading writes: the sheet, a page for each student, a chart and the written answers."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ...course import pages
from ...course.spreadsheets import write_sheet
from ...markup import tag
from .gradebook import who
from .marking import Grade
from .rubric import Rubric
from .written import Questions

_NOT_RUN = "could not be run"
_COLOURS = {"right": "#2e7d32", "wrong": "#e69f00", "not attempted": "#bdbdbd", _NOT_RUN: "#7b1fa2"}
# Not simply \W, which takes in the vowel signs of Hindi and Thai.
_NOT_IN_FILE_NAMES = re.compile(r"[^\w\u0300-\u1fff-]+")
_MOST_NAME_BYTES = 150  # file systems stop at 255


@dataclass(frozen=True)
class StudentGrade:
    """A student and their grade."""

    student: str
    id: str
    grade: Grade

    @property
    def who(self) -> str:
        return who(self.student, self.id)


class Outputs:
    """Where the results go: to a sheet, and beside it."""

    def __init__(self, sheet: Path) -> None:
        endings = "feedback", "tasks.png", "written.html"
        self.paths = [sheet, *(sheet.with_name(f"{sheet.stem}_{ending}") for ending in endings)]
        self.sheet, self.feedback, self.chart, self.written = self.paths

    def write(
        self, title: str, rows: list[StudentGrade], questions: Questions, lab: Rubric
    ) -> list[str]:
        """Replace what an earlier grading wrote, and no other file. Say where each part is."""
        self.feedback.mkdir(parents=True, exist_ok=True)
        for page in filter(pages.is_page, self.feedback.glob("*.html")):
            page.unlink()
        taken = {path.stem.casefold() for path in self.feedback.glob("*.html")}
        table = []
        for row in rows:
            page = self.feedback / _page_name(row.who, taken)
            pages.write_page(page, f"{row.who}: {title}", _feedback(row.grade))
            table.append(_cells(row, questions, lab, f"{self.feedback.name}/{page.name}"))
        # Without a byte order mark, Excel garbles accents.
        write_sheet(self.sheet, [table[0].keys(), *map(dict.values, table)], "utf-8-sig")
        _write_chart(self.chart, title, [row.grade for row in rows])
        places = [f"Sheet: {self.sheet}", f"Feedback: {self.feedback}", f"Chart: {self.chart}"]
        if questions.each:
            answers = _written(rows, questions, lab)
            pages.write_page(self.written, f"Written answers: {title}", answers)
            places.append(f"Written answers: {self.written}")
        return places


def _page_name(who: str, taken: set[str]) -> str:
    """A file name that differs by more than letter case from those `taken`, which it joins."""
    stem = _NOT_IN_FILE_NAMES.sub("_", who).strip("_-") or "student"
    stem = stem.encode()[:_MOST_NAME_BYTES].decode(errors="ignore")
    unique, count = stem, 1
    while unique.casefold() in taken:
        count += 1
        unique = f"{stem}_{count}"
    taken.add(unique.casefold())
    return f"{unique}.html"


def _cells(row: StudentGrade, questions: Questions, lab: Rubric, page: str) -> dict[str, object]:
    """A row of the sheet, by its headings."""
    grade, work = row.grade, row.grade.work
    first = {
        "student": row.student,
        "student_id": row.id,
        "submission": work.file,
        "score": grade.score,
        "max_score": grade.max_score,
        "status": grade.status,
    }
    last: dict[str, object] = {question.heading: "" for question in questions.each}
    if lab.student:
        last["student_parameter"] = work.student
    last |= {"feedback": page, "passed_over": work.passed_over}
    tasks: dict[str, float] = defaultdict(float)
    for mark in grade.marks:
        task = mark.check.task
        tasks[f"{task} (task)" if task in first | last else task] += mark.points
    return {**first, **tasks, **last}


def _written(rows: list[StudentGrade], questions: Questions, lab: Rubric) -> Iterator[str]:
    """Question by question, with the students in the order of the sheet."""
    for question in questions.each:
        yield tag("h2", question.heading)
        yield tag("p", question.text, "white-space: pre-wrap")
        for row in rows:
            yield tag("h4", row.who)
            yield tag("pre", questions.answer(question, row.grade.work, lab.answers))


def _feedback(grade: Grade) -> Iterator[str]:
    yield tag("p", f"{grade.score:g} of {grade.max_score:g} points for {grade.work.file}")
    if grade.remarks:
        yield tag("h2", "About what you sent")
        yield from (tag("pre", remark) for remark in grade.remarks)
    if not grade.work.is_notebook:
        return
    yield tag("h2", "The tasks")
    for mark in grade.marks:
        yield tag(
            "h3", f"{mark.check.name}: {mark.status} ({mark.points:g} of {mark.check.points:g})"
        )
        yield tag("pre", mark.message)
        if mark.picture:
            yield pages.image(base64.b64decode(mark.picture), "Expected, and yours")


def _write_chart(path: Path, title: str, grades: list[Grade]) -> None:
    checks = [mark.check.name for mark in grades[0].marks]
    statuses = [[m.status if m.status in _COLOURS else _NOT_RUN for m in g.marks] for g in grades]
    places = range(len(checks))
    figure = Figure(figsize=(8, 1.6 + 0.4 * len(checks)), layout="constrained")
    axes = figure.subplots()
    left = 0
    for status, colour in _COLOURS.items():
        students = (np.array(statuses) == status).sum(axis=0)
        axes.barh(places, students, left=left, color=colour, label=status)
        left = left + students
    axes.set_yticks(places, checks, parse_math=False)
    axes.set_title(title, parse_math=False)
    axes.set_xlabel("students")
    axes.invert_yaxis()
    axes.locator_params("x", integer=True)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path)
