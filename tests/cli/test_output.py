"""Whole processes, whose output goes where users send it."""

import os
import subprocess
import sys

import pytest

from tests.study.patients import patients


def run(*arguments, environment, **options):
    command = [sys.executable, "-m", "bedside", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, stderr=subprocess.PIPE, **options)


def test_output_that_windows_redirects_loses_no_character():
    done = run("sample-size", "--help", environment={"PYTHONIOENCODING": "cp1252"}, stdout=subprocess.PIPE)
    assert done.returncode == 0
    assert "k − 1" in " ".join(done.stdout.decode().split())


@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_output_that_does_not_fit_on_the_disk_is_an_error(tmp_path, unbuffered):
    resource = pytest.importorskip("resource")
    patients().to_csv(tmp_path / "patients.csv", index=False)
    with (tmp_path / "out.txt").open("wb") as out:
        done = run(
            *("describe", tmp_path / "patients.csv"),
            environment={"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
            stdout=out,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        )
    assert done.returncode == 2
    assert done.stderr.decode().splitlines()[-1].endswith("The output is incomplete.")
