import itertools
import os

import nbformat
import pytest

import tfdata_kit as kit
from tfdata_kit.classroom.handout import copy_course
from tfdata_kit.course.checks import SIGNS
from tfdata_kit.course.notebooks import check_names, find, read
from tfdata_kit.samples import NOTEBOOKS


def save_outcomes(path, *texts):
    notebook = read(path)
    outputs = [nbformat.v4.new_output("display_data", {"text/plain": text}) for text in texts]
    notebook.cells.append(nbformat.v4.new_code_cell("", execution_count=1, outputs=outputs))
    nbformat.write(notebook, path)


def test_progress_reads_saved_outcomes_and_points_onward(tmp_path):
    copy_course(tmp_path)
    assert kit.progress(tmp_path).next.path.name == find("01").name  # solutions/ does not count

    first, second, *_ = (
        name for cell in read(find("06")).cells for name in check_names(cell.source)
    )
    save_outcomes(tmp_path / find("06").name, f"✓ {first}: right", f"✗ {second}: wrong\nExpected")
    lab = tmp_path / "labs" / find("lab3").name
    parts = ["✓ Task 2 (dim scans): right", "✗ Task 2 (bright scans): wrong"]
    save_outcomes(lab, "✓ Task 1: right", *parts)
    (tmp_path / find("02").name).write_text("")

    progress = kit.progress(tmp_path)
    count, onward, *rows = repr(progress).splitlines()
    assert count.startswith("2 of ")
    assert onward.startswith(f"Next: {second} in ") and progress.next.path.name == find("06").name
    assert next(row for row in rows if row.startswith("Lab 3")).endswith("✓ ✗ ○ ○ ○ ○")
    assert "it is empty" in rows[1]
    assert f'href="{lab.as_posix()}"' in progress._repr_html_()


def test_work_goes_on_where_it_was_last_saved(handout, tmp_path):
    def save(number, when, status):
        path = tmp_path / find(number).name
        names = [name for cell in read(path).cells for name in check_names(cell.source)]
        save_outcomes(path, *(f"{SIGNS[status]} {name}: {status}" for name in names))
        os.utime(path, (when, when))
        return kit.progress(tmp_path).next.path.name[:2]

    handout(tmp_path, "02", "03", "04", "11", "16")
    assert save("16", 1000, "wrong") == "16"
    assert save("02", 2000, "wrong") == "02"
    assert save("02", 3000, "right") == "03"  # where its Next leads
    assert save("11", 4000, "right") == "16"  # which was left unfinished
    assert save("16", 5000, "right") == "03"  # the core comes before another track


@pytest.mark.slow
def test_progress_follows_the_core_and_then_the_track_that_was_chosen(tmp_path):
    copy_course(tmp_path)
    clock = itertools.count(1000)

    def finish(*names):
        for name in names:
            path = tmp_path / find(name).relative_to(NOTEBOOKS)
            tasks = [task for cell in read(path).cells for task in check_names(cell.source)]
            save_outcomes(path, *(f"✓ {task}: right" for task in tasks))
            os.utime(path, (0, next(clock)))
        return repr(kit.progress(tmp_path)).splitlines()[1]

    assert finish("01", "02", "03", "11", "12", "14").startswith("Next: Task 1 in Lab 3.")
    assert finish("lab3").startswith("Next: choose a track, for instance the one with 19.")
    assert finish("18").startswith("Next: Exercise 1 in 24.")
    assert finish("24").startswith("Next: choose a track")
    assert finish("04", "05").startswith("Next: Task 1 in Lab 1.")


def test_a_folder_without_the_course_is_refused(tmp_path):
    with pytest.raises(kit.KitError, match="holds none of the course's lessons"):
        kit.progress(tmp_path)


def test_the_appendix_is_in_the_course_but_has_nothing_to_solve(tmp_path):
    assert tmp_path / "appendix.ipynb" in copy_course(tmp_path).written
    listed = [one.path.stem for one in kit.progress(tmp_path).notebooks]
    assert "23_beyond_keras" in listed and "appendix" not in listed
