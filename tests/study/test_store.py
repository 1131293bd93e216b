import errno
import io
import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from bedside import InputError
from bedside.core.settings import FitSettings
from bedside.study.store import (
    check_folder,
    csv_file,
    publish,
    read_study,
    spreadsheet,
    study_text,
    to_csv,
    write_file,
)
from bedside.study.store.folder import PARTIAL
from bedside.study.store.moves import move_together

FIRST = {"report.html": b"first", "tables/fit.csv": b"a", "figures/old.svg": b"old"}
SECOND = {"report.html": b"second", "tables/fit.csv": b"b"}


def contents(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and p.name != ".bedside-files")
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in files}


def test_earlier_results_are_replaced_only_on_request_and_other_files_stay(tmp_path):
    out = tmp_path / "a" / "results"
    publish(out, FIRST, overwrite=False)
    (out / "tables" / "mine.csv").write_bytes(b"mine")
    with pytest.raises(InputError, match="overwrite=True"):
        publish(out, SECOND, overwrite=False)
    publish(out, SECOND, overwrite=True)
    assert contents(out) == {**SECOND, "tables/mine.csv": b"mine"}


def test_a_file_that_bedside_did_not_write_is_never_replaced(tmp_path):
    (tmp_path / "report.html").write_bytes(b"mine")
    with pytest.raises(InputError, match="did not write it"):
        check_folder(tmp_path, overwrite=True)


def test_an_input_is_neither_replaced_nor_removed(tmp_path):
    publish(tmp_path, FIRST, overwrite=False)
    with pytest.raises(InputError, match="input"):
        publish(tmp_path, SECOND, overwrite=True, inputs=[tmp_path / "tables/fit.csv"])
    with pytest.raises(InputError, match="input"):
        write_file(tmp_path / "report.html", b"", overwrite=True, inputs=[tmp_path / "report.html"])
    publish(tmp_path, SECOND, overwrite=True, inputs=[tmp_path / "figures/old.svg"])
    assert contents(tmp_path) == FIRST | SECOND


def test_an_edited_manifest_reaches_nothing_outside_the_folder(tmp_path):
    publish(tmp_path / "out", FIRST, overwrite=False)
    (tmp_path / "notes.txt").write_text("mine")
    with (tmp_path / "out/.bedside-files").open("a") as manifest:
        manifest.write("\n../notes.txt")
    publish(tmp_path / "out", SECOND, overwrite=True)
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_fault_in_writing_leaves_the_earlier_results_whole(tmp_path, monkeypatch, fault):
    publish(tmp_path, FIRST, overwrite=False)
    real = Path.write_bytes
    for failing in range(3):
        made = count()

        def flaky(*args, made=made, failing=failing):
            if next(made) == failing:
                raise fault
            return real(*args)

        monkeypatch.setattr(Path, "write_bytes", flaky)
        with pytest.raises((KeyboardInterrupt, InputError)):
            publish(tmp_path, SECOND, overwrite=True)
        assert contents(tmp_path) == FIRST


@pytest.mark.parametrize(("mine", "moves"), [({}, 2), ({"mine.txt": b"mine"}, 7)])
def test_a_fault_at_any_move_leaves_the_earlier_results_whole(tmp_path, monkeypatch, mine, moves):
    publish(out := tmp_path / "résultats", FIRST, overwrite=False)
    for name, content in mine.items():
        (out / name).write_bytes(content)
    for failing in range(moves):

        def flaky(planned, plan, failing=failing):
            planned[failing] = tmp_path / "absent", planned[failing][1]
            move_together(planned, plan)

        monkeypatch.setattr("bedside.study.store.folder.move_together", flaky)
        with pytest.raises(InputError, match="Nothing was changed"):
            publish(out, SECOND, overwrite=True)
        assert contents(out) == FIRST | mine


@pytest.mark.skipif(not shutil.which("true"), reason="it stands for a program that embeds Python")
def test_moves_that_were_never_made_are_no_success(tmp_path, monkeypatch):
    publish(tmp_path, FIRST, overwrite=False)
    monkeypatch.setattr("multiprocessing.spawn.get_executable", lambda: shutil.which("true"))
    with pytest.raises(InputError, match="process that puts the files"):
        publish(tmp_path, SECOND, overwrite=True)
    assert contents(tmp_path) == FIRST


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the run that is killed is a fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("mine", [{}, {"tables/mine.csv": b"mine"}])
def test_a_run_killed_at_any_step_leaves_one_whole_set_and_a_rerun_clears_up(tmp_path, mine):
    for step in count():
        out = tmp_path / str(step) / "results"
        publish(out, FIRST, overwrite=False)
        for name, content in mine.items():
            (out / name).write_bytes(content)
        over, running = os.pipe()
        if (child := os.fork()) == 0:
            os.setpgid(0, 0)
            os.dup2(running, 2)  # which the process that moves the files inherits
            steps, changes = count(), {"os.rename", "os.mkdir", "os.remove", "os.rmdir", "waiting"}
            wait = subprocess.Popen.communicate
            subprocess.Popen.communicate = lambda mover: sys.audit("waiting") or wait(mover)  # noqa: B023
            sys.addaudithook(
                lambda event, _: event in changes and next(steps) == step and os.killpg(os.getpid(), 9)  # noqa: B023
            )
            try:
                publish(out, SECOND, overwrite=True)
            finally:
                os._exit(0)
        killed = os.waitpid(child, 0)[1]
        os.close(running)
        with os.fdopen(over, "rb") as errors:
            assert not errors.read()
        left = {name: content for name, content in contents(out).items() if not name.startswith(".")}
        assert left in (FIRST | mine, SECOND | mine)
        publish(out, SECOND, overwrite=True)
        assert contents(out.parent) == {f"results/{name}": each for name, each in (SECOND | mine).items()}
        assert not list(out.parent.rglob(f"*{PARTIAL}*"))
        if not killed:
            break
    assert step > 8


