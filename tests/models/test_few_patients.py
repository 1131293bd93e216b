"""What arithmetic on a shared file must not give: a lone patient's values, or a count from 1 to 4."""

import numpy as np
import pandas as pd
import pytest

import bedside
from bedside.report.findings import message
from bedside.report.sharing import for_sharing
from bedside.study.model_metadata import for_saving
from tests.models.test_intervals import ends, model_of

ROWS = 181


def patients():
    """Only the first is on dialysis, and has grade 0."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "age": rng.normal(62, 11, ROWS).round(),
            "creatinine": np.exp(rng.normal(4.4, 0.3, ROWS)),
            "sex": rng.choice(["Female", "Male"], ROWS),
            "grade": np.r_[0, rng.choice([1, 2, 3], ROWS - 1)],
            "dialysis": np.arange(ROWS) == 0,
        }
    ).astype({"dialysis": int})
    table.loc[0, "age"] = 80
    y = table.age / 10 + table.creatinine / 50 + (table.sex == "Male") + rng.normal(size=ROWS)
    time, died = rng.exponential(np.exp(-table.age / 30)), np.r_[1, rng.random(ROWS - 1) < 0.7]
    return table.assign(
        y=y + 6 * table.dialysis,
        pain=np.r_[1, pd.qcut(y, 3, labels=False)[1:]],
        time=np.r_[np.median(time), time[1:]],
        died=died,
        free=1 - table.dialysis,
    )


def exact_and_shared(formula, penalty="none", table=None, **options):
    """A model that has the lone patient's column, as with `keep`, and what would be saved of it."""
    quick = {"validation": "none", "bootstrap": 0, "retuned": 0, "jobs": 1, "min_cell": 1}
    study = bedside.develop(
        patients() if table is None else table, formula, penalty=penalty, **quick, **options
    )
    return study.model, for_saving(study.model, study.settings.updated(min_cell=5), study.cohort, None)


@pytest.mark.parametrize("term", ["dialysis", "free", "factor(grade)"])
@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        ("y", {"family": "gaussian"}),
        ("y", {"family": "gaussian", "penalty": "smooth"}),
        ("died", {"penalty": "firth"}),
        ("pain", {"family": "ordinal"}),
        ("Surv(time, died)", {"horizon": 0.1}),
    ],
)
def test_hiding_a_lone_patient_leaves_everybody_elses_interval(term, outcome, options):
    table = patients()
    if options.get("penalty") == "smooth" and term != "factor(grade)":
        options = {**options, "keep": [term]}  # or it might be pruned
    exact, shared = exact_and_shared(f"{outcome} ~ age + {term}", **options)
    assert ends(shared, table[1:]) == pytest.approx(ends(exact, table[1:]), abs=1e-5)
    assert np.ptp(ends(shared, table[:1])) >= 0.9 * np.ptp(ends(exact, table[:1]))


@pytest.mark.parametrize(
    ("term", "direction"),
    [("dialysis", [0, 0, 1]), ("free", [1, 0, -1]), ("factor(grade)", [1, 0, -1, -1, -1])],
)
def test_the_inverse_covariance_does_not_hold_a_lone_patients_age(term, direction):
    def age(model):
        root = model.main.uncertainty.matrix
        row = np.linalg.solve(root @ root.T, direction)
        return row[1] / np.abs(np.delete(row, 1)).max()

    exact, shared = exact_and_shared(f"y ~ age + {term}", family="gaussian")
    assert age(exact) == pytest.approx(80, abs=0.01)
    assert age(shared) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("penalty", ["none", "smooth"])
def test_the_thresholds_do_not_hold_the_ages_of_two_patients_at_the_top_of_a_scale(penalty):
    table = patients()
    table.loc[:1, ["pain", "age"]] = [[3, 80], [4, 80]]
    keep = {"keep": ["age"]} if penalty == "smooth" else {}
    exact, shared = exact_and_shared("ordered(pain) ~ age", penalty, table, **keep)

    def last_row(model):
        root = model.main.uncertainty.matrix
        return np.linalg.inv(root @ root.T)[3]

    assert -last_row(exact)[4] / last_row(exact)[:4].sum() == pytest.approx(80, abs=0.01)
    assert last_row(shared)[4] == pytest.approx(0, abs=1e-4)
    # The last step is the one that the counts alone give.
    assert np.diff(shared.main.thresholds)[-1] == pytest.approx(np.log((ROWS - 1) / ((ROWS - 2) / 2)))
    before, after = (each.predict(table).select_dtypes("number") for each in (exact, shared))
    assert after.filter(regex="[012]").to_numpy() == pytest.approx(before.filter(regex="[012]"), abs=1e-6)
    assert after.to_numpy() == pytest.approx(before, rel=0.15, abs=1e-6)


