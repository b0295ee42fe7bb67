"""Fill in one assignment of the gradebook that Canvas, Moodle or Blackboard exported."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...errors import KitError, counted, suggest

_NUMBER = re.compile(r"\d+([.,]\d+)*")
_CANVAS_COLUMN = re.compile(r"(?s)(.*) \(\d+\)")  # Lab 3 (5678)
# Lab 3 [Total Pts: 20 Score] |5678, in the site's language. A total has "up to" before its points.
_BLACKBOARD_COLUMN = re.compile(
    r"(?s)(.*) \[[^]:]+: *([\d.,]+) (?!Percentage|Letter|Text|Complete)[^]]*\] *\|\d+"
)
_MOODLE_ID = re.compile(r"\D+(\d+)")  # Participant 1234, likewise
_WRITTEN = re.compile(r"Written \d+ \(max ([\d.]+)\)")
_EXEMPT = ("EX", "N/A")  # Canvas's words for excused, and for not assigned

Rows = list[list[str]]
Students = Sequence[tuple[str, str]]  # the name and the id of each


@dataclass(frozen=True)
class _Assignment:
    """A column of grades. Its `points` are as written, which shows the site's decimal mark."""

    heading: str
    title: str
    column: int
    points: str


def _read_table(path: Path) -> tuple[Rows, str, csv.Dialect]:
    """A CSV file's rows, and what it takes to write them again as they were."""
    content = path.read_bytes()
    encoding: str = json.detect_encoding(content)  # Blackboard's ".xls" is text in UTF-16
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:  # Excel's plain "CSV". Another code page's bytes pass through.
        encoding = "cp1252"
        text = content.decode(encoding, "surrogateescape")
    heading = text.lstrip().partition("\n")[0]
    dialect = csv.excel()
    dialect.delimiter = max(",;\t", key=heading.count)
    dialect.lineterminator = "\r\n" if heading.endswith("\r") else "\n"
    dialect.quoting = csv.QUOTE_ALL if heading.startswith('"') else csv.QUOTE_MINIMAL
    rows = [row for row in csv.reader(io.StringIO(text, newline=""), dialect) if any(row)]
    if len(rows) < 2:
        raise ValueError("it has no rows")
    return [row + [""] * (len(rows[0]) - len(row)) for row in rows], encoding, dialect


def _number(text: str) -> float:
    """As Canvas reads one: the last point or comma is the decimal mark."""
    return float(re.sub(r"[.,](?=.*[.,])", "", text).replace(",", "."))


def _canvas(rows: Rows) -> tuple[list[_Assignment], Rows]:
    """A platform's columns of grades, if the rows are its own, and the rows of the students."""
    for place, points in enumerate(rows[:4]):
        if points[0].strip() == "Points Possible":
            titles = map(_CANVAS_COLUMN.fullmatch, rows[0])
            assignments = [
                _Assignment(title[0], title[1], n, points[n])
                for n, title in enumerate(titles)
                if title
            ]
            return [
                assignment for assignment in assignments if _NUMBER.fullmatch(assignment.points)
            ], rows[place + 1 :]
    return [], []


def _blackboard(rows: Rows) -> tuple[list[_Assignment], Rows]:
    titles = map(_BLACKBOARD_COLUMN.fullmatch, rows[0])
    return [
        _Assignment(title[0], title[1], n, title[2]) for n, title in enumerate(titles) if title
    ], rows[1:]


def _moodle(rows: Rows) -> tuple[list[_Assignment], Rows]:
    """The headings are in the site's language, but the grade always stands before its maximum."""
    headings, *people = rows
    columns = [{row[n] for row in people} for n in range(len(headings))]
    if all(map(_MOODLE_ID.fullmatch, columns[0])):
        # From the right, since a group or a marker before the grade may be a number too.
        for n in reversed(range(2, len(headings) - 1)):
            is_maximum = len(columns[n + 1]) == 1
            if is_maximum and all(map(_NUMBER.fullmatch, columns[n] - {""} | columns[n + 1])):
                return [_Assignment(headings[n], headings[n], n, people[0][n + 1])], people
    return [], []


def _key(text: str) -> str:
    """Excel drops the zeros that an id begins with."""
    return unicodedata.normalize("NFC", text).strip().casefold().lstrip("0")


def _letters(name: str) -> str:
    """Moodle leaves some punctuation out of a folder's name."""
    return "".join(filter(str.isalpha, _key(name)))


def who(name: str, id: str) -> str:
    return name if id in ("", name) else f"{name} ({id})"


