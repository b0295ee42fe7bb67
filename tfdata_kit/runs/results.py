"""What the runs of one command gave, as tables, and which of them was best."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Which way a figure is better, by a word in its name.
_HIGHER = re.compile(r"(^|_)(accuracy|acc|auc|f1|r2|precision|recall|score|per_second)($|_)", re.I)
_LOWER = re.compile(r"(^|_)(loss|error|mae|mse|rmse|seconds)($|_)", re.I)
_OWN_COLUMNS = ["run", "best", "status", "reason", "run_seconds"]


@dataclass(frozen=True)
class Run:
    """One execution. `status` is "ok", "failed" or "timeout"."""

    notebook: Path
    parameters: dict[str, Any]
    status: str
    reason: str
    seconds: float
    recorded: dict[str, Any]  # by kit.record

    @property
    def numbers(self) -> dict[str, float]:
        return {k: v for k, v in self.recorded.items() if isinstance(v, int | float)}

    def settings(self, names: Iterable[str]) -> str:
        return ", ".join(f"{name}={self.parameters[name]}" for name in names)


@dataclass(frozen=True)
class Goal:
    """The figure by which runs are compared."""

    figure: str
    is_highest: bool

    def __str__(self) -> str:
        return f"{'highest' if self.is_highest else 'lowest'} {self.figure}"


@dataclass(frozen=True)
class Results:
    """Every run of one command. `defaults` are the notebook's own parameters."""

    folder: Path
    runs: list[Run]
    defaults: dict[str, Any]
    asked_goal: Goal | None = None

    @property
    def failed(self) -> bool:
        return any(run.status != "ok" for run in self.runs)

    @property
    def recorded_names(self) -> list[str]:
        return list(dict.fromkeys(name for run in self.runs for name in run.recorded))

    @property
    def varied(self) -> list[str]:
        """The parameters that differ from run to run."""
        first = self.runs[0].parameters
        return [name for name in first if any(r.parameters[name] != first[name] for r in self.runs)]

    @property
    def goal(self) -> Goal | None:
        """What was asked for, or else the first figure whose name says what is better.

        It need not be a number: a NaN is recorded as text, and must not pass the goal on.
        """
        if self.asked_goal:
            return self.asked_goal
        for name in self.recorded_names:
            if _LOWER.search(name) or _HIGHER.search(name):
                return Goal(name, is_highest=not _LOWER.search(name))
        return None

    @property
    def best(self) -> list[Run]:
        """The finished runs of a sweep that meet the goal: several if they tie."""
        goal = self.goal
        if not goal or len(self.runs) == 1:
            return []
        finished = [run for run in self.runs if run.status == "ok" and goal.figure in run.numbers]
        values = [run.numbers[goal.figure] for run in finished]
        top = (max if goal.is_highest else min)(values, default=None)
        return [run for run in finished if run.numbers[goal.figure] == top]

    @property
    def verdict(self) -> str:
        """A sentence on the best run of a sweep."""
        if self.best:
            best = (f"{run.notebook.stem} ({run.settings(self.varied)})" for run in self.best)
            return f"Best, by {self.goal}: {', '.join(best)}."
        if all(run.status != "ok" for run in self.runs):
            reasons = list(dict.fromkeys(run.reason for run in self.runs))
            return "\n".join(["Every run failed.", *reasons[:5]])
        if self.goal:
            return f"No run is marked best: none finished with a number for {self.goal.figure!r}."
        return "No run is marked best. Name a recorded figure with --highest or --lowest."

    def table(self, parameters: list[str]) -> list[list[Any]]:
        """A header, and a row for each run: its results first, then these parameters."""
        # No two columns may share a name.
        given = [f"{name} (parameter)" if name in _OWN_COLUMNS else name for name in parameters]
        taken = [*_OWN_COLUMNS, *given]
        recorded = [f"{name} (recorded)" if name in taken else name for name in self.recorded_names]
        header = ["run", *recorded, "best", *given, "status", "reason", "run_seconds"]
        rows: list[list[Any]] = [header]
        best = self.best
        for run in self.runs:
            values = self.defaults | run.parameters
            rows.append(
                [run.notebook.stem]
                + [run.recorded.get(name) for name in self.recorded_names]
                + ["best" if run in best else ""]
                + [values[name] for name in parameters]
                + [run.status, run.reason, run.seconds]
            )
        return rows

    def __str__(self) -> str:
        lines = [f"{r.notebook.name}: {r.status}. {r.reason}".strip() for r in self.runs]
        lines += [self.verdict] if len(self.runs) > 1 else []
        return "\n".join([*lines, f"Report: {self.folder / 'report.html'}"])
