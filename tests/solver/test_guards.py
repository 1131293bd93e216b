"""Bad arrays, the caller's arrays, and compiling."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import bedside
from bedside import cv_path, fit_path
from bedside.core.errors import InputError
from tests.solver.problems import FAMILIES, simulate

X, Y = simulate("binomial", n=30, p=3)


def spoiled(array, value):
    array = array.copy()
    array.flat[4] = value
    return array


@pytest.mark.parametrize("fit", [fit_path, cv_path])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": spoiled(X, np.nan)}, r"X\[1, 1\] is NaN"),
        ({"X": sparse.csc_array(spoiled(X, np.inf))}, r"X\[1, 1\] is inf"),
        ({"X": X[:, 0]}, "two dimensions"),
        ({"X": X[:0], "y": Y[:0]}, "no rows"),
        ({"X": np.full((30, 3), "high")}, "real numbers"),
        ({"y": Y[1:]}, "one value for each row"),
        ({"y": spoiled(Y, 2)}, "0 or 1, but row 4"),
        ({"y": 0 * Y}, "only one class"),
        ({"y": spoiled(Y, 0.5), "family": "negbin"}, "whole number"),
        ({"y": spoiled(Y, -1), "family": "poisson"}, "0 or more"),
        ({"family": "cox"}, "time and event"),
        ({"y": np.c_[Y, 0 * Y], "family": "cox"}, "no events"),
        ({"family": "logistic"}, "binomial"),
        ({"penalty": "laso"}, "lasso"),
        ({"penalty": "scad", "gamma": 2}, "above 2"),
        ({"penalty": "mcp", "gamma": 1}, "above 1"),
        ({"penalty": "enet", "alpha": 1.5}, "at most 1"),
        ({"alpha": 0.5}, "cannot use alpha"),
        ({"weights": spoiled(Y, -1)}, "weights must be 0 or more"),
        ({"offset": spoiled(Y, np.nan)}, "is NaN"),
        ({"penalty_factor": [1, 1]}, "each column"),
        ({"lambdas": [-1]}, "0 or more"),
        ({"strata": Y}, "belong to the family 'cox'"),
        ({"tol": 0}, "tol must be"),
    ],
)
def test_bad_input_is_named(fit, change, message):
    with pytest.raises(InputError, match=message):
        fit(**{"X": X, "y": Y, "family": "binomial"} | change)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("writeable", [True, False])
def test_the_callers_arrays_are_left_alone(family, writeable):
    X, y = simulate(family)
    given = {"X": np.asfortranarray(X), "y": y, "weights": np.full(120, 2.0), "offset": X[:, 0] / 9}
    if family == "multinomial":
        given["offset"] = X[:, :3] / 9
    given |= {"penalty_factor": np.arange(6.0), "lambdas": np.array([0.01, 0.1])}
    before = {name: array.copy() for name, array in given.items()}
    for array in given.values():
        array.flags.writeable = writeable
    cv_path(**given, family=family, penalty="adaptive")
    np.testing.assert_equal(given, before)


def run(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return done


FIT = "import bedside; print(bedside.fit_path([[0], [1], [2]], [1, 2, 4], 'gaussian', 'none').coef[0, 0])"


def test_only_the_first_process_compiles_and_only_its_family(tmp_path):
    first, second = (run(FIT, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert "on first use only" in first.stderr
    assert second.stderr == ""
    saved = {file.name.partition(".")[0] for file in tmp_path.rglob("*.nbi")}
    assert saved & set(FAMILIES) == {"gaussian"}


@pytest.mark.skipif(sys.platform != "linux", reason="only there does the command make copies of itself")
def test_copies_of_the_command_compile_for_it(tmp_path):
    code = """
from bedside.core import parallel, startup
startup.take_over_process()
from bedside import cv_path
from bedside.solver.kernel import solver
with parallel.workers(2):
    print(cv_path([[k % 7, k % 3] for k in range(30)], range(30), "gaussian").path.coef.tobytes().hex())
print(len(solver.by_hessian.run.stats.cache_misses))
"""
    first, second = (run(code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stderr.count("on first use only") == 1
    assert first.stdout.split()[-1] == "0"
    assert (second.stdout, second.stderr) == (first.stdout, "")


def test_an_install_with_nowhere_to_save_still_fits(tmp_path):
    # Permissions do not stop root, so files stand where the cache's folders would go.
    package = tmp_path / "bedside"
    shutil.copytree(Path(bedside.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in (
        tmp_path / "home",
        package / "solver/kernel/__pycache__",
        package / "families/__pycache__",
    ):
        blocked.touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home"))
    done = run(FIT, PYTHONPATH=str(tmp_path), **nowhere)
    assert "Compiling" in done.stderr
    assert float(done.stdout) == pytest.approx(1.5)


@pytest.mark.parametrize("fit", [fit_path, cv_path])
def test_a_multinomial_offset_needs_a_column_for_each_class(fit):
    with pytest.raises(InputError, match="a column for each of the 3 classes"):
        fit(X, np.arange(len(X)) % 3, "multinomial", offset=X[:, 0])
