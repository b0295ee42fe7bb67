import json
import subprocess
import sys

import pytest

import tfdata_kit as kit
from tfdata_kit.cli import main

QUICK = {
    "help": ["--help"],
    "inspect": ["inspect", str(kit.sample("val.tfrecords"))],
    "convert digits": ["convert", str(kit.sample("val.csv")), "out", "--splits", "a=0.5", "b=0.5"],
    "convert a table": ["convert", str(kit.sample("clicks.txt")), "out", "--compression", "gzip"],
}


@pytest.mark.parametrize("words", QUICK.values(), ids=QUICK)
def test_quick_commands_load_no_tensorflow(words, tmp_path):
    script = "import sys; sys.modules['tensorflow'] = None; from tfdata_kit.cli import main; "
    command = [sys.executable, "-c", script + "sys.exit(main())", *words]
    run = subprocess.run(command, capture_output=True, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert run.stdout


def test_convert_then_head_then_inspect(tmp_path, capsys):
    table, out = tmp_path / "t.txt", str(tmp_path / "out")
    table.write_text("007\ta+b\t\n008\t\t2.5\n")
    layout = ["--delimiter", r"\t", "--no-header", "--columns", "id,tags,price"]
    layout += ["--lists", "tags=+", "--defaults", "price=0"]
    assert main(["convert", str(table), out, "--compression", "gzip", *layout]) == 0
    capsys.readouterr()
    assert main(["head", out]) == 0
    assert [json.loads(line) for line in capsys.readouterr().out.splitlines()] == [
        {"id": "007", "tags": ["a", "b"], "price": 0},
        {"id": "008", "tags": [], "price": 2.5},
    ]
    assert main(["inspect", out, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["compression"] == "GZIP"


def test_head_shortens_long_values_on_a_terminal_alone(tmp_path, capsys, monkeypatch):
    record = {"sound": list(range(50_000)), "text": "Zoë\x9b " * 500, "id": 7}
    (path := tmp_path / "a.jsonl").write_text(f"{json.dumps(record)}\n" * 3)
    assert main(["head", str(path), "--skip", "2"]) == 0
    assert json.loads(capsys.readouterr().out) == record
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    main(["head", str(path), "-n", "1"])
    line = capsys.readouterr().out
    shown = json.loads(line)
    assert len(line) < 400 and "Zoë" in line and "\x9b" not in line
    assert (shown["sound"][-1], shown["id"]) == ("... (50,000 items)", 7)
    assert shown["text"].endswith("... (2,500 characters)")


def test_a_warning_is_its_message_alone(tmp_path, capsys):
    (path := tmp_path / "a.csv").write_bytes("née\n1\n2\nx\n".encode("cp1252"))
    assert main(["head", str(path), "--encoding", "cp1252"]) == 0
    assert capsys.readouterr().err.startswith(
        f"{path}, line 4, column 1 (née): 'x' is not a number"
    )


def test_damage_and_bad_input_exit_non_zero(tmp_path, capsys):
    cut = tmp_path / "cut"
    cut.write_bytes(kit.sample("val.tfrecords").read_bytes()[:2000])
    assert main(["inspect", str(cut)]) == 1
    assert "cut short" in capsys.readouterr().out
    assert main(["head", str(tmp_path / "absent.csv")]) == 1
    printed = capsys.readouterr()
    assert printed.out == "" and printed.err.count("\n") == 1 and "absent.csv" in printed.err


def test_lab_passes_flags_on(monkeypatch):
    calls = []
    monkeypatch.setattr("tfdata_kit.classroom.lab.lab", lambda *given: calls.append(given))
    main(["lab", "--port", "9000"])
    main(["lab", "mine", "--no-browser"])
    assert [(folder.name, flags) for folder, flags in calls] == [
        ("tfdata-course", ["--port", "9000"]),
        ("mine", ["--no-browser"]),
    ]
