"""From a download to one submission for each student. All the people here are synthetic."""

import io
import json
import re
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfdata_kit import KitError
from tfdata_kit.classroom.grading import sent_files, submissions
from tfdata_kit.classroom.grading.download import find_download
from tfdata_kit.classroom.grading.rubric import read_rubric

STUB = "def scale(x):\n    raise NotImplementedError('your code here')"
PDF = b"%PDF-1.7"


def notebook(*sources):
    cells = [{"cell_type": "code", "source": source, "metadata": {}} for source in sources]
    return json.dumps({"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": cells}).encode()


def answer(factor):
    return notebook(f"def scale(x):\n    return {factor} * x")


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def students_in(files, form, platform, home):
    source = home / ("class.zip" if form == "zip" else "class")
    if form == "zip":
        source.write_bytes(files if isinstance(files, bytes) else zipped(files))
    else:
        for name, content in files.items():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).write_bytes(content)
    return find_download(source, platform, skip=[])[0]


@pytest.fixture(scope="module")
def lab(tmp_path_factory, write_notebook):
    solution = "def scale(x):\n    ### BEGIN SOLUTION\n    return x\n    ### END SOLUTION"
    check = "@kit.check('t')\ndef _(expect):\n    scale(1)"
    return read_rubric(write_notebook(tmp_path_factory.mktemp("lab") / "a.ipynb", solution, check))


@pytest.fixture
def gather(tmp_path, lab):
    def found(files, form="zip", platform=None):
        """Each student's name and number, with the factors in their answers or else the reason."""
        students = students_in(files, form, platform, tmp_path)
        return {(one.name, one.id): summary(submissions.works_of(one, lab)) for one in students}

    def summary(works):
        if not works[0].statements:
            return works[0].problems[0].message
        return [int(work.statements[0].source.split()[-3]) for work in works]

    return found


