"""A TensorFlow that moves a private name costs the three tools a message, and nothing else."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest
import tensorflow as tf

import tfdata_kit as kit
from tfdata_kit.pipelines import tf_private
from tfdata_kit.pipelines.tf_private.support import why_unsupported

PIPELINES = Path(tf_private.__file__).parents[1]
MESSAGE = "private names have changed"


def moved(name):
    """Make the kit's look-up of a name fail, while TensorFlow itself still finds it."""
    resolve = tf_private.resolve_name
    return tf_private, "resolve_name", lambda path: resolve(path.replace(name, "moved_away"))


CHANGES = {
    "the map class": lambda: moved("_MapDataset"),
    "the structure module": lambda: moved("structure"),
    "the op registry": lambda: moved("op_def_registry"),
    "eager execution": lambda: moved("quick_execute"),
    "a dataset's types": lambda: (tf.data.Dataset, "_flat_types", property(lambda _: [])),
    "a dataset's inputs": lambda: (type(tf.data.Dataset.range(1).map(abs)), "_inputs", None),
}


@pytest.mark.parametrize("change", CHANGES)
def test_each_tool_says_what_happened_and_lets_a_notebook_go_on(change, monkeypatch, request):
    dataset = tf.data.Dataset.range(4).batch(2)
    request.addfinalizer(why_unsupported.cache_clear)
    why_unsupported.cache_clear()
    with monkeypatch.context() as patch:
        patch.setattr(*CHANGES[change]())
        traced, found = kit.trace(dataset), kit.diagnose(dataset)
        timed, compared = kit.profile(dataset), kit.profile({"a": dataset})
    assert all(MESSAGE in repr(result) for result in (traced, found, timed, compared))
    assert tf.__version__ in found.notes[0]
    with pytest.raises(kit.KitError, match=MESSAGE):
        timed.bottleneck  # noqa: B018


@pytest.mark.slow
def test_the_rest_of_the_kit_works_with_no_private_name_at_all():
    script = """if True:
        import tfdata_kit as kit
        from tfdata_kit.pipelines import tf_private
        tf_private.resolve_name = __import__("importlib").import_module  # which finds none of them
        for name in kit.__all__:
            getattr(kit, name)
        digits = kit.load(kit.sample("val.tfrecords")).take(3)
        print(kit.browse(digits))
        print(kit.trace(digits))
    """
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "indices 0 to 2" in run.stdout
    assert run.stdout.count(MESSAGE) == 1


def private_uses(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            if "tensorflow.python" in ast.unparse(node):
                yield ast.unparse(node)
        elif isinstance(node, ast.Attribute) and path.is_relative_to(PIPELINES):
            is_private = node.attr.startswith("_") and not node.attr.startswith("__")
            if is_private and ast.unparse(node.value) != "self":
                yield ast.unparse(node)


def test_private_names_are_used_in_one_folder():
    users = {path.parent for path in PIPELINES.parent.rglob("*.py") if any(private_uses(path))}
    assert users == {PIPELINES / "tf_private"}
