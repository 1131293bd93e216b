import contextlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bedside.core.errors import InputError
from bedside.design.build_cohort import build_cohort
from bedside.models.portable.file import load_model
from tests.models.patients import FORMULAS, made_up, new_patients, patients

FORMAT_1, FORMAT_2 = (Path(__file__).parent / f"format{number}" for number in (1, 2))
FROZEN = [FORMAT_1 / f"{name}.json" for name in FORMULAS]
FROZEN += [FORMAT_2 / f"{name}.json" for name in [*FORMULAS, "grid", "published"]]
ADDITIONS = [
    "multinomial",
    "hurdle",
    "zinb",
    "smooth",
    "ordinal",
    "hazards",
    "steps",
    "delayed",
    "finegray",
    "cuts",
]
FROZEN += [FORMAT_2.with_name("format2_additions") / f"{name}.json" for name in ADDITIONS]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("results") / "model.json"


def fields_of(name, folder=FORMAT_1):
    return json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("frozen", FROZEN, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_files_of_every_format_still_give_their_predictions(file, frozen):
    expected, model = pd.read_csv(frozen.with_suffix(".csv")), load_model(frozen)
    predicted = model.predict(frozen.with_name("patients.csv"))
    rtol = 1e-9 if "lower" in "".join(expected) else 1e-12  # sums of products, whose order depends on BLAS
    newer = {"zero", "likely_low", "likely_high"}.intersection(predicted).difference(expected)
    pd.testing.assert_frame_equal(predicted.drop(columns=["note", *newer]), expected, rtol=rtol, atol=0)
    model.save(file)
    assert json.loads(file.read_text(encoding="utf-8"))["format"] == 2
    assert load_model(file) == model


def test_the_optional_fields_of_format_1_are_carried_over(file):
    optional = {"na": {"dose": ["99"]}, "at_limit": ["age"], "dispersion": 2.5}
    optional |= {"separated": ["sex[m]"], "separated_reference": True}
    file.write_text(json.dumps(fields_of("poisson") | optional))
    model, new = load_model(file), new_patients().head(1)
    assert model.main.dispersion == 2.5
    predicted = model.predict(new.assign(dose=99, age=">89", sex="f"))
    pd.testing.assert_frame_equal(predicted, model.predict(new.assign(dose=np.nan, age=89, sex="f")))
    assert "rests on sex[m]" in predicted.note[0]


@settings(max_examples=12)
@given(st.sampled_from(list(FORMULAS)), st.integers(0, 1000), st.sampled_from(["fill", "drop"]))
def test_saving_and_loading_changes_nothing(file, family, seed, missing):
    model = made_up(build_cohort(patients(120, seed), FORMULAS[family], family=family, missing=missing))
    model.save(file)
    loaded = load_model(file.parent)
    assert loaded == model
    pd.testing.assert_frame_equal(
        loaded.predict(new_patients()), model.predict(new_patients()), check_exact=True
    )


def test_an_infinite_theta_is_valid_json(file):
    made_up(build_cohort(patients(), "stay ~ age", family="negbin"), theta=np.inf).save(file)
    assert (
        json.loads(file.read_text(), parse_constant=pytest.fail)["linear_predictors"][0]["theta"]
        == "infinity"
    )
    assert load_model(file).main.theta == np.inf


def test_no_identifier_or_date_is_saved():
    table = patients().assign(name=[f"Patient {k}x" for k in range(200)], seen="2021-03-04")
    table["family"] = [f"Family {k // 2}" for k in range(200)]
    saved = made_up(build_cohort(table, "died ~ .", cluster="family", site="centre")).to_json()
    assert not any(word in saved for word in ("Patient", "Family", "2021-03", "north"))


def put(fields, path, value):
    for key in path[:-1]:
        fields = fields[key]
    fields[path[-1]] = value


@pytest.mark.parametrize(
    ("family", "path", "value", "message"),
    [
        ("binomial", ["format"], 3, "Upgrade bedside"),
        ("binomial", ["surprise"], 1, "surprise"),
        ("binomial", ["intercept"], None, "needs its intercept"),
        ("binomial", ["intercept"], "0.5", "intercept"),
        ("binomial", ["intercept"], float("nan"), "finite"),
        ("binomial", ["family"], "poisson", "does not suit"),
        ("binomial", ["coefficients", "ghost"], 1.0, "needs its column"),
        ("binomial", ["design", "columns", 0, "parts", 0, "column"], "ghost", "not among the numbers"),
        ("binomial", ["design", "columns", 0, "parts", 0, "steps"], [["eval", None]], "steps"),
        ("binomial", ["design", "columns", 1, "parts", 0, "knots"], [3, 2, 1], "knots must increase"),
        ("binomial", ["design", "categories", "sex", "levels"], ["f", "x"], "not among the categories"),
        ("binomial", ["response", "text"], "__import__('os')", "cannot be used"),
        ("poisson", ["response", "shift"], 5, "shift"),
        ("negbin", ["theta"], -1, "theta"),
        ("ordinal", ["thresholds"], [1, 0], "must increase"),
        ("ordinal", ["thresholds"], [0], "one threshold"),
        ("cox", ["baselines"], [], "baselines"),
        ("cox", ["baselines", 0, "hazard", 0], 99, "cannot fall"),
    ],
)
def test_an_inconsistent_file_is_refused(file, family, path, value, message):
    fields = fields_of(family)
    put(fields, path, value)
    file.write_text(json.dumps(fields))
    with pytest.raises(InputError, match=message):
        load_model(file)


MAIN = ["linear_predictors", 0]
AGE, CURVE = [*MAIN, "design", "numbers", "age"], [*MAIN, "design", "columns", 0, "parts", 0]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["rule"], "hurdle", "by the rule 'hurdle'.* Upgrade bedside"),
        (["linear_predictors"], [], "takes one linear predictor"),
        (
            ["linear_predictors"],
            fields_of("published", FORMAT_2)["linear_predictors"] * 2,
            "takes one linear",
        ),
        (["imputer"], {}, "imputer.*later bedside"),
        ([*MAIN, "covariance"], {}, "covariance.*later bedside"),
        ([*MAIN, "family"], "weibull", "no family 'weibull'"),
        ([*MAIN, "link"], "logit", "has the cloglog link"),
        ([*MAIN, "theta"], 2.0, "has no theta"),
        ([*MAIN, "baselines", 0, "follow_up"], 90, "must be the last time"),
        ([*CURVE, "heights"], [0, 1], "knots, with heights"),
        ([*CURVE, "knots"], [40, 40, 80], "knots must increase"),
        ([*CURVE, "piece"], 1, "has no pieces"),
        (AGE, {"fills": True}, "needs the median"),
        (AGE, {"high": 90}, "low and high go together"),
    ],
)
def test_what_this_version_cannot_compute_is_refused(file, path, value, message):
    fields = fields_of("published", FORMAT_2)
    put(fields, path, value)
    file.write_text(json.dumps(fields))
    with pytest.raises(InputError, match=message):
        load_model(file)


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b"{}", b"\x80\x04pickle", b"[" * 100_000], ids=len)
def test_another_kind_of_file_is_refused(file, content):
    file.write_bytes(content)
    with pytest.raises(InputError, match="not a valid bedside model"):
        load_model(file)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read the model .*model\.json"):
        load_model(tmp_path)


@settings(max_examples=150)
@given(st.sampled_from(FROZEN), st.randoms(use_true_random=False))
def test_a_damaged_file_is_refused_or_still_predicts(file, frozen, random):
    fields = inner = fields_of(frozen.stem, frozen.parent)
    path = []
    while isinstance(inner, dict | list) and inner and (not path or random.random() < 0.9):
        path.append(random.choice(list(inner) if isinstance(inner, dict) else range(len(inner))))
        inner = inner[path[-1]]
    put(fields, path, random.choice([None, 0, -1, 1e308, "", "sex", [], {}, True]))
    file.write_text(json.dumps(fields))
    with contextlib.suppress(InputError):
        assert len(load_model(file).predict(frozen.with_name("patients.csv"))) == 16