WHEN, LATER = "attempt_2026-03-01-14-05-59", "attempt_2026-03-02-09-00-00"
GRADESCOPE = """---
submission_1:
  :submitters:
  - :name: Zoë Smith
    :sid: '007'
    :email: zoe@example.org
  - :name: Ann Lee
    :sid:
    :email: ann@example.org
  :created_at: !ruby/object:ActiveSupport::TimeWithZone
    utc: 2026-03-01 14:05:59.000000000 Z
submission_2:
  :submitters: [{":name": Cy Ode, ":sid": 9}]
submission_3:
  :submitters: [{":name": Di Park, ":sid": 10}]
"""
DOWNLOADS = {
    "canvas": (
        {
            "smithzoë_101_9001_lab_3.ipynb": answer(1),
            "smithzoë_101_9002_lab_3.pdf": PDF,
            "smithzoë_LATE_102_9003_work-1.zip": zipped({"w/lab.ipynb": answer(2)}),
            "lee_ann_103_text.html": b"<!DOCTYPE html>",
            "LATE_anon_Xk3p9_9004_lab.ipynb": answer(3),
        },
        {
            ("smithzoë", "101"): [1],
            ("smithzoë", "102"): [2],
            (
                "lee_ann",
                "103",
            ): "lee_ann_103_text.html is not a Jupyter notebook: it is a web page.",
            ("anon_Xk3p9", ""): [3],
        },
    ),
    "moodle": (
        {
            "Zoë Smith_11_assignsubmission_file/lab.ipynb": answer(1),
            "Zoë Smith_11_assignsubmission_onlinetext/onlinetext.html": b"<p>Hello",
            "Ann Lee_12_assignsubmission_file_/a.zip": zipped(
                {"b.zip": zipped({"c.ipynb": answer(2)})}
            ),
            "Participant_13_assignsubmission_file_lab.ipynb": answer(3),
        },
        {("Zoë Smith", "11"): [1], ("Ann Lee", "12"): [2], ("Participant", "13"): [3]},
    ),
    "blackboard": (
        {
            f"Lab_3_z_smith_{WHEN}.txt": "Name: Zoë Smith (z_smith)\r\nAssignment: 3\r\n".encode(),
            f"Lab_3_z_smith_{WHEN}_lab.ipynb": answer(1),
            f"Lab_3_z_smith_{LATER}_lab.ipynb": answer(2),
            f"Lab_3_alee_{WHEN}.txt": b"Name: Ann Lee (alee)\nFiles:\n\tFilename: 3f9a.ipynb\n",
            "3f9a.ipynb": answer(3),
            f"Lab_3_bo_ng_{WHEN}_lab.ipynb": answer(4),
            f"Lab_3_cy_{WHEN}.txt": b"Name: Cy Ode (cy)\nFiles:\nNo files were attached.",
        },
        {
            ("Zoë Smith", "z_smith"): [2],
            ("Ann Lee", "alee"): [3],
            ("bo_ng", "bo_ng"): [4],
            ("Cy Ode", "cy"): "No notebook was handed in.",
        },
    ),
    "canvas in other scripts, with dates": (
        {
            "शर्माप्रिया_101_9001_lab_final_2026-03-01-14-05-59_v2.ipynb": answer(1),
            "ศรีสุขน้ำฝน_102_9002_lab_final_2026-03-01-14-05-59_v2.ipynb": answer(2),
            "_103_9003_lab_final_2026-03-01-14-05-59_v2.ipynb": answer(3),
            "roster.csv": b"name",
        },
        {("शर्माप्रिया", "101"): [1], ("ศรีสุขน้ำฝน", "102"): [2], ("103", "103"): [3]},
    ),
    "gradescope": (
        {
            "submission_1/lab.ipynb": answer(1),
            "submission_2/lab.ipynb": answer(2),
            "submission_metadata.yml": GRADESCOPE.encode(),
        },
        {
            ("Zoë Smith", "007"): [1],
            ("Ann Lee", "ann@example.org"): [1],
            ("Cy Ode", "9"): [2],
            ("Di Park", "10"): "No notebook was handed in.",
        },
    ),
}
OWN_NAMES = (
    {
        "roster.csv": b"name",
        "README.txt": b"Week 3",
        "lab_3_2026_ana.ipynb": answer(1),
        "lab_3_2026_ben.ipynb": answer(2),
        "lab_3_2026_ben.pdf": PDF,
        "cy/lab.ipynb": notebook(STUB),
        "cy/lab-Copy1.ipynb": answer(3),
        "cy/notes.ipynb": notebook("1 + 1"),
        "cy/solutions/lab.ipynb": answer(0),
        "cy/.ipynb_checkpoints/lab-checkpoint.ipynb": answer(0),
        "di/a.ipynb": answer(4),
        "di/b.ipynb": answer(5),
        "ed.json": b"\xef\xbb\xbf" + notebook(["%%time\r\n", "def scale(x): return 6 * x\r\n"]),
        "__MACOSX/._ed.json": b"\0",
    },
    {
        ("lab_3_2026_ana", ""): [1],
        ("lab_3_2026_ben", ""): [2],
        ("cy", ""): [3],
        ("di", ""): [4, 5],
        ("ed", ""): [6],
    },
)


@pytest.mark.parametrize("form", ["zip", "folder"])
def test_plain_takes_each_file_or_folder_for_a_student(gather, form):
    files, wanted = OWN_NAMES
    assert gather(files, form, "plain") == wanted


@pytest.mark.parametrize("form", ["zip", "folder", "zipped folder", "zip in a folder"])
@pytest.mark.parametrize(("files", "wanted"), DOWNLOADS.values(), ids=DOWNLOADS)
def test_each_student_is_found_once(gather, files, wanted, form):
    if form == "zipped folder":
        files = {f"submissions/{name}": content for name, content in files.items()}
    elif form == "zip in a folder":
        files = {"download.zip": zipped(files)}
    assert gather(files, "zip" if form in ("zip", "zipped folder") else "folder") == wanted


