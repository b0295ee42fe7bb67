"""The rules of the package's structure."""

import ast
import json
import pickle
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

import tfdata_kit as kit

PACKAGE = Path(kit.__file__).parent
LAYERS = [
    "cli",
    "widgets",
    "classroom",
    "runs",
    "audit",
    "loading",
    "diagnose",
    "pipelines",
    "records",
    "course",
    "pictures",
    "elements",
]


def depth(module):
    part = (*module.split("."), "")[1]
    return LAYERS.index(part) if part in LAYERS else len(LAYERS)


def imports():
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name(
                    "." * node.level + (node.module or ""), module.rpartition(".")[0]
                )
                yield from ((module, f"{base}.{alias.name}") for alias in node.names)


def test_imports_run_one_way():
    own = [(module, name) for module, name in imports() if name.startswith("tfdata_kit.")]
    assert own and [pair for pair in own if depth(pair[1]) < depth(pair[0])] == []


def test_no_modules_import_each_other():
    needs = {module: set() for module, _ in imports()}
    for module, name in imports():
        needs[module] |= {name, name.rpartition(".")[0]} & needs.keys()
    assert "tfdata_kit.records.report" in needs["tfdata_kit.records.survey"]
    TopologicalSorter(needs).prepare()  # which raises at a cycle


def test_only_widgets_import_ipywidgets():
    assert {m.split(".")[1] for m, name in imports() if name.startswith("ipywidgets")} == {
        "widgets"
    }


@pytest.mark.parametrize("name", kit.__all__)
def test_a_public_name_has_an_example_and_a_place_in_the_reference(name):
    assert ">>>" in getattr(kit, name).__doc__
    assert f"`{name}" in (PACKAGE.parent / "docs/reference.md").read_text(encoding="utf-8")


def test_editors_see_each_public_name_where_it_really_is():
    stub = ast.parse((PACKAGE / "__init__.pyi").read_text(encoding="utf-8"))
    imported = [node for node in stub.body if isinstance(node, ast.ImportFrom)]
    homes = {alias.asname: node.module for node in imported for alias in node.names}
    assert sorted(homes) == kit.__all__
    for name, module in homes.items():
        assert getattr(import_module(f"tfdata_kit.{module}"), name) is getattr(kit, name)


def test_importing_the_kit_loads_no_library():
    code = "import sys, tfdata_kit; print({'tensorflow', 'numpy', 'IPython'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.slow
def test_the_helper_loads_no_tool_and_no_polars():
    code = """
import sys, tensorflow as tf, tfdata_kit as kit
digits = tf.data.Dataset.from_tensor_slices((tf.zeros([3, 28, 28]), [1, 0, 1]))
kit.sample("val.csv"), kit.show(tf.zeros([28, 28])), kit.browse(digits)

@kit.check("An answer that raises")
def _(expect):
    expect.equal(tf.ones(2) + tf.ones(3), 1)

print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    tools = ["classroom", "runs", "audit", "loading", "diagnose", "pipelines", "records"]
    assert "tfdata_kit.widgets.browser" in loaded and "tfdata_kit.course.why" in loaded
    assert not {"polars", *(f"tfdata_kit.{tool}" for tool in tools)} & set(loaded)


def test_notebooks_use_only_public_names():
    notebooks = [*(PACKAGE.parent / "notebooks").rglob("*.ipynb")]
    cells = [cell for path in notebooks for cell in json.loads(path.read_bytes())["cells"]]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    assert not re.search(r"(from|import) tfdata_kit\.", code)
    imported = ", ".join(re.findall(r"^from tfdata_kit import (.+)", code, re.M))
    assert set(imported.split(", ")) <= set(kit.__all__)
    assert {"load"} <= set(re.findall(r"(?<![-\w])kit\.(\w+)", code)) <= set(kit.__all__)


def test_the_kit_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(kit)) is kit
