"""Synthetic tables with the faults of real exports, and quick ways to fit them."""

from pathlib import Path

import pandas as pd
import pytest

import bedside
from bedside.core.option_names import on_command_line
from bedside.report.findings import message
from tests.study.patients import QUICK, patients

CASES = Path(__file__).parent / "cases"


def clean(n=300, seed=0):
    return patients(n, seed)[["age", "marker", "sex", "stage", "died"]]


def case(name, **options):
    return pd.read_csv(CASES / name, **options)


def fit(table, formula="died ~ .", **options):
    table = CASES / table if isinstance(table, str) else table
    return bedside.develop(table, formula, **{"penalty": "none", **QUICK, **options})


def refusal(table, formula="died ~ .", **options):
    with on_command_line(), pytest.raises(bedside.InputError) as error:
        fit(table, formula, **options)
    return str(error.value)


def assert_same_fit(first, second):
    assert first.model.coefficients == pytest.approx(second.model.coefficients, rel=1e-7)
    assert first.model.rows == second.model.rows


def cautions(study):
    return {check.name: message(check) for own in study.checks.values() for check in own if check.ok is False}