IN_DOUBT = {
    "one name": ["lab_3_20261001_ana", "Lab_3_20261002_ben", "lab_3_55_cy"],
    "one id": ["lab_3_1001_ana", "lab_3_1002_ben", "hw_3_1003_cy"],
    "dates": ["ana_1_20261001_lab", "ben_2_20261002_lab"],
    "a file number twice": ["lab_3_2026_ana", "lab_3_2026_ben", "hw_4_2027_cy"],
    "only some": ["lab_3_2026_ana", "ben"],
    "a time": ["lab_ana_final_2026-03-01-14-05-59_a", "lab_ana_last_2026-03-01-14-06-00_b"],
}


@pytest.mark.parametrize("names", IN_DOUBT.values(), ids=IN_DOUBT)
def test_a_platform_in_doubt_is_asked_about(gather, names):
    files = {f"{name}.ipynb": answer(n) for n, name in enumerate(names)}
    with pytest.raises(KitError, match="--platform plain"):
        gather(files)
    assert gather(files, platform="plain") == {(name, ""): [n] for n, name in enumerate(names)}


def test_a_notebook_added_to_a_download_gets_a_row(gather):
    files = {"leeann_1_9001_a.ipynb": answer(1), "late.ipynb": answer(2)}
    with pytest.raises(KitError, match="--platform canvas"):
        gather(files)
    assert gather(files, platform="canvas") == {("leeann", "1"): [1], ("late", ""): [2]}


ONE_OR_SEVERAL = {
    "a lone folder": (["subs/a", "subs/b", "subs/c"], [None, "plain", "canvas"]),
    "a folder beside files": (["ana", "ben", "late/cy"], [None]),
    "a folder of several": (["ana/lab", "late/ben", "late/cy"], [None]),
    "a folder beside a platform's files": (["leeann_1_9001_a", "late/cy"], ["canvas"]),
}


@pytest.mark.parametrize(("names", "platforms"), ONE_OR_SEVERAL.values(), ids=ONE_OR_SEVERAL)
@pytest.mark.parametrize("form", ["zip", "folder"])
def test_a_folder_that_could_be_several_students_stops(gather, names, platforms, form):
    files = {f"{name}.ipynb": answer(n) for n, name in enumerate(names)}
    for platform in platforms:
        with pytest.raises(KitError, match="'(subs|late)' could be one student's or several"):
            gather(files | {"roster.csv": b"name"}, form, platform)


def test_namesake_files_in_two_folders_are_two_students(gather):
    files = {f"{who}/lab_3_20261001_final.ipynb": answer(n) for n, who in enumerate(["a", "b"])}
    assert gather(files, platform="plain") == {("a", ""): [0], ("b", ""): [1]}
    with pytest.raises(KitError, match="--platform plain"):
        gather(files)


# How each platform names a file of the student with this name and number.
NAMING = {
    "plain": "{name}/{file}",
    "canvas": "{name}_{id}_{serial}_{file}",
    "moodle": "{name}_{id}_assignsubmission_file/{file}",
    "blackboard": "Lab_{name}_attempt_2026-03-0{day}-14-05-59_{file}",
    "gradescope": "submission_{id}/{file}",
}
SENT = st.tuples(
    st.sampled_from(["lab", "lab_3_20261001_final", "solutions/lab", "old/draft"]),
    st.sampled_from([answer(1), answer(2), notebook(STUB), b"cut short"]),
    st.booleans(),  # whether it is zipped
)


