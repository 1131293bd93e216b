import re
import shlex

import numpy as np
import pandas as pd
import pytest

import bedside
from bedside.data.origin import reading_notes
from bedside.data.screening.sentinels import find_strays
from bedside.design.build_cohort import build_cohort
from tests.design.tables import CASES, assert_same_fit, case, cautions, clean, fit, refusal
from tests.study.patients import command, patients  # noqa: F401

FAST = ["--penalty", "none", "--validation", "none", "--bootstrap", 0, "--jobs", 1, "--out", "out"]


def with_cells(values, *cells):
    return np.r_[cells, values[len(cells) :]].astype(float)


@pytest.mark.parametrize(("name", "code"), [("sentinel_999.csv", 999), ("sentinel_minus99.csv", -99)])
def test_an_undeclared_code_is_refused_and_a_declared_one_is_a_gap(name, code):
    assert re.search(f"{code} in 10 rows.*--na age={code} .*--as-is age ", refusal(name))
    for na in (f"age={code}", code, {"age": [code]}):
        assert_same_fit(fit(name, na=na), fit(case(name, na_values=[code])))
    assert fit(name, as_is="age").model.rows == 150


@pytest.mark.parametrize("code", [999, 9999, 888, 999.9, -9, -99, -1, 0, 640])
@pytest.mark.parametrize("rows", [1, 2, 5, 20])
def test_codes_and_impossible_ages_are_found(code, rows):
    age = np.random.default_rng(rows).normal(62, 9, 200).round()
    assert find_strays("age", with_cells(age, *[code] * rows)).found == [(code, rows)]


@pytest.mark.parametrize(
    ("values", "cells"),
    [([0, 1] * 50, [9, 9]), ([1, 2, 3, 4] * 30, [98, 99, 99]), (np.arange(90, 180), [-99, 999, 999])],
)
def test_codes_are_found_in_scales_and_at_both_ends(values, cells):
    assert {value for value, _ in find_strays("x", with_cells(np.array(values), *cells)).found} == set(cells)


def ordinary_columns(rng):
    return {
        "marker": with_cells(rng.lognormal(2, 1.2, 200).round(1), 4000),
        "visits": rng.poisson(rng.gamma(2, 2, 200)) * rng.integers(0, 2, 200),
        "dose": rng.uniform(50, 100, 200).round() * rng.integers(0, 2, 200),
        "days": with_cells(rng.integers(1, 2000, 200), 999, 999),
        "closing_day": np.minimum(rng.exponential(900, 400).round(), 999),
        "change": rng.integers(-1, 4, 200),
        "dilution": rng.choice([1, 2, 4, 8], 200),
        "visit_day": rng.choice([0, 1, 3, 7], 200),
        "admissions": rng.poisson(rng.gamma(0.3, 3, 60)),
        "excess": rng.normal(3, 1.5, 60).round(),
        "sign": rng.choice([-1, 1], 200),
    }


def test_fewer_than_1_in_500_ordinary_columns_have_strays():
    rng = np.random.default_rng(0)
    found = [bool(find_strays(*column)) for _ in range(500) for column in ordinary_columns(rng).items()]
    assert np.mean(found) < 1 / 500


def test_a_code_in_the_outcome_is_refused_unless_the_formula_names_it():
    formula = "grade >= 3 ~ ."
    assert "--na grade=99" in refusal("outcome_99.csv", formula)
    assert_same_fit(
        fit("outcome_99.csv", formula, na="grade=99"),
        fit(case("outcome_99.csv").query("grade < 99"), formula),
    )
    assert fit("outcome_99.csv", "grade == 99 ~ age").outcome.event.sum() == 15


def test_codes_are_saved_and_applied_to_new_patients(tmp_path):
    fit("sentinel_999.csv", na=999, missing="fill").save(tmp_path / "out")
    model, coded = bedside.load_model(tmp_path / "out"), case("sentinel_999.csv")
    blank = case("sentinel_999.csv", na_values=[999])
    pd.testing.assert_frame_equal(model.predict(coded.rename(columns=str.upper)), model.predict(blank))
    first, second = (bedside.validate(table, model=model, recalibrate="slope") for table in (coded, blank))
    pd.testing.assert_frame_equal(first.performance, second.performance)
    assert first.model.na == model.na
    assert_same_fit(bedside.run(tmp_path / "out/study.toml", jobs=1), fit(blank, missing="fill"))
    with pytest.raises(bedside.InputError, match='na="age=-99"'):
        bedside.validate(CASES / "sentinel_minus99.csv", model=model)


