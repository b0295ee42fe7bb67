"""The commands for learners and instructors: lab, handout, grade, gradebook and run."""

from argparse import ArgumentParser
from pathlib import Path

from .arguments import Arguments, Commands, add_command, given, positive


def _lab(arguments: Arguments) -> None:
    from ..classroom.lab import lab

    lab(arguments.folder, arguments.flags)


def _handout(arguments: Arguments) -> None:
    from ..classroom.handout import handout

    print(handout(**given(arguments)))


def _grade(arguments: Arguments) -> None:
    from ..classroom.grading.grade import grade

    print(grade(**given(arguments)))


def _gradebook(arguments: Arguments) -> None:
    from ..classroom.grading.gradebook import Gradebook

    book = Gradebook(arguments.export, arguments.assignment)
    print(book.fill(arguments.sheet, arguments.overwrite))


def _run(arguments: Arguments) -> bool:
    from ..runs.run import run

    results = run(**given(arguments))
    print(results)
    return results.failed


def add_commands(commands: Commands) -> None:
    summary = "copy the course to a folder and open it in JupyterLab"
    _add_lab_options(add_command(commands, "lab", _lab, summary))

    summary = "write student versions of notebooks"
    _add_handout_options(add_command(commands, "handout", _handout, summary))

    summary = "grade a class's submissions"
    _add_grade_options(add_command(commands, "grade", _grade, summary))

    summary = "fill in a platform's gradebook from a grade sheet, with the points that you added"
    _add_gradebook_options(add_command(commands, "gradebook", _gradebook, summary))

    summary = "run a notebook with parameters, once or as a sweep"
    _add_run_options(add_command(commands, "run", _run, summary))


def _add_lab_options(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("folder", nargs="?", type=Path, default="tfdata-course", help="default: %(default)s")
    option("flags", nargs="*", help="passed on to JupyterLab, such as --port=9000")


def _add_handout_options(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("folder", type=Path)
    option("notebooks", nargs="*", help="paths, or names such as 02 or lab1; default: the course")
    option(
        "--data",
        action="append",
        metavar="PATH",
        help="a file, folder or pattern for students to get; nothing else is copied",
    )
    option("--no-other-data", action="store_true", help="they get no file that --data omits")
    option("--verify", action="store_true", help="first run the solutions on the students' files")
    option(
        "--install",
        metavar="ADDRESS",
        help="write notebooks that stand alone, and pip install this if the kit is missing",
    )
    option("--gradescope", action="store_true", help="also write FOLDER_autograder.zip")


def _add_grade_options(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("notebook", help="the instructor's notebook: a path, or a name such as lab1")
    option("submissions", type=Path, help="a learning platform's zip, or a folder")
    option("-o", dest="out", type=Path, required=True, metavar="GRADES.CSV")
    option(
        "--platform",
        choices=["canvas", "moodle", "blackboard", "gradescope", "plain"],
        help="where the download came from; plain is a file or folder for each student",
    )
    option("--gradebook", type=Path, metavar="EXPORT.CSV", help="a platform's export to fill in")
    option("--assignment", metavar="NAME", help="its column, if there are several")
    option(
        "--data",
        action="append",
        metavar="PATH",
        help="a file, folder or pattern for the checks; default: the notebook's whole folder",
    )
    option("--no-other-data", action="store_true", help="they get no file that --data omits")
    option(
        "--timeout",
        type=positive,
        metavar="SECONDS",
        help="for each statement or check; default: 60",
    )
    option("--memory", type=positive, metavar="MB", help="for each kernel; default: 3000")
    option("--jobs", type=positive, help="submissions at a time; default: one a core, up to 4")
    option("--overwrite", action="store_true", help="replace an earlier sheet and its feedback")


def _add_gradebook_options(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("sheet", type=Path, help="the GRADES.CSV that grade wrote")
    option("export", type=Path, help="the gradebook from Canvas, Moodle or Blackboard")
    option("--assignment", metavar="NAME", help="its column, if there are several")
    option("--overwrite", action="store_true", help="replace an earlier GRADES_import.csv")


def _add_run_options(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("name", help="explore, benchmark, train, shard, a lesson such as 02, or a path")
    option("-o", dest="out", type=Path, required=True, metavar="FOLDER")
    option("-p", dest="parameters", nargs=2, action="append", metavar=("KEY", "VALUE"))
    option("--sweep", dest="sweeps", nargs=2, action="append", metavar=("KEY", "V1,V2"))
    option("--timeout", type=positive, metavar="SECONDS", help="for each run; default: 1800")
    option("--overwrite", action="store_true", help="replace earlier results in FOLDER")
    goal = parser.add_mutually_exclusive_group().add_argument
    goal("--highest", metavar="FIGURE", help="mark as best the run that records most of this")
    goal("--lowest", metavar="FIGURE", help="or least; default: guessed from names such as loss")
