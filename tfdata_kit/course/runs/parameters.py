"""Turn command-line text into the values that a notebook's `parameters` cell declares."""

import ast
import csv
import itertools
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import KitError, suggest
from ..notebooks import is_parameters, read, syntax

MOST_RUNS = 500
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Parameter:
    """A parameter's default, and its type as written or else that of the default."""

    default: Any
    type: str


def _type_of(value: Any) -> str:
    if isinstance(value, list | tuple) and value:
        return f"list[{_type_of(value[0])}]"
    return "str" if value is None else type(value).__name__


def declared(path: Path) -> dict[str, Parameter]:
    """The parameters of a notebook."""
    found = {}
    tagged = list(filter(is_parameters, read(path).cells))
    try:
        nodes = syntax(tagged[0].source).body if tagged else []
    except SyntaxError as error:
        raise KitError(f"{path.name}: the parameters cell is not valid Python: {error}") from None
    lines = tagged[0].source.split("\n") if tagged else []
    for node in nodes:
        if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
            continue
        try:
            default = ast.literal_eval(node.value)
        except ValueError:
            default = ast.unparse(node.value)
        if isinstance(node, ast.AnnAssign):
            found[ast.unparse(node.target)] = Parameter(default, ast.unparse(node.annotation))
        else:
            # papermill passes over an annotation with a `|`, but takes one in a type comment.
            comment = re.search(r"#\s*type:\s*(?!ignore)([\w|,\[\]]+)", lines[node.lineno - 1])
            kind = comment[1] if comment else _type_of(default)
            found[ast.unparse(node.targets[0])] = Parameter(default, kind)
    return found


def _split(text: str) -> list[str]:
    return next(csv.reader([text], skipinitialspace=True), [])


def _convert(text: str, kind: str) -> Any:
    """`text` as a value of the type written `kind`, or `ValueError`."""
    if kind.startswith("Optional["):
        kind = f"{kind[9:-1]} | None"
    if isinstance(union := ast.parse(kind, mode="eval").body, ast.BinOp):
        # Any text is a str, so str has the last turn, and a list must be written as JSON.
        for part in sorted(
            map(ast.unparse, [union.left, union.right]), key=lambda k: "str" in k[:3]
        ):
            with suppress(ValueError):
                if not part.startswith("list") or text.startswith("[") or "str" not in kind[:3]:
                    return _convert(text, part)
        raise ValueError(text)
    name, _, inner = kind.lower().removesuffix("]").partition("[")
    if name in ("list", "tuple") and not text.startswith("["):
        return [_convert(item, inner.split(",")[0] or "str") for item in _split(text)]
    if name in ("list", "tuple", "dict"):
        if isinstance(value := json.loads(text), dict if name == "dict" else list):
            return value
    elif name == "bool":
        if text.lower() in _TRUTH:
            return _TRUTH[text.lower()]
    elif name == "none":
        if text.lower() == "none":
            return None
    else:
        return {"int": int, "float": float}.get(name, str)(text)
    raise ValueError(text)


def combinations(
    path: Path, fixed: Sequence[Sequence[str]], sweeps: Sequence[Sequence[str]]
) -> list[dict[str, Any]]:
    """The parameters of each run. Anything that the notebook would not understand is refused."""
    known = declared(path)
    choices: dict[str, list[Any]] = {}
    for name, texts in [(k, [v]) for k, v in fixed] + [(k, _split(v)) for k, v in sweeps]:
        if name not in known:
            raise KitError(f"{path.name} has no parameter {name!r}. {suggest(name, known)}")
        if name in choices or not texts:
            raise KitError(f"Give {name!r} once, with at least one value.")
        choices[name] = []
        for text in texts:
            try:
                choices[name].append(_convert(text, known[name].type))
            except ValueError:
                example = f"its default is {json.dumps(known[name].default, default=str)}"
                kind = known[name].type
                raise KitError(f"{name} takes {kind}, not {text!r} ({example}).") from None
    runs = list(itertools.islice(itertools.product(*choices.values()), MOST_RUNS + 1))
    if len(runs) > MOST_RUNS:
        raise KitError(f"The sweep has over {MOST_RUNS} combinations. Split it up.")
    return [dict(zip(choices, values, strict=True)) for values in runs]
