"""Turn command-line text into the values that a `parameters` cell declares, and advice back."""

import ast
import csv
import itertools
import json
import math
import re
import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from ..course.notebooks import is_parameters, read, syntax
from ..errors import KitError, suggest
from ..loading.options import Options

MOST_RUNS = 500
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_UNKNOWN = "Any"  # the type of a default that says nothing, such as None or `os.cpu_count()`
# An option of `kit.load` as a message gives it, with a value or without.
_TEXT = r"""'[^']*'|"[^"]*\""""
_ADVICE = re.compile(
    rf"(?<![^\s(])({'|'.join(option.name for option in fields(Options))})="
    rf"({_TEXT}|[{{(\[](?:{_TEXT}|[^'\"])*?[}})\]]|-?\w*)"
)
_AS_JSON = str.maketrans("()'", '[]"')


@dataclass(frozen=True)
class Parameter:
    """A parameter's default, and its type as written or else that of the default."""

    default: Any
    type: str


def _type_of(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"list[{_type_of(next(iter(value), None))}]"
    return _UNKNOWN if value is None else type(value).__name__


def declared(path: Path) -> dict[str, Parameter]:
    """The parameters of a notebook."""
    cell = next(filter(is_parameters, read(path).cells), None)
    if cell is None:
        return {}
    try:
        nodes = syntax(cell.source).body
    except SyntaxError as error:
        raise KitError(f"{path.name}: the parameters cell is not valid Python: {error}") from None
    lines = cell.source.split("\n")
    parameters: dict[str, Parameter] = {}
    for node in nodes:
        if not isinstance(node, ast.Assign | ast.AnnAssign) or not node.value:
            continue
        parameter = _worked_out(ast.unparse(node.value), parameters)
        # papermill passes over an annotation with a `|`, but takes one in a type comment.
        comment = re.search(r"#\s*type:\s*(?!ignore)([\w|,\[\]]+)", lines[node.lineno - 1])
        if isinstance(node, ast.AnnAssign):
            name, kind = ast.unparse(node.target), ast.unparse(node.annotation)
        else:
            name, kind = ast.unparse(node.targets[0]), comment[1] if comment else parameter.type
        parameters[name] = Parameter(parameter.default, kind)
    return parameters


def _worked_out(expression: str, earlier: dict[str, Parameter]) -> Parameter:
    """A default such as `2**10` or `4 * batch_size`. One that calls a function stays as text."""
    known = {
        name: parameter.default for name, parameter in earlier.items() if parameter.type != _UNKNOWN
    }
    try:
        default = eval(expression, {"__builtins__": {}}, known)
    except Exception:
        return Parameter(expression, _UNKNOWN)
    return Parameter(default, _type_of(default))


def _split(text: str) -> list[str]:
    return next(csv.reader([text], skipinitialspace=True), [])


def _alternatives(kind: str) -> list[str]:
    """The types in a union, or the one type that is none."""
    match ast.parse(kind, mode="eval").body:
        case ast.BinOp(left=left, right=right):
            return _alternatives(ast.unparse(left)) + _alternatives(ast.unparse(right))
        case ast.Subscript(value=ast.Name(id="Optional"), slice=inner):
            return [*_alternatives(ast.unparse(inner)), "None"]
    return [kind]


def _convert(text: str, kind: str) -> Any:
    """`text` as a value of the type written `kind`, or `ValueError`."""
    kinds = _alternatives(kind)
    if "str" in kinds:
        # Any text is a str, so str has the last turn, and a list must be written as JSON.
        kinds.sort(key=lambda alternative: alternative == "str")
        if not text.startswith("["):
            kinds = [alternative for alternative in kinds if not alternative.startswith("list")]
    for alternative in kinds:
        with suppress(ValueError):
            return _convert_to_one_type(text, alternative)
    raise ValueError(text)


def _convert_to_one_type(text: str, kind: str) -> Any:
    name, _, inner = kind.lower().removesuffix("]").partition("[")
    match name:
        case "list" | "tuple" if not text.startswith("["):
            item_kind = inner.split(",")[0] or "str"
            return [_convert(item, item_kind) for item in _split(text)]
        case "dict" if not text.lstrip().startswith("{"):
            raise ValueError(text)
        case "list" | "tuple" | "dict":
            return json.loads(text)
        case "bool" if text.lower() in _TRUTH:
            return _TRUTH[text.lower()]
        case "none" if text.lower() == "none":
            return None
        case "bool" | "none":
            raise ValueError(text)
        case "int":
            return int(text)
        case "float":
            return float(text)
        case "any":  # as JSON or else Python reads it, so 007 stays text
            for reader in json.loads, ast.literal_eval:
                with suppress(ValueError, SyntaxError):
                    value = reader(text)
                    return value if isinstance(value, int | float | list | dict | None) else text
    return text


def _value(name: str, text: str, parameter: Parameter) -> Any:
    try:
        return _convert(text, parameter.type)
    except ValueError:
        example = f"its default is {json.dumps(parameter.default, default=str)}"
        raise KitError(f"{name} takes {parameter.type}, not {text!r} ({example}).") from None


def _merged(earlier: Any, later: Any) -> Any:
    """Dicts are merged at every depth, so that advice on one column adds to that on another."""
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {key: _merged(earlier.get(key), value) for key, value in later.items()}


def combinations(
    path: Path, fixed: Sequence[Sequence[str]], sweeps: Sequence[Sequence[str]]
) -> list[dict[str, Any]]:
    """The parameters of each run. Anything that the notebook would not understand is refused."""
    known = declared(path)
    choices: dict[str, list[Any]] = {}
    given = [(name, [text]) for name, text in fixed]
    given += [(name, _split(text)) for name, text in sweeps]
    for name, texts in given:
        if name not in known:
            raise KitError(f"{path.name} has no parameter {name!r}. {suggest(name, known)}")
        earlier = choices.get(name)
        adds_keys = known[name].type.startswith("dict") and len(earlier or []) == 1
        if (earlier and not adds_keys) or not texts:
            raise KitError(f"Give {name!r} once, with at least one value.")
        choices[name] = [_value(name, text, known[name]) for text in texts]
        if earlier:
            choices[name] = [_merged(earlier[0], more) for more in choices[name]]
    if math.prod(map(len, choices.values())) > MOST_RUNS:
        raise KitError(f"The sweep has over {MOST_RUNS} combinations. Split it up.")
    runs = itertools.product(*choices.values())
    return [dict(zip(choices, values, strict=True)) for values in runs]


def as_options(message: str, parameters: Collection[str]) -> str:
    """A message of `kit.load`'s, with its advice as `run` takes it for these `parameters`.

    >>> print(as_options("Pass header=False or split='val'.", ["layout", "split"]))
    Pass -p layout '{"header": false}' or -p split val.
    """

    def option(advice: re.Match[str]) -> str:
        name, written = advice.groups()
        try:
            value = json.dumps(ast.literal_eval(written), ensure_ascii=False)
        except (ValueError, SyntaxError, TypeError):  # a placeholder, such as (height, width)
            value = written.translate(_AS_JSON) or "..."
        if name in ("split", "like") and name in parameters:
            return f"-p {name} " + shlex.quote(value.strip('"'))
        return "-p layout " + shlex.quote(f'{{"{name}": {value}}}')

    return _ADVICE.sub(option, message) if "layout" in parameters else message
