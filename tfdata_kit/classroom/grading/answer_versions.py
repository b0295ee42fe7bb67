"""Which of the values that a name held in a student's notebook is their answer.

A notebook goes on after an answer: a later cell may reuse its name or replace a value that it
reads, and may as well hold its correction. So a check is tried on up to three versions of the
student's names, where they differ.
"""

from collections import defaultdict
from enum import Enum, auto

from .rubric import Check, Rubric
from .work import Work, with_dependencies

Version = dict[str, int]  # for each name, the place of the statement whose value it has


class Moment(Enum):
    """When the student's names are looked at, in the order of trying."""

    CHECKED = auto()  # at their own copy of the check, so what they saw counts
    END = auto()
    DEFINED = auto()  # just after the last `def` of the answer


class BindingHistory:
    """Where each name was bound in one run of a student's statements."""

    def __init__(self, lab: Rubric, work: Work) -> None:
        self.lab, self.work = lab, work
        self._places: dict[str, list[int]] = defaultdict(list)
        # Of those, the places that bound it to what could be an answer.
        self.attempts: dict[str, list[int]] = defaultdict(list)

    def note(self, name: str, place: int, is_callable: bool) -> None:
        self._places[name].append(place)
        is_other_kind = self.lab.is_function.get(name) and not is_callable
        if not (is_other_kind or self.lab.is_stub(self.work.statements[place])):
            self.attempts[name].append(place)

    def _defined_at(self, name: str) -> int:
        attempts = self.attempts[name]
        definitions = [place for place in attempts if self.work.statements[place].is_definition]
        return max(definitions or attempts, default=-1)

    def version(self, check: Check, moment: Moment) -> Version:
        """The names that `check` depends on, at a moment. One bound later has its last value."""
        statements = self.work.statements
        end = len(statements)
        if moment is Moment.CHECKED and (checked := self.work.checked_at.get(check.task)):
            end = sum((statement.cell, statement.index) < checked for statement in statements)
        elif moment is Moment.DEFINED:
            end = 1 + max(map(self._defined_at, check.uses), default=end)
        versions = {}
        for name in with_dependencies(check.uses, statements) & self._places.keys():
            places = self.attempts[name] or self._places[name]
            versions[name] = max((place for place in places if place < end), default=max(places))
        return versions