def test_a_private_folder_stays_private_and_the_current_one_stays_current(tmp_path, monkeypatch):
    publish(out := tmp_path / "results", FIRST, overwrite=False)
    out.chmod(0o700)
    before = out.stat().st_mode
    publish(out, SECOND, overwrite=True)
    assert out.stat().st_mode == before
    monkeypatch.chdir(out)
    publish(Path(), FIRST, overwrite=True)
    assert contents(Path()) == FIRST


def test_excel_is_told_that_a_table_is_utf_8():
    assert csv_file(pd.DataFrame({"test": ["χ²"]})) == b"\xef\xbb\xbftest\n\xcf\x87\xc2\xb2\n"
    assert csv_file(pd.DataFrame({"test": ["t"]})) == b"test\nt\n"


def test_a_folder_that_cannot_be_written_is_found_out_first(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        check_folder(tmp_path / "file" / "results", overwrite=False)


def test_a_file_that_windows_holds_open_is_explained(tmp_path, monkeypatch):
    def refuse(*_):
        error = PermissionError(13, "Access is denied")
        error.winerror = 5
        raise error

    publish(tmp_path / "out", FIRST, overwrite=False)
    monkeypatch.setattr("bedside.study.store.folder.move_together", refuse)
    with pytest.raises(InputError, match="Close any of its files"):
        publish(tmp_path / "out", SECOND, overwrite=True)
    assert contents(tmp_path / "out") == FIRST


def test_text_never_becomes_a_spreadsheet_formula():
    table = pd.DataFrame({"=a": ["=1+1", "@x", "-2", "+cmd", "plain"], "x": [-1 / 3, 1, 2, 3, 4]})
    saved = pd.read_csv(io.BytesIO(to_csv(table)))
    assert saved["'=a"].tolist() == ["'=1+1", "'@x", "-2", "'+cmd", "plain"]
    assert repr(-1 / 3) in to_csv(table).decode()


def test_a_table_reads_back_as_it_does_from_pandas(monkeypatch):
    monkeypatch.setattr(spreadsheet, "_BATCH", 4)
    table = pd.DataFrame(
        {
            "any, size": [1e-300, 1 / 3, float("nan"), float("-inf"), 1e22, 2.5e-7],
            "whole": [1.0, -2.0, 0.0, 1e15, 4.0, 5.0],
            "count": pd.array([1, None, 3, 4, 5, 2**60], dtype="Int64"),
            "text": ['a "b"', "c,d", "", None, "e\nf", " χ²"],
            "mixed": [1, 1.0, True, None, "1", float("nan")],
            "flag": [True, False] * 3,
            "level": pd.Categorical(["a", None, "b"] * 2),
        }
    )
    for each in (table, table[["text"]], table.head(0)):
        texts = to_csv(each), each.to_csv(index=False).encode()
        pd.testing.assert_frame_equal(*(pd.read_csv(io.BytesIO(text)) for text in texts), check_exact=True)


def test_settings_survive_the_study_file(tmp_path):
    options = {"formula": 'y == "Ja" ~ `größe`', "alpha": "0.5,1", "labels": {"größe": "身長"}}
    settings = FitSettings.of(options).updated(data=str(tmp_path / "patients.csv"))
    text = study_text(settings, tmp_path)
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    assert 'data = "patients.csv"' in text
    assert read_study(tmp_path / "study.toml") == settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('formula = "y ~ x"\npenalti = "lasso"', "Did you mean 'penalty'"),
        ('formula = "y ~ x"\nformat = 99', "format 99"),
        ('formula = "y ~ x"\nhorizon = -1', "horizon is -1"),
        ("formula = y ~ x", "quotes"),
        ('data = "a.csv"', "'formula' is needed"),
    ],
)
def test_a_faulty_study_file_is_explained(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_study(tmp_path / "study.toml")


def test_a_study_of_format_2_keeps_the_defaults_of_its_time(tmp_path):
    (tmp_path / "study.toml").write_text('format = 2\nformula = "Surv(t, s == 1) ~ x"')
    names = "penalty", "missing", "competing", "follow_up", "censoring", "min_cell"
    settings = read_study(tmp_path / "study.toml").values(*names)
    assert list(settings.values()) == ["lasso", "fill", "censor", "all", "km", 1]
    (tmp_path / "study.toml").write_text('format = 2\nformula = "y ~ x"\npenalty = "none"')
    settings = read_study(tmp_path / "study.toml").values(*names)
    assert list(settings.values()) == ["none", "drop", None, None, None, 1]