class Gradebook:
    """A platform's export, and the assignment in it that is to be filled in."""

    def __init__(self, path: Path, assignment: str | None) -> None:
        self.path = path
        try:
            self._rows, self._encoding, self._dialect = _read_table(path)
        except (ValueError, csv.Error):
            raise KitError(f"{path} is not a table of text. Export it as CSV.") from None
        for platform in _canvas, _blackboard, _moodle:
            assignments, self._people = platform(self._rows)
            if assignments:
                break
        else:
            raise KitError(
                f"{path} has no column that is graded in points. Give Canvas's gradebook export, "
                "Moodle's grading worksheet for the assignment, or Blackboard's gradebook download "
                "with the column shown as Score."
            )
        self._assignment = self._choose(assignments, assignment)
        # What comes before the grades says who a row is: names, numbers, logins and addresses.
        self._identities = [
            [_key(row[n]) for row in self._people] for n in range(assignments[0].column)
        ]
        self._is_moodle = platform is _moodle
        if self._is_moodle:
            self._identities[0] = [_MOODLE_ID.sub(r"\1", row[0]) for row in self._people]

    def _choose(self, assignments: list[_Assignment], asked: str | None) -> _Assignment:
        fitting = [
            assignment
            for assignment in assignments
            if not asked or _key(asked) in (_key(assignment.title), _key(assignment.heading))
        ]
        if len(fitting) != 1:
            advice = suggest("", [assignment.heading for assignment in assignments])
            raise KitError(f"Say which column of {self.path} to fill with --assignment. {advice}")
        if not _number(fitting[0].points):
            raise KitError(f"{fitting[0].title} is worth 0 points in {self.path}. Give it some.")
        return fitting[0]

    def _has_name(self, place: int, name: str, id: str) -> bool:
        """A Moodle team's folder has the group's number, which may also be a participant's."""
        names = self._people[place][:2]  # with anonymous submissions, it is in the first cell
        return not (self._is_moodle and id) or _letters(name) in map(_letters, names)

    def _places_by(self, column: list[str], students: Students) -> Iterator[int | None]:
        keys = [_key(id or name) for name, id in students]
        for student, key in zip(students, keys, strict=True):
            is_unique = column.count(key) == keys.count(key) == 1
            is_theirs = is_unique and self._has_name(column.index(key), *student)
            yield column.index(key) if is_theirs else None

    def places(self, students: Students) -> Sequence[int | None]:
        """The row of each (name, id). One column serves for all, and a match must be unique."""
        ways = {tuple(self._places_by(column, students)) for column in self._identities}
        best, *others = sorted(ways, key=lambda places: places.count(None))
        is_tied = others and others[0].count(None) == best.count(None)
        if is_tied or set(best) == {None}:
            raise KitError(
                f"No submission matches anybody in {self.path} beyond doubt. Export it from the "
                "same course, or name each student's file by their login there. The marks of a "
                "Moodle team assignment cannot be filled in: grade without --gradebook, and enter "
                "each team's mark in Moodle."
            )
        return best

    def fill(self, sheet: Path, overwrite: bool) -> str:
        """Write a copy beside `sheet` with its scores in it, and say who was passed over."""
        students, shares, notes = _read_sheet(sheet)
        column, points = self._assignment.column, self._assignment.points
        places = self.places(students)
        filled = 0
        for student, share, place in zip(students, shares, places, strict=True):
            if place is None:
                notes.append(f"Matches nobody, or several: {who(*student)!r}")
            elif self._people[place][column] in _EXEMPT:
                notes.append(f"Left as {self._people[place][column]}: {who(*student)!r}")
            else:
                grade = f"{share * _number(points):.2f}"
                has_comma = re.search(r",\d*$", points)
                self._people[place][column] = grade.replace(".", ",") if has_comma else grade
                filled += 1
        absence = "No grade, but may be one of the above" if None in places else "Did not submit"
        absent = (row for place, row in enumerate(self._people) if place not in places)
        notes += [f"{absence}: {', '.join(row[:2])!r}" for row in absent]

        target = import_path(sheet, self.path)
        if target.exists() and not overwrite:  # as it does after `grade --gradebook`
            earlier = target.with_stem(f"{target.stem}_earlier")
            if earlier.exists():
                raise KitError(f"{target} exists. Pass --overwrite to replace it.")
            notes.append(f"The file that had this name is now {target.rename(earlier)}.")
        with open(
            target, "w", encoding=self._encoding, errors="surrogateescape", newline=""
        ) as file:
            csv.writer(file, self._dialect).writerows(self._rows)
        what = f"{counted(filled, 'grade')} out of {points} for {self._assignment.title!r}"
        return "\n  ".join([f"To import: {target}, with {what}.", *notes])


def import_path(sheet: Path, export: Path) -> Path:
    return sheet.with_name(f"{sheet.stem}_import{export.suffix}")


def _points(row: dict[str, str], heading: str, most: float) -> float:
    with suppress(ValueError):
        if 0 <= (points := _number(row[heading])) <= most:
            return points
    raise KitError(
        f"{who(row['student'], row['student_id'])!r} has {row[heading]!r} in the column "
        f"{heading!r}. Enter a number from 0 to {most:g} in that cell."
    )


def _read_sheet(path: Path) -> tuple[Students, list[float], list[str]]:
    """The students in a sheet of `grade`'s, their shares of full marks, and any caution."""
    try:
        headings, *cells = _read_table(path)[0]
        rows = [dict(zip(headings, row, strict=False)) for row in cells]
        written = {
            match[0]: float(match[1]) for match in map(_WRITTEN.fullmatch, headings) if match
        }
        notes = []
        if written and not any(row[heading] for row in rows for heading in written):
            written = {}
            notes = ["Written answers do not count yet: mark them, and run tfdata-kit gradebook."]
        shares = []
        for row in rows:
            maxima = {"score": _number(row["max_score"]), **written}
            points = sum(_points(row, heading, most) for heading, most in maxima.items())
            shares.append(points / sum(maxima.values()))
        return [(row["student"], row["student_id"]) for row in rows], shares, notes
    except (KeyError, ValueError, ZeroDivisionError, csv.Error) as error:
        raise KitError(f"Expected {path} to be the sheet that grade wrote ({error}).") from None