def test_a_table_one_leaves_out_a_coded_column_until_the_code_is_declared():
    assert 'na="age=999"' in " ".join(bedside.describe(CASES / "sentinel_999.csv").attrs["notes"])
    age = bedside.describe(CASES / "sentinel_999.csv", na="age=999").query("variable == 'age'").iloc[0]
    assert age["mean"] == pytest.approx(case("sentinel_999.csv").query("age < 999").age.mean())


@pytest.mark.parametrize("word", ["?", "-", "n.a.", "Not Available", "[Not Available]", "unknown"])
def test_a_word_for_a_gap_among_numbers_is_missing(word, tmp_path):
    case("question_mark.csv").replace("?", word).to_csv(tmp_path / "a.csv", index=False)
    study = fit(tmp_path / "a.csv", missing="fill")
    assert_same_fit(study, fit(case("question_mark.csv", na_values="?"), missing="fill"))
    assert f"'{word}' counts as missing (10 rows)" in str(study)
    alone = pd.DataFrame({"age": [60] * 2, "sex": "male", "stage": "I", "crp": [word, None]})
    assert study.model.predict(alone).prediction.nunique(dropna=False) == 1


def test_a_limit_is_refused_or_read_on_request():
    assert "'> 89'" in refusal("age_over_89.csv")
    study = fit("age_over_89.csv", at_limit="age")
    plain = case("age_over_89.csv").replace("> 89", "89")
    assert_same_fit(study, fit(plain))
    pd.testing.assert_frame_equal(study.model.predict(CASES / "age_over_89.csv"), study.model.predict(plain))


def test_an_unknown_outcome_is_missing():
    ordinal = fit("ordinal_labelled_unknown.sav", "ordered(mrs) ~ .")
    assert ordinal.response.levels == ("None", "Mild", "Moderate", "Severe")
    assert fit("ordinal_labelled_unknown.sav", "mrs >= 2 ~ .").census.left_out == {"no outcome": 15}
    known = fit(case("outcome_unknown.csv").query("died != 'Unknown'"), "died == Dead ~ .")
    for formula in ("died == Dead ~ .", "died != Alive ~ ."):
        assert_same_fit(fit("outcome_unknown.csv", formula), known)
    assert bedside.validate(CASES / "outcome_unknown.csv", model=known.model).census.left_out == {
        "no outcome": 20
    }
    assert fit("outcome_unknown.csv", "died == Unknown ~ age").outcome.event.sum() == 20


@pytest.mark.parametrize("name", ["cnsr.csv", "cnsr_reasons.csv"])
def test_a_censoring_flag_is_never_taken_for_the_event(name):
    assert "write Surv(AVAL, CNSR == 0) instead" in refusal(name, "Surv(AVAL, CNSR) ~ .")
    study = fit(name, "Surv(AVAL, CNSR == 0) ~ .")
    assert not study.response.competing and set(study.outcome.status) == {0, 1}
    assert study.outcome.event.sum() == (case(name).CNSR == 0).sum()


@pytest.mark.parametrize("formula", ['died == "Y" ~ age', "died ~ age", "Surv(crp, died) ~ age"])
def test_a_flag_that_is_y_or_blank_is_refused(formula):
    assert "blank in 75 rows" in refusal("flag_y_blank.csv", formula)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".dta", ".xlsx"])
def test_leading_zeros_tell_codes_apart(suffix, tmp_path):
    table, path = case("icd_zeros.csv", dtype={"icd9": str}), tmp_path / f"a{suffix}"
    writers = {".csv": table.to_csv, ".parquet": table.to_parquet, ".xlsx": table.to_excel}
    writers[suffix](path, index=False) if suffix in writers else table.to_stata(path, write_index=False)
    for formula in ("died ~ age + factor(icd9)", "died ~ ."):
        model = fit(path, formula).model
        assert model.design.categories["icd9"].levels == ("0042", "042", "4019", "4280")
    (tmp_path / "new.csv").write_text("age,icd9\n60,042\n")
    odds = model.main.intercept + 60 * model.coefficients["age"] + model.coefficients["icd9[042]"]
    assert model.predict(tmp_path / "new.csv").prediction[0] == pytest.approx(1 / (1 + np.exp(-odds)))