def test_an_outcome_that_no_two_patients_share_keeps_its_predictions():
    table = patients().head(60).assign(rank=lambda rows: rows.y.rank())
    exact, shared = exact_and_shared("ordered(rank) ~ age", table=table)
    before, after = (each.predict(table).filter(like="prediction").cumsum(axis=1) for each in (exact, shared))
    change = np.abs(after - before).to_numpy()
    assert 0 < change.mean() < 0.002 and change.max() < 0.05
    assert np.abs(ends(shared, table) - ends(exact, table)).mean() < 0.002


@pytest.mark.parametrize("term", ["sex", "(1 | sex)"])
def test_shares_do_not_count_a_few_gaps(term):
    table = patients().assign(sex=["Female"] * 99 + ["Male"] * 82)
    designs = [
        model_of(
            table.assign(sex=table.sex.mask(table.index < gaps)),
            f"y ~ age + {term}",
            "smooth",
            family="gaussian",
            keep="sex" if term == "sex" else (),
        ).main.design
        for gaps in (1, 4)
    ]
    for design in designs:
        assert design.categories["sex"].shares == pytest.approx((99 / ROWS, 82 / ROWS))


def test_the_imputer_does_not_count_the_few_at_one_end_of_a_scale():
    def design(few):
        grade = [0] * 58 + [1] * (64 - few) + [2] * 59 + [4] * few  # Table 1 counts them as 1
        return model_of(
            patients().assign(grade=grade), "y ~ creatinine + grade", family="gaussian", missing="impute"
        ).main.design

    assert design(1).imputer.margins["grade"].shares != pytest.approx(np.array([58, 63, 60]) / ROWS, abs=1e-3)
    assert design(2).imputer.margins["grade"].shares == design(3).imputer.margins["grade"].shares
    assert design(1).numbers["creatinine"].distinct == 10


def test_an_interaction_is_not_centred_on_the_share_of_a_few():
    table = patients().assign(dialysis=(np.arange(ROWS) < 3) * 1)
    model = model_of(table, "y ~ age * dialysis", "ridge", family="gaussian", keep=["age:dialysis"])
    assert {part.centre for part in model.main.design.columns[-1].parts if part.column == "dialysis"} == {0}


def test_no_correlation_ranks_a_lone_patient():
    quick = {"validation": "none", "bootstrap": 0, "jobs": 1}
    study = bedside.develop(patients(), "died ~ age + creatinine + dialysis", **quick)
    pairs = for_sharing(study).tables["correlations"]
    assert pairs[["first", "second"]].to_numpy().tolist() == [["age", "creatinine"]]


@pytest.mark.parametrize("least", [0.5, 30])
def test_a_creatinine_in_the_wrong_unit_gets_no_prediction(least):
    table = patients()
    table.loc[0, "creatinine"] = least
    model = model_of(table, "died ~ creatinine")
    found = model.predict(pd.DataFrame({"creatinine": [least, 15, 1.2]})).prediction
    assert found.notna().tolist() == [True, True, least < 1.2]


def test_a_small_study_does_not_refuse_ordinary_patients():
    table = patients()
    for start in range(0, 120, 12):
        model = model_of(table[start : start + 12], "y ~ age + creatinine", family="gaussian")
        assert model.predict(table).prediction.notna().mean() > 0.97


@pytest.mark.parametrize(("events", "competing"), [(178, 0), (124, 54)])
def test_the_events_per_parameter_do_not_count_the_few_who_were_censored(events, competing):
    table = patients().assign(status=[0] * 3 + [1] * events + [2] * competing)
    formula = "Surv(time, status == 1) ~ age + creatinine + sex + factor(grade) + y"
    study = bedside.develop(table, formula, validation="none", bootstrap=0, jobs=1)
    hidden, (checks,) = f"{competing or events} events", for_sharing(study).checks.values()
    assert hidden in " ".join(message(check) for own in study.checks.values() for check in own)
    told = " ".join(message(check, study.small_cells) for check in checks)
    assert hidden not in told
    assert f"about {round(competing or events, -1)} events" in told
