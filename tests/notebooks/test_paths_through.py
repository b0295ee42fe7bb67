"""The core and the tracks of the start page, and the links that lead a learner along them."""

import itertools
import re

import pytest

from tfdata_kit.course.notebooks import bundled, find, read
from tfdata_kit.course.tracks import tracks

NOTEBOOK_LINK = r"\]\((?:\.\./|labs/)?(\d\d|lab\d|appendix)\w*\.ipynb"


def prose(name):
    return "\n".join(cell.source for cell in read(find(name)).cells if cell.cell_type == "markdown")


def needs(name):
    return set(re.findall(NOTEBOOK_LINK, re.search(r"\*\*You need\*\*.*", prose(name))[0]))


PARTS = [[name.split("_")[0] for name in names] for names in tracks().values()]
CORE = PARTS[0]
# The start page and the lesson before the lab both say so.
FROM_OTHER_TRACKS = {"lab4": {"06", "07", "08", "09"}, "lab5": {"19"}}


def test_the_core_comes_first_and_each_lesson_and_lab_is_in_one_part():
    assert CORE == ["01", "02", "03", "11", "12", "14", "lab3"]
    taught = [path.stem.split("_")[0] for path in bundled() if path.parent.name != "runs"]
    assert sorted(["00", *itertools.chain(*PARTS)]) == sorted(taught)


@pytest.mark.parametrize("part", PARTS, ids=lambda part: part[0])
def test_a_part_holds_all_that_its_lessons_and_labs_need(part):
    taken = set() if part == CORE else set(CORE)
    for name in part:
        if name != "appendix":
            assert needs(name) <= taken | FROM_OTHER_TRACKS.get(name, set()), name
        taken.add(name)


@pytest.mark.parametrize("part", PARTS, ids=lambda part: part[0])
def test_next_leads_on_within_a_part(part):
    for name, following in itertools.pairwise([*part, "00"]):
        if name.isdigit():
            assert re.search(NOTEBOOK_LINK, prose(name).split("**Next:**")[1])[1] == following