def test_a_padded_measurement_is_a_number():
    assert_same_fit(fit(clean().assign(age=[f"{age:03.0f}" for age in clean().age])), fit(clean()))


@pytest.mark.parametrize("formula", ["died ~ .", "died ~ factor(nodes)"])
def test_a_stored_category_is_a_category(formula):
    study = fit(clean().assign(nodes=pd.Categorical(["1-2", "3", "3"] * 100)), formula)
    assert "nodes[3]" in study.model.coefficients
    assert set(study.tables["patients"].query("variable == 'nodes'").level) == {"1-2", "3"}


@pytest.mark.parametrize("name", ["AdmitDate", "TRTSDT", "admitted"])
def test_serial_dates_are_left_out(name):
    table = case("serial_date.csv").rename(columns={"AdmitDate": name})
    packed = (
        (pd.Timestamp("1899-12-30") + pd.to_timedelta(table[name], "D")).dt.strftime("%Y%m%d").astype(int)
    )
    for dated in (table, table.assign(**{name: packed})):
        assert_same_fit(fit(dated), fit(table.drop(columns=name)))
    assert name in fit(table, as_is=name).model.coefficients


def test_durations_are_numbers_with_their_unit():
    stored = pd.read_parquet(CASES / "timedelta.parquet")
    study = fit("timedelta.parquet", "Surv(fu, event) ~ .")
    assert_same_fit(study, fit(stored.assign(fu=stored.fu.dt.days), "Surv(fu, event) ~ ."))
    assert study.model.time_unit == "days"

    model = fit("excel_hhmm.xlsx").model
    assert model.units == {"op_duration": "hours"}
    same = [2.5, "2:30", pd.Timedelta(minutes=150)]
    risks = [model.predict(pd.DataFrame({"age": [60], "op_duration": [cell]})).prediction[0] for cell in same]
    assert risks == pytest.approx([risks[0]] * 3)


def test_percentages_are_numbers_and_a_model_of_shares_still_gets_shares():
    plain = case("percent.csv").assign(ef=lambda table: table.ef.str[:-1].astype(int))
    assert_same_fit(fit("percent.csv"), fit(plain))
    shares = plain.assign(ef=plain.ef / 100)
    model = fit(shares).model
    np.testing.assert_allclose(
        model.predict(CASES / "percent.csv").prediction, model.predict(shares).prediction
    )


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d%b%Y", "%d.%m.%Y", "%Y%m%d"])
def test_follow_up_from_two_dates(spelling):
    table = case("two_dates.csv", parse_dates=["entry", "last_seen"])
    typed = table.assign(**{name: table[name].dt.strftime(spelling) for name in ("entry", "last_seen")})
    for left, unit in [("last_seen - entry", 1), ("(last_seen - entry) / 365.25", 365.25)]:
        cohort = build_cohort(typed, f"Surv({left}, event) ~ .")
        days = (table.last_seen - table.entry).dt.days.to_numpy()
        np.testing.assert_allclose(cohort.outcome.values, days[cohort.rows] / unit)
        assert cohort.predictors == ["age", "sex"]


def test_dates_whose_day_and_month_could_be_swapped_are_refused():
    table = clean(4).assign(entry="01/02/2020", end=["03/04/2021", "05/06/2021"] * 2, died=[0, 1] * 2)
    assert "could be swapped" in refusal(table, "Surv(end - entry, died) ~ age")
    mixed = table.assign(entry=["13/02/2020", "02/13/2020"] * 2)
    assert "two orders" in refusal(mixed, "Surv(end - entry, died) ~ age")


def followed():
    table = patients()
    return table[["age", "sex"]].assign(died=(table.time < 15).astype(int)), table.time.clip(
        upper=15 + table.marker
    )


