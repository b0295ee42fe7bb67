import re
import runpy
from pathlib import Path

import nbformat
import pytest
import tensorflow as tf

import tfdata_kit as kit
from tfdata_kit.course.sections import Section
from tfdata_kit.diagnose.rules import RULES, order
from tfdata_kit.samples import NOTEBOOKS

ROOT = Path(__file__).parents[2]


def test_a_finding_has_stage_evidence_fix_and_lesson(data):
    found = kit.diagnose(data.digits.batch(100).shuffle(6))
    wrong, slow = found.findings
    assert (wrong.severity, slow.severity) == ("mistake", "advice")
    assert wrong.message.startswith("Stage 3, shuffle(6), ")
    assert "Of 6 batches read in a second epoch, 6 had the same members." in wrong.message
    assert wrong.fix.startswith("Shuffle the records, and batch them afterwards.")
    assert (wrong.lesson, wrong.section) == ("11_order_matters", "Trap: batch, then shuffle")
    assert repr(found).startswith("1 mistake found, and 1 piece of advice.\n\nmistake: shuffle-")


def test_evidence_from_unseeded_shuffles_is_the_same_each_time(data):
    texts = {repr(kit.diagnose(data.digits.shuffle(600).skip(100))) for _ in range(2)}
    assert len(texts) == 1


def test_a_finding_folds_its_examples_and_links_to_the_course_where_that_is(
    data, monkeypatch, tmp_path
):
    found = kit.diagnose(data.digits.batch(100).shuffle(6).prefetch(1))
    pages = {}
    for folder in NOTEBOOKS, NOTEBOOKS / "labs", tmp_path:
        monkeypatch.chdir(folder)
        pages[folder] = found._repr_html_()
    address = "/11_order_matters.ipynb#Trap:-batch,-then-shuffle"
    assert f'href=".{address}"' in pages[NOTEBOOKS]
    assert f'href="..{address}"' in pages[NOTEBOOKS / "labs"]
    assert "href" not in pages[tmp_path] and "Lesson 11, Trap: batch" in pages[tmp_path]
    folded = re.search("<details>.*</details>", pages[tmp_path], re.S)[0]
    assert found.findings[0].wrong in folded and found.findings[0].right in folded


def test_text_from_a_file_stays_text(tmp_path):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for n, file in enumerate(files):
        file.write_text(f"<script>,x\n{n},2\n")
    page = kit.diagnose(tf.data.TextLineDataset(list(map(str, files))).skip(1))._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def sections():
    """Every section that the source names, whether a rule, one case of it or a profile does."""
    sources = (p.read_text(encoding="utf-8") for p in (ROOT / "tfdata_kit").rglob("*.py"))
    named = re.findall(r'Section\(\s*"(\w+)",\s*"([^"]+)"', "".join(sources))
    of_causes = {cause.section for rule in RULES for cause in rule.causes.values()}
    return sorted({Section(*pair) for pair in named} | of_causes, key=str)


@pytest.mark.parametrize("section", sections(), ids=str)
def test_a_link_leads_to_a_heading_of_its_lesson(section):
    cells = nbformat.read(NOTEBOOKS / f"{section.lesson}.ipynb", as_version=4).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert section.heading in re.findall(r"^#+ (.*)", prose, re.M)


def test_the_example_that_opens_the_docs_prints_what_they_show(capsys):
    page = (ROOT / "docs/pipelines.md").read_text(encoding="utf-8")
    program, printed = re.findall(r"```\w+\n(.*?)```", page, re.S)[:2]
    exec(program, {})
    assert capsys.readouterr().out == printed


def test_the_page_of_findings_is_that_of_the_rules():
    page = runpy.run_path(str(ROOT / "docs/rebuild_findings.py"))["page"]()
    stored = (ROOT / "docs/findings.md").read_text(encoding="utf-8")
    assert stored == page, "Run: python docs/rebuild_findings.py"


def test_a_rule_that_fails_costs_a_note(data, monkeypatch):
    monkeypatch.setattr(order, "_no_shuffle", lambda probe: 1 / 0)
    found = kit.diagnose(data.digits.batch(100))
    assert [finding.code for finding in found.findings] == ["no-prefetch"]
    assert found.notes == (
        "The rule weak-shuffle failed, and was left out: ZeroDivisionError: division by zero",
    )


def test_a_sound_pair_of_sets_is_read_once_each():
    calls = []

    def load(n):
        tf.numpy_function(lambda n: calls.append(n), [n], [])
        return tf.cast(n, tf.float32), tf.one_hot(n * 7 % 4, 4)

    def rows(*span):
        return tf.data.Dataset.range(*span).map(load)

    train = rows(200).shuffle(100).batch(8)
    kit.diagnose(train, validation=rows(200, 300).batch(8)).assert_clean()
    assert sorted(calls) == list(range(300))


def test_no_rule_imports_from_another():
    files = (ROOT / "tfdata_kit/diagnose/rules").glob("*.py")
    importers = [p.name for p in files if re.search(r"^from \.[ \w]", p.read_text("utf-8"), re.M)]
    assert importers == ["__init__.py"]


@pytest.mark.parametrize("name", ["val.csv", "val.tfrecords"])
@pytest.mark.parametrize("fits_in_memory", [True, False])
def test_kit_load_is_one_stage_whose_shuffle_and_batches_are_known(
    name, fits_in_memory, monkeypatch
):
    def codes(dataset, **options):
        found = kit.diagnose(dataset, **options)
        assert not [note for note in found.notes if "failed" in note]
        return [finding.code for finding in found.findings]

    if not fits_in_memory:
        monkeypatch.setattr("tfdata_kit.loading.store.MEMORY_BYTES", 200_000)
    batches = kit.load(kit.sample(name), batch_size=50, shuffle=True)
    assert [stage.name for stage in kit.trace(batches).stages] == ["kit.load()"]
    assert codes(batches) == []
    assert codes(batches.batch(2)) == ["batched-twice"]
    assert "leaky-split" in codes(batches.take(5), validation=batches.skip(5))
    assert codes(kit.load(kit.sample(name)).batch(50)) == []
