import numpy as np
import pandas as pd
import pytest

import bedside
from bedside.design.build_cohort import build_cohort
from tests.design.tables import CASES, assert_same_fit, case, cautions, clean, fit, refusal

NAMES = ["SEQN", "RANDID", "eid", "ptid", "patient_nbr", "PatientID", "USUBJID", "MRN", "X", "...1", "zork"]
RNG = np.random.default_rng(0)


@pytest.mark.parametrize("formula", ["died ~ .", "died ~ . - patient_id"])
def test_noise_with_five_rows_a_patient_is_no_better_than_chance(formula):
    study = bedside.develop(CASES / "repeated_patients.csv", formula, bootstrap=0, repeats=1, jobs=1)
    auc = study.performance.query("scheme == 'nested' and metric == 'auc'").iloc[0]
    assert auc.lower < 0.5 and auc.estimate < 0.6
    assert "60 patients, 300 rows" in str(study)
    assert study.settings.cluster == "patient_id"
    assert not any(b"P017" in content for content in study.files(CASES).values())


@pytest.mark.parametrize("name", [*NAMES[:8], "zork"])
@pytest.mark.parametrize("spelling", ["text", "run", "long"])
def test_a_repeated_patient_is_the_cluster_whatever_the_name_and_order(name, spelling):
    table = case("repeated_patients.csv").sample(frac=1, random_state=1)
    text = table.pop("patient_id")
    number = text.str[1:].astype(int)
    table[name] = {"text": text, "run": number + 1, "long": 7_000_003 + 1009 * number}[spelling]
    cohort = build_cohort(table, "died ~ .")
    assert name not in cohort.predictors
    assert pd.Series(cohort.units).groupby(number.to_numpy()[cohort.rows]).nunique().eq(1).all()
    assert cohort.census.patients == len(np.unique(cohort.units)) == 60


def test_a_found_cluster_gives_the_errors_of_a_named_one():
    found, named, independent = (
        fit("repeated_patients.csv", "died ~ lab0 + lab1", cluster=cluster).coefficients.se
        for cluster in (None, "patient_id", "none")
    )
    assert found.tolist() == named.tolist()
    assert (found > 1.8 * independent).all()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("numbers", [np.arange(1.0, 301), RNG.permutation(np.arange(5001.0, 5400))[:300]])
def test_record_numbers_are_left_out_even_with_a_gap(name, numbers):
    table = clean().assign(**{name: np.where(np.arange(300) == 7, np.nan, numbers)})
    assert_same_fit(fit(table), fit(clean()))


def test_one_repeat_makes_no_predictor_and_a_row_without_its_id_is_kept():
    table = case("id_one_repeat.csv")
    study = fit(table.assign(patient_id=table.patient_id.mask(table.index > 147)))
    assert_same_fit(study, fit(table.drop(columns="patient_id")))
    assert "149 patients, 150 rows" in str(study)
    assert study.settings.cluster is None  # given, it would leave out the two rows


def test_a_rare_level_is_not_made_significant_by_the_cluster():
    table = case("id_one_repeat.csv").assign(rare=np.arange(150) == 20)
    errors = [
        fit(table, "crp ~ age + rare", family="gaussian", cluster=cluster).coefficients.se.iloc[-1]
        for cluster in (None, "none")
    ]
    assert errors[0] == pytest.approx(errors[1])


@pytest.mark.parametrize("name", ["hospital_id", "SiteID", "centre_no"])
def test_a_hospital_is_a_category_and_no_patient(name):
    cohort = build_cohort(clean().assign(**{name: np.arange(300) % 12 + 1}), "died ~ .")
    assert not cohort.clustered
    assert len(cohort.columns.categories[name].levels) == 12


@pytest.mark.parametrize("seed", range(25))
def test_measurements_and_codes_identify_nobody(seed):
    rng = np.random.default_rng([seed, 1])
    height = np.sort(rng.normal(170, 9, 300)).round()
    table = clean(seed=seed).assign(
        stature=height,
        reach=height + rng.normal(0, 2, 300),
        platelets=rng.normal(250_000, 50_000, 300).round(),
        procedure=[f"C{code}" for code in rng.integers(100, 150, 300)],
        lipid=rng.integers(100, 300, 300),
    )
    cohort = build_cohort(table, "died ~ .")
    assert not cohort.clustered
    assert set(cohort.predictors) == set(table) - {"died"}