@pytest.mark.parametrize(
    "name",
    [
        "time",
        "futime",
        "fu_days",
        "OS_MONTHS",
        "days_to_last_contact",
        "relapse_time",
        "days_followed",
        "pyears",
    ],
)
def test_follow_up_time_is_left_out(name):
    table, time = followed()
    study = fit(table.assign(**{name: time}))
    assert_same_fit(study, fit(table))
    assert f"Surv({name}, died)" in str(study)


def test_a_duration_that_is_known_beforehand_is_a_predictor_and_a_giveaway_is_a_caution():
    table, time = followed()
    unrelated = fit(table.assign(time=time.to_numpy()[::-1]))
    assert "time" in unrelated.model.coefficients and "outcome nearly given" not in cautions(unrelated)
    assert "exercise_time" in fit(table.assign(exercise_time=time + np.arange(300) % 30)).model.coefficients
    study = fit(table.assign(symptom_duration=time + np.arange(300) % 7), penalty="ridge")
    assert "symptom_duration (AUC" in cautions(study)["outcome nearly given"]
    assert "--as-is futime" in refusal(table.assign(futime=time), "died ~ age + futime")


def test_all_problems_come_in_one_message_whose_remedies_run_as_printed(command):  # noqa: F811
    table = case("sentinel_999.csv", dtype=str).assign(w=2, died=case("hint_wrong_event.csv").died)
    table.loc[[3, 4], "crp"], table.loc[5, "age"] = ["haemolysed", "<0.5"], ">89"
    table.rename(columns={"crp": "crp level"}).to_csv("a.csv", index=False)
    status, _, message = command("fit", "a.csv", "died ~ .", "--weights", "w", *FAST)
    assert status == 2 and "5 things" in message and "factor(`crp level`)" in message
    assert 'Survived"' not in message
    outcome = re.search("for example: (.*)", message)[1]
    options = re.findall(r'--(?:na|at-limit) (?:"[^"]+"|[\w=]+)|--weight-kind counts', message)
    status, summary, _ = command(
        "fit", "a.csv", f"{outcome} ~ .", "--weights", "w", *shlex.split(" ".join(options)), *FAST
    )
    assert status == 0 and "The event is: died is Died." in summary


def test_a_hint_has_the_backticks_that_it_needs():
    table = case("hint_no_backticks.csv").replace("?", "high")
    hint = re.search(r"write (factor\(.*\)) when", refusal(table))[1]
    assert "crp level" in build_cohort(table, f"died ~ age + {hint}", as_is=["crp level"]).predictors


@pytest.mark.parametrize("option", [{"na": "agee=9"}, {"as_is": "agee"}, {"at_limit": "agee"}])
def test_a_misspelt_column_in_an_option_is_refused(option):
    assert "Did you mean 'age'" in refusal(clean(), **option)


def test_risks_that_are_written_as_percentages_are_risks():
    table = clean().assign(risk=np.arange(300) % 9 / 1000 + 0.001)
    plain, written = (
        bedside.validate(given, outcome="died", risks="risk").performance
        for given in (table, table.assign(risk=table.risk.map("{:.1%}".format)))
    )
    pd.testing.assert_frame_equal(plain, written)


@pytest.mark.parametrize(
    ("name", "values", "cells"),
    [
        ("age", np.arange(200) % 70 + 20, [995, 996, 997, 998, 999] * 5),
        ("x", np.arange(200) % 70 + 20, [999] * 10 + [480, 560, 650, 720]),
        ("age", np.arange(200) % 90, [-1, -2, -7, -8, -9]),
        ("age", np.arange(200) % 70 + 20, [200]),
        ("crp", np.geomspace(0.3, 130, 200).round(1), [-1] * 12),
        ("crp", np.geomspace(0.3, 130, 200).round(1), [9999]),
        ("health", np.arange(200) % 5 + 1, [7, 7, 9, 9, 9]),
    ],
)
def test_many_codes_and_small_ones_are_found(name, values, cells):
    assert {value for value, _ in find_strays(name, with_cells(values, *cells)).found} == set(cells)


def test_a_death_is_never_negative_but_a_change_may_be():
    table = clean().assign(died=with_cells(clean().died, *[-1] * 20))
    for formula in ("died == 1 ~ age", "died ~ age", "Surv(marker, died == 1) ~ age"):
        assert "--na died=-1" in refusal(table, formula)
    assert fit(table.rename(columns={"died": "change"}), "change == 1 ~ age").model.rows == 300