@given(
    platform=st.sampled_from(list(NAMING)),
    is_told=st.booleans(),
    form=st.sampled_from(["zip", "folder"]),
    places=st.lists(st.sampled_from(["", "", "late/", "subs/week 3/"]), min_size=3, max_size=3),
    sent=st.lists(st.lists(SENT, min_size=1, max_size=3), min_size=2, max_size=3),
)
def test_every_notebook_is_graded_or_listed_for_its_student(
    lab, platform, is_told, form, places, sent
):
    if platform == "gradescope" or (platform == "plain" and is_told):
        places = [""] * 3  # their folders are not to be moved
    files, wanted, listing = {}, {}, ""
    for id, (name, place, notebooks) in enumerate(
        zip(["ana", "ben", "cy"], places, sent, strict=False), 1
    ):
        listing += f"submission_{id}:\n  :submitters: [{{':name': {name}, ':sid': {id}}}]\n"
        for day, (stem, content, is_zipped) in enumerate(notebooks, 1):
            file = f"{stem}-{name}{day}.ipynb"
            wanted.setdefault(name, []).append(f"{name}{day}")
            if is_zipped or ("/" in file and "/" not in NAMING[platform]):
                file, content = f"work-{name}{day}.zip", zipped({file: content})
            parts = {"name": name, "id": id, "day": day, "serial": 9000 + len(files), "file": file}
            files[place + NAMING[platform].format(**parts)] = content
    if platform == "gradescope":
        files["submission_metadata.yml"] = listing.encode()

    with tempfile.TemporaryDirectory() as home:
        try:
            students = students_in(files, form, platform if is_told else None, Path(home))
        except KitError as error:
            assert not is_told and platform in ("plain", "canvas")
            assert "one student's" in str(error)
            return
        accounted = []
        for student in students:
            for work in submissions.works_of(student, lab):
                names = [work.file, *work.passed_over.split(", ")]
                serials = [re.findall(r"-([a-z]+\d)\.", name)[-1] for name in names if name]
                accounted.append(sorted(serials))
                assert student.name in wanted or any(places)
    assert {tuple(serials) for serials in accounted} == set(map(tuple, wanted.values()))
    assert len(students) == len(wanted)


def test_a_name_in_unmarked_utf8_keeps_its_accents(gather):
    download = zipped({"Zoe##.ipynb": answer(1)}).replace(b"Zoe##", "Zoe\u0308".encode())
    assert gather(download) == {("Zoë", ""): [1]}


def test_no_name_in_a_zip_reaches_the_disk(gather, tmp_path):
    names = ["../up.ipynb", str(tmp_path / "absolute.ipynb")]
    files = {"ana.zip": zipped(dict.fromkeys(names, answer(1))), "ben.ipynb": answer(2)}
    assert gather(files, platform="plain") == {("ana", ""): [1], ("ben", ""): [2]}
    assert {path.name for path in tmp_path.iterdir()} == {"class.zip"}


UNUSABLE = {
    "empty": ("a.ipynb", b"", "it is empty"),
    "cut": ("a.ipynb", answer(1)[:80], "damaged or cut short"),
    "script": ("a.py", b"# mine\nimport os", "it is a Python script"),
    "word": ("a.docx", zipped({"x": b""}), "an office document"),
    "bad zip": ("a.zip", b"PK\x03\x04", "a.zip is not a zip"),
    "empty zip": ("a.zip", zipped({}), "No notebook was handed in"),
    "lzma": ("a.zip", zipped({"a.ipynb": answer(1)}, zipfile.ZIP_LZMA), "ordinary way"),
    "deep": ("a.zip", zipped({"b.zip": zipped({"c.zip": zipped({})})}), "too many zips deep"),
    "crowded": ("a.zip", zipped(dict.fromkeys("123456", b"")), "over 5 files"),
}


@pytest.mark.parametrize(("name", "content", "says"), UNUSABLE.values(), ids=UNUSABLE)
def test_what_is_no_notebook_is_named_in_plain_words(gather, monkeypatch, name, content, says):
    monkeypatch.setattr(sent_files, "MOST_ENTRIES", 5)
    found = gather({name: content, "b.ipynb": answer(1)})
    assert says in found["a", ""] and found["b", ""] == [1]


def test_reading_stops_at_one_students_limit(gather, monkeypatch):
    monkeypatch.setattr(submissions, "MOST_BYTES_READ", 2**20)
    found = gather({"a/big.ipynb": b" " * 2**21, "b/b.ipynb": answer(1)})
    assert "The search stopped" in found["a", ""] and found["b", ""] == [1]


def test_a_damaged_download_is_refused(gather):
    with pytest.raises(KitError, match="class.zip is not a zip, or is damaged"):
        gather(zipped({"a.ipynb": answer(1)})[:-30])
