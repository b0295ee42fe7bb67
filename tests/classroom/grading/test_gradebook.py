"""From a grade sheet to the file that a platform imports. All the people here are synthetic."""

import pytest

from tfdata_kit import KitError

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (70),"Lab 3, part 1 (71)",Current Score (2026)
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,20.00,(read only)
"Smith, Zoë",101,007,zsmith,A,4.00,<zoe>,80.00
"Lee, Ann",102,101,alee,A,EX,<ann>,
"Ode, Cy",103,009,code,=B,1.50,12.00,30.00
"""
CANVAS_IN_GERMAN = """\
\ufeffLastName;FirstName;ID;SIS Login ID;Section;Lab 3, part 1 (71)\r
    Points Possible;;;;;20,00\r
Smith;Zoë;101;zsmith;A;<zoe>\r
Lee;Ann;102;alee;A;<ann>\r
Ode;Cy;103;code;A;\r
"""
MOODLE = """\
\ufeffID,Name,ID-Nummer,Status,Gruppe,Bewertung,Bestwertung,Änderbar,Abgabe,Geändert,Feedback
Teilnehmer/in101,Zoë Smith,1,Abgegeben,1,"<zoe>","20,00",Ja,"Montag, 2. März",-,"two
lines"
Teilnehmer/in102,Ann Lee,2,Abgegeben,1,"<ann>","20,00",Ja,"Montag, 2. März",-,
Teilnehmer/in103,Cy Ode,3,Keine Abgabe,1,,"20,00",Ja,-,-,
"""
BLACKBOARD = """\
"Last Name","First Name","Username","Total [Total Pts: up to 25 Score] |1","Lab 3, part 1 [Total Pts: 20 Score] |71"\r
"Smith","Zoë","zsmith","4.00","<zoe>"\r
"Lee","Ann","alee","","<ann>"\r
"Ode","Cy","code","",""\r
"""  # noqa: E501
HEADINGS = "student,student_id,score,max_score"


@pytest.fixture
def fill(command, tmp_path):
    def run(export, sheet, *options, encoding="utf-8", saved_as="utf-8-sig"):
        """What was printed, and the text of the file to import."""
        blank = export.replace("<zoe>", "").replace("<ann>", "3")
        (tmp_path / "export.csv").write_bytes(blank.encode(encoding))
        (tmp_path / "grades.csv").write_text(sheet, encoding=saved_as, errors="replace")
        said = command("gradebook", tmp_path / "grades.csv", tmp_path / "export.csv", *options)
        assert (tmp_path / "export.csv").read_bytes() == blank.encode(encoding)
        return "\n".join(said), (tmp_path / "grades_import.csv").read_bytes().decode(encoding)

    return run


EXPORTS = {
    "canvas": (CANVAS, "utf-8", ("101", "102"), "."),
    "canvas, saved by Excel": (CANVAS, "cp1252", ("101", "102"), "."),
    "canvas in German": (CANVAS_IN_GERMAN, "utf-8", ("101", "102"), ","),
    "canvas, for Gradescope's ids": (CANVAS, "utf-8", ("007", "101"), "."),
    "canvas, for logins": (CANVAS, "utf-8", ("ZSmith", "alee"), "."),
    "moodle in German": (MOODLE, "utf-8", ("101", "102"), ","),
    "blackboard": (BLACKBOARD, "utf-8", ("zsmith", "alee"), "."),
    "blackboard's xls": (BLACKBOARD.replace('","', '"\t"'), "utf-16", ("zsmith", "alee"), "."),
}


@pytest.mark.parametrize(("export", "encoding", "ids", "mark"), EXPORTS.values(), ids=EXPORTS)
def test_only_the_assignments_cells_change(fill, export, encoding, ids, mark):
    sheet = f"{HEADINGS}\nZoë Smith,{ids[0]},2,3\nAnn Lee,{ids[1]},0,3\n"
    options = ["--assignment", "lab 3, part 1"] if export == CANVAS else []
    said, written = fill(export, sheet, *options, encoding=encoding)
    assert written == export.replace("<zoe>", f"13{mark}33").replace("<ann>", f"0{mark}00")
    first, absent = said.splitlines()
    assert "2 grades out of 20" in first
    assert absent.startswith("  Did not submit") and "Ode" in absent


def test_an_excused_student_stays_excused(fill):
    said, written = fill(CANVAS, f"{HEADINGS}\nann,102,1,1\nzoe,101,1,1", "--assignment", "Quiz")
    assert "alee,A,EX," in written and "zsmith,A,5.00," in written and "Left as EX: 'ann" in said


def test_namesakes_get_no_grade_by_name(fill):
    export = MOODLE.replace("Cy Ode", "Ann Lee")
    said, written = fill(export, f"{HEADINGS}\nZoë Smith,,1,1\nAnn Lee,,1,1\n")
    assert "1 grade out of" in said and "or several: 'Ann Lee'" in said
    assert written.count('"20,00"') == 4


WRITTEN = "student;student_id;score;max_score;Written 1 (max 2)\nzoe;101;8;8;{}\nann;102;4;8;{}\n"


def test_written_answers_count_once_all_have_points(fill, tmp_path):
    said, written = fill(CANVAS_IN_GERMAN, WRITTEN.format("", ""))
    assert "A;20,00" in written and "A;10,00" in written and "do not count yet" in said
    with pytest.raises(KitError, match="'ann .102.' has '' in the column 'Written 1 .max 2.'"):
        fill(CANVAS_IN_GERMAN, WRITTEN.format("0,5", ""))
    said, written = fill(CANVAS_IN_GERMAN, WRITTEN.format("0,5", "2"))
    assert "A;17,00" in written and "A;12,00" in written and "do not count" not in said
    assert "A;20,00" in (tmp_path / "grades_import_earlier.csv").read_text(encoding="utf-8")
    with pytest.raises(KitError, match="grades_import.csv exists"):
        fill(CANVAS_IN_GERMAN, WRITTEN.format("1", "2"))
    assert "A;18,00" in fill(CANVAS_IN_GERMAN, WRITTEN.format("1", "2"), "--overwrite")[1]


@pytest.mark.parametrize("typed", ["25", "2.01", "-1", "nan", "02. Mai", "1/2"])
def test_points_that_cannot_be_stop_at_their_cell(fill, tmp_path, typed):
    with pytest.raises(KitError, match=f"'zoe .101.' has '{typed}' in the column 'Written 1"):
        fill(CANVAS_IN_GERMAN, WRITTEN.format(typed, "2"))
    with pytest.raises(KitError, match="in the column 'score'. Enter a number from 0 to 2 "):
        fill(CANVAS_IN_GERMAN, f"{HEADINGS}\nzoe,101,{typed},2\n")
    assert not (tmp_path / "grades_import.csv").exists()


def test_a_sheet_that_excel_saved_matches_the_same_students(fill):
    sheet = f"{HEADINGS}\nZoë Smith,7,1,1\nAnn Lee,101,1,2\n"  # 007 has become 7
    _, written = fill(CANVAS, sheet, "--assignment", "Lab 3, part 1", saved_as="cp1252")
    assert "zsmith,A,4.00,20.00" in written and "alee,A,EX,10.00" in written
    said, _ = fill(MOODLE, f"{HEADINGS}\nZoë Smith,,1,1\nAnn Lee,,1,2\n", saved_as="cp1252")
    assert "2 grades" in said


def test_nobody_is_called_absent_beside_a_submission_that_matches_nobody(fill):
    export = MOODLE.replace("Cy Ode", "李明")  # whom Excel's cp1252 turns into "??"
    said, _ = fill(export, f"{HEADINGS}\n李明,103,1,1\nAnn Lee,102,1,2\n", saved_as="cp1252")
    assert "Matches nobody, or several: '?? (103)'" in said and "Did not submit" not in said


@pytest.mark.parametrize("ids", [(101, 102), (1, 2)], ids=["participants", "id numbers"])
def test_a_moodle_teams_number_is_no_students(fill, ids):
    with pytest.raises(KitError, match="Moodle team assignment cannot be filled in"):
        fill(MOODLE, f"{HEADINGS}\nTeam B,{ids[0]},1,1\nTeam A,{ids[1]},0,1\n")


def test_anonymous_moodle_submissions_match_by_number(fill):
    said, _ = fill(MOODLE, f"{HEADINGS}\nTeilnehmerin,101,1,1\nTeilnehmerin,102,0,1\n")
    assert "2 grades" in said


def test_an_id_that_two_columns_give_to_different_students_is_refused(fill):
    with pytest.raises(KitError, match="beyond doubt"):
        fill(CANVAS, f"{HEADINGS}\nsomebody,101,1,1\n", "--assignment", "Quiz")


REFUSED = {
    "two assignments": (CANVAS, "--assignment. The choices are 'Lab 3, part 1 .71.', 'Quiz .70.'"),
    "no points": (CANVAS_IN_GERMAN.replace("20,00", "0,00"), "is worth 0 points"),
    "letters": (BLACKBOARD.replace("20 Score", "20 Letter"), "no column that is graded in points"),
    "a scale": (MOODLE.replace("20,00", "poor\ngood"), "no column that is graded in points"),
    "a roster": ("name,id\nZoë,101\n", "Give Canvas's gradebook export"),
    "empty": ("", "not a table of text"),
    "another class": (CANVAS_IN_GERMAN.replace("101", "201"), "No submission matches anybody"),
}


@pytest.mark.parametrize(("export", "says"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_filled_is_refused(fill, tmp_path, export, says):
    with pytest.raises(KitError, match=says):
        fill(export, f"{HEADINGS}\nzoe,101,2,3\n")
    assert not (tmp_path / "grades_import.csv").exists()