def test_a_code_among_the_weights_is_refused():
    assert fit(clean().assign(w=[1, 2, 9] * 100), weights="w", weight_kind="sampling").model.rows == 300
    assert "--na w=999" in refusal(
        clean().assign(w=with_cells(np.linspace(0.5, 2, 300), 999, 999)), weights="w"
    )


@pytest.mark.parametrize(
    "levels", [["5%", "10%", "20%"], ["7 days", "14 days", "28 days"], ["08:00", "14:20", "20:00"]]
)
def test_a_category_of_quantities_scores_its_own_table(levels):
    table = clean().assign(g=levels * 100)
    model = fit(table, f"died ~ factor(g, ref='{levels[1]}')").model
    np.testing.assert_allclose(model.predict(table).prediction, table.groupby("g").died.transform("mean"))


def test_scores_with_a_ceiling_and_large_counts_stay_predictors():
    table, rng = clean(), np.random.default_rng(5)
    barthel = np.where((table.died == 0) & (rng.random(300) < 0.6), 100, rng.integers(20, 100, 300))
    extra = {
        "barthel": barthel,
        "heart_failure_years": barthel / 10,
        "rbc": rng.normal(4.8e6, 4e5, 300).round(),
    }
    assert set(extra) <= set(build_cohort(table.assign(**extra), "died ~ .").predictors)
    closed = table.assign(z=np.where(table.died, rng.integers(1, 365, 300), 365))
    assert "z" not in build_cohort(closed, "died ~ .").predictors


@pytest.mark.parametrize("spelling", ["%y%m%d", "%Y%m"])
def test_short_dates_are_never_subtracted_as_numbers(spelling):
    table = case("two_dates.csv", parse_dates=["entry", "last_seen"])
    typed = table.assign(**{name: table[name].dt.strftime(spelling) for name in ("entry", "last_seen")})
    assert "seems to hold dates" in refusal(typed, "Surv(last_seen - entry, event) ~ age")


@pytest.mark.parametrize("name", ["OSCNSR", "CNSRFL", "censored", "alive_at_fu"])
def test_a_flag_for_those_without_the_event_needs_its_comparison(name):
    assert f"{name} == 0" in refusal(
        case("cnsr.csv").rename(columns={"CNSR": name}), f"Surv(AVAL, {name}) ~ age"
    )


def test_percentages_beside_shares_are_refused():
    assert "mixes ways of writing" in refusal(case("percent.csv").replace("52%", "0.52"))


def test_a_patient_who_was_lost_is_censored():
    table = clean().assign(status=["Alive", "Dead", "Lost to follow-up"] * 100)
    assert not build_cohort(table, "Surv(marker, status == Dead) ~ age").response.competing


@pytest.mark.parametrize("words", [("Survived", "Did not survive"), ("Survivor", "Non-survivor")])
def test_a_hint_never_proposes_survival(words):
    assert refusal(clean().assign(died=words * 150)).endswith(f'for example: died == "{words[1]}"')


def test_trailing_zeros_tell_diagnoses_apart_but_not_measurements():
    cells = ["250.0", "250.00", "401.9", "401.90"] * 75
    cohort = build_cohort(clean().assign(icd=cells, dose=cells), "died ~ icd + dose")
    assert len(cohort.columns.categories["icd"].levels) == 4 and "dose" in cohort.columns.numbers


def test_a_stored_category_of_numbers_survives_parquet(tmp_path):
    clean().assign(ward=pd.Categorical([1, 2, 10] * 100)).to_parquet(tmp_path / "a.parquet")
    assert build_cohort(tmp_path / "a.parquet", "died ~ ward").columns.categories["ward"].levels == (
        "1",
        "2",
        "10",
    )


def test_a_date_that_was_already_missing_is_not_counted_as_coded():
    given = pd.DataFrame({"seen": pd.to_datetime(["1900-01-01", "2020-02-03", None])})
    table = bedside.read_table(given, na=["nan", "1900-01-01"])
    assert reading_notes(table, ["seen"]) == ["In seen, 1900-01-01 counts as missing (1 row)."]