def test_two_columns_that_could_be_the_patient_are_refused_unless_they_agree():
    table = clean().assign(patient_id=np.arange(300) // 3, subject_id=np.arange(300) % 75)
    assert "--cluster patient_id or --cluster subject_id" in refusal(table)
    assert fit(table, cluster="subject_id").cohort.predictors == ["age", "marker", "sex", "stage"]
    agreeing = table.assign(subject_id=table.patient_id + 900, name=[f"N{k // 3}x" for k in range(300)])
    assert fit(agreeing).cohort.predictors == ["age", "marker", "sex", "stage"]
    assert fit(table.drop(columns="subject_id").assign(visit_id=range(300))).settings.cluster == "patient_id"


def test_patients_numbered_within_each_site_are_refused():
    assert "--cluster none" in refusal(clean().assign(site=np.arange(300) // 100, id=np.arange(300) % 100))


def test_an_identifier_that_is_named_is_refused_unless_taken_as_it_is():
    assert "--as-is patient_id" in refusal("repeated_patients.csv", "died ~ lab0 + patient_id")
    study = fit("id_one_repeat.csv", "died ~ age + patient_id", as_is="patient_id")
    assert "patient_id" in study.model.coefficients and not study.cohort.clustered


def test_patients_in_several_given_clusters_are_a_caution():
    table = case("repeated_patients.csv").assign(ward=np.arange(300) % 40)
    assert 'cluster="patient_id"' in cautions(fit(table, "died ~ lab0", cluster="ward"))["divided patients"]


def test_new_patients_who_repeat_are_clusters_too():
    table = case("repeated_patients.csv")
    model = fit(table, "died ~ lab0").model
    found, named = (bedside.validate(table, model=model, cluster=name) for name in (None, "patient_id"))
    pd.testing.assert_frame_equal(found.performance, named.performance)
    assert "60 patients, 300 rows" in str(found)


@pytest.mark.parametrize("name", [".imp", "_mi_m", "Imputation_"])
def test_stacked_imputations_are_refused(name):
    assert "5 imputed copies of the same 150 rows" in refusal(
        case("mice_long.csv").rename(columns={".imp": name})
    )


def test_columns_that_say_nothing_of_the_usable_rows_are_left_out():
    study = fit("redcap_repeating.csv")
    assert study.cohort.predictors == ["age", "comorb___1", "comorb___2", "baseline_complete"]
    assert "150 patients;" in str(study) and "lab were left out" in str(study)
    for name in ("address", "where"):
        table = case("address.csv").rename(columns={"address": name})
        assert_same_fit(fit(table), fit(table.drop(columns=name)))


@pytest.mark.parametrize(("lost", "is_caution"), [(30, False), (31, True)])
def test_losing_over_a_tenth_of_the_rows_is_a_caution(lost, is_caution):
    table = clean()
    gappy = table.assign(age=table.age.mask(table.index < lost))
    studies = fit(gappy), bedside.validate(gappy, model=fit(table).model)
    for study in studies:
        assert ("rows were left out" in str(study).partition("Be careful")[2]) is is_caution


def test_a_frame_with_a_row_of_means_is_refused():
    table = clean()
    means = table.mean(numeric_only=True).to_frame().T
    assert "means" in refusal(pd.concat([table, means], ignore_index=True), "marker ~ age", family="gaussian")


def visits(name, labels):
    """100 patients, whose five rows differ only in one measurement."""
    table = clean(100).assign(**{name: labels})
    return table.loc[table.index.repeat(5)].assign(marker=np.random.default_rng(2).normal(size=500))


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("hospital_number", [f"RX{k * 7919}" for k in range(100)]),
        ("trial_no", range(100)),
        ("folder", RNG.choice(999_999, 100, replace=False)),
    ],
)
def test_rows_that_are_alike_overrule_a_name_and_need_no_run_of_numbers(name, labels):
    cohort = build_cohort(visits(name, labels), "died ~ .")
    assert cohort.census.patients == 100 and name not in cohort.predictors


@pytest.mark.parametrize(
    "name", ["pt_code_status", "pt_num_meds", "SID", "study_id", "prior_icu_no", "subject"]
)
def test_beside_a_unique_patient_a_name_alone_makes_no_cluster(name):
    cohort = build_cohort(clean().assign(patient_id=range(300), **{name: np.arange(300) % 24}), "died ~ .")
    assert not cohort.clustered and name in cohort.predictors


def test_a_numbering_by_site_is_refused_with_unequal_sites_or_several_visits():
    sizes = [60, 20, 20]
    table = visits("id", np.concatenate([np.arange(size) for size in sizes]))
    table = table.assign(site=np.repeat(np.repeat([1, 2, 3], sizes), 5))
    assert "numbers its own patients" in refusal(table)
    assert "numbers its own patients" in refusal(table.iloc[::5])
    assert fit(visits("id", range(100)).assign(site=np.arange(500) % 3)).census.patients == 100


@pytest.mark.parametrize("stand_in", [0, 9999, "unknown"])
def test_a_stand_in_for_an_id_is_nobody(stand_in):
    ids = [
        stand_in if k >= 200 else f"P{k // 2}" if stand_in == "unknown" else k // 2 + 1 for k in range(300)
    ]
    assert fit(clean().assign(patient_id=ids), na=99).census.patients == 200


def test_an_identifier_in_the_index_or_on_first_rows_only_is_not_missed():
    table = visits("patient", range(100))
    indexed = fit(table.set_index("patient"))
    assert indexed.census.patients == 100
    assert indexed.model.predict(table.set_index("patient")).index.tolist() == table.patient.tolist()
    assert "Fill it in" in refusal(table.assign(patient=table.patient.mask(table.patient.duplicated())))


@pytest.mark.parametrize(("label", "how"), [("Total", "sum"), ("{} subtotal", "mean")])
def test_subtotals_are_refused_but_not_a_total_gastrectomy(label, how):
    table = clean()[["stage", "age", "marker"]]
    parts = [
        part
        for name, group in table.groupby("stage")
        for part in (group, group[["age", "marker"]].agg([how]).assign(stage=label.format(name)))
    ]
    assert "subtotals" in refusal(pd.concat(parts, ignore_index=True), "marker ~ age", family="gaussian")
    operations = table.assign(stage=["Distal"] * 29 + ["Total"] + (["Subtotal"] * 9 + ["Total"]) * 27)
    assert fit(operations, "marker ~ .", family="gaussian").model.rows == 300
