"""Find what each student sent, and take its code apart."""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import KitError
from ..notebooks import read, syntax
from .rubric import check_call

_CLUTTER = re.compile(r"\..*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini", re.IGNORECASE)


@dataclass(frozen=True)
class Problem:
    """Something that went wrong outside a check. `source` is the code that it happened in."""

    kind: str
    message: str
    source: str = ""


@dataclass(frozen=True)
class Statement:
    """A top-level statement. Running them one by one lets a mistake cost no more than itself."""

    cell: int
    node: ast.stmt
    source: str


@dataclass(frozen=True)
class Submission:
    """A student's code, without their copies of the checks."""

    name: str
    statements: list[Statement] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def submission(name: str, path: Path) -> Submission:
    """Read one file. What is wrong with it becomes a problem, never an exception."""
    found = Submission(name)
    try:
        cells = read(path).cells
    except (KitError, OSError) as error:
        return Submission(name, problems=[Problem("not a notebook", str(error))])
    for number, cell in enumerate(cells, 1):
        if cell.cell_type != "code":
            continue
        try:
            # What follows %%time or %%capture is ordinary code.
            nodes = syntax(re.sub(r"\A\s*%%(time|capture)\b.*", "", cell.source)).body
            kept = [Statement(number, n, ast.unparse(n)) for n in nodes if not check_call(n)]
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            message = f"Cell {number} is not valid Python: {error}".replace("<unknown>, ", "")
            found.problems.append(Problem("syntax error", message, cell.source))
        else:
            found.statements.extend(kept)
    return found


def _in_folder(folder: Path, answers: Collection[str]) -> list[Submission]:
    """The notebook in a student's folder that answers most. Equals are all graded."""

    def rank(candidate: Submission) -> tuple[int, int]:
        code = "\n".join(s.source for s in candidate.statements)
        code += "\n".join(problem.source for problem in candidate.problems)
        named = sum(bool(re.search(rf"\b{name}\b", code)) for name in answers)
        return named, -code.count("your code here")

    candidates = []
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        # solutions/ is where `tfdata-kit lab` keeps the worked notebooks.
        passed_over = "solutions" in parts[:-1] or any(map(_CLUTTER.fullmatch, parts))
        if ".ipynb" in path.name.lower() and path.is_file() and not passed_over:
            candidates.append(submission("/".join([folder.name, *parts]), path))
    if not candidates:
        problem = Problem("not a notebook", f"{folder.name} holds no .ipynb file.")
        return [Submission(folder.name, problems=[problem])]
    top = max(map(rank, candidates))
    best = {tuple(s.source for s in c.statements): c for c in candidates if rank(c) == top}
    if len(best) > 1:
        return list(best.values())
    (only,) = best.values()
    return [Submission(folder.name, only.statements, only.problems)]


def gather(folder: Path, answers: Collection[str], skip: Collection[Path]) -> Iterator[Submission]:
    """One submission for each file or folder in `folder`, other than those in `skip`."""
    if not folder.exists():
        raise KitError(f"{folder} does not exist. Name the folder that holds the submissions.")
    skipped = {path.resolve() for path in skip}
    for path in sorted(folder.iterdir()) if folder.is_dir() else [folder]:
        if _CLUTTER.fullmatch(path.name) or (path != folder and path.resolve() in skipped):
            continue
        yield from _in_folder(path, answers) if path.is_dir() else [submission(path.name, path)]
