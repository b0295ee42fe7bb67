"""The course shows every public member of `tf.data.Dataset`, in code that is not folded away."""

import ast
import inspect

import tensorflow as tf

from tfdata_kit.course.notebooks import bundled, read, syntax

MEMBERS = {name for name in dir(tf.data.Dataset) if not name.startswith("_")}
SOURCES = {
    name
    for name in MEMBERS
    if isinstance(inspect.getattr_static(tf.data.Dataset, name), staticmethod)
}
MODULES = {"np", "pd", "tf", "keras", "kit", "os"}


def members_used(source):
    """Leaves out namesakes, such as `np.unique`, `tf.random` and `kit.load`."""
    for node in ast.walk(syntax(source)):
        if isinstance(node, ast.Attribute) and node.attr in MEMBERS:
            owner = ast.unparse(node.value)
            if node.attr in SOURCES:
                if owner == "tf.data.Dataset":
                    yield node.attr
            elif "(" in owner or owner.split(".")[0] not in MODULES:
                yield node.attr


def test_namesakes_do_not_count():
    source = (
        "np.unique(kit.load(tf.random.uniform(rng.random()))); tf.data.Dataset.range(3).take(1)"
    )
    assert set(members_used(source)) == {"range", "take"}


def test_every_member_of_dataset_is_shown():
    cells = [cell for path in bundled() for cell in read(path).cells if cell.cell_type == "code"]
    shown = [cell for cell in cells if not cell.metadata.get("jupyter", {}).get("source_hidden")]
    used = {name for cell in shown for name in members_used(cell.source)}
    assert sorted(MEMBERS - used) == []
