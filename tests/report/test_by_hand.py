"""A reader who works the printed equation, or lays a ruler on the nomogram, gets the model's prediction."""

import re
from functools import cache, partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import bedside
from bedside import InputError, figures
from bedside.report.blocks import Equation, Paragraph, Table
from bedside.report.effects.nomogram import obstacle
from bedside.report.sections.model import effects, equation
from tests.report.studies import OUTCOMES, patients, unvalidated

EXTRA = {"cox": " + strata(ward)", "poisson": " + offset(log(days))", "negbin": " + offset(log(days))"}
FAMILIES = ["gaussian", "binomial", "poisson", "negbin", "ordinal", "cox"]
PLAIN = {"validation": "none", "bootstrap": 0, "jobs": 1}


def fitted(formula, family, penalty):
    """With gaps that can be filled by hand, and one hazard."""
    options = {"horizon": 4, "competing": "censor", "follow_up": "all"} if family == "cox" else {}
    options |= {"bootstrap": 10} if family == "binomial" and penalty in ("ridge", "lasso") else {}
    options |= {"folds": 3} if penalty == "ridge" else {}
    return bedside.develop(patients(), formula, family, penalty, missing="fill", **PLAIN | options)


def predicted(study, table, horizon=None):
    """For an ordinal outcome, the chance of reaching each level after the first."""
    found = study.model.predict(table, horizon)
    if not study.outcome.levels:
        return found[["prediction"]].to_numpy()
    return found.iloc[:, : len(study.outcome.levels)].to_numpy()[:, ::-1].cumsum(axis=1)[:, -2::-1]


def as_python(text):
    text = re.sub(r"\[(\w+) = (\w+)\]", r"(\1 == '\2')", text)
    text = re.sub(r"\[(\w+) is missing\]", r"('\1' in gaps)", text)
    signs = {"−": "-", "×": "*", "²": "**2", "³": "**3", ";": ","} | dict(zip("₁₂₃₄", "1234", strict=True))
    return text.translate(str.maketrans(signs))


def work_out(blocks, patient):
    """Do as the printed equation and its tables say. Gives each prediction that it names."""
    (lines,) = [block.lines for block in blocks if isinstance(block, Equation)]
    key = " ".join(block.text for block in blocks if isinstance(block, Paragraph))
    medians = re.search(r"takes its median: (.*?)\.( |$)", key)
    known = {name: float(value) for name, value in map(str.split, medians[1].split(", "))} if medians else {}
    known |= {
        **patient.dropna(),
        "exp": np.exp,
        "log": np.log,
        "sqrt": np.sqrt,
        "gaps": patient[patient.isna()],
    }
    for table in (block for block in blocks if isinstance(block, Table)):
        rows = [row[1:] for row in table.rows if row[0].endswith(patient.ward)] or table.rows
        x, *columns = np.array([[as_python(cell) or "nan" for cell in row] for row in rows], dtype=float).T
        for name, y in zip(table.head[-len(columns) :], columns, strict=True):
            known[as_python(name)] = partial(np.interp, xp=x[~np.isnan(y)], fp=y[~np.isnan(y)])
        known["stops"] = x
    text, _, steps = as_python("\n".join(lines)).partition("Start with")
    for name, low, high in re.findall(r"(\w+) is held between (\S+) and (\S+)", text):
        known[name] = np.clip(known[name], float(low), float(high))
    statements = [line.split(" = ", 1) for line in text.replace("\n  ", " ").splitlines() if " = " in line]
    results = []
    for left, right in sorted(statements, key=lambda statement: not statement[0].startswith("S(")):
        if left.startswith("S("):
            known["S"] = eval(f"lambda {left[2:-1]}: {right}", known)
        elif left.startswith(("η", "d1", "d2", "d3")):
            known[left] = eval(right, known)
        elif left.startswith("k"):
            known |= {left[:2]: float(right)} if "ward" not in left or left.endswith(patient.ward) else {}
        elif left != "variance" and ("ward" not in left or left.endswith(patient.ward)):
            results.append(eval(right, known))
    return [step_through(steps, known)] if steps else results


def step_through(text, known):
    start, end = (
        eval(time, known) for time in re.search("Go from time (.*) to time (.*), stop", text).groups()
    )
    first, _, later = text.partition("Stop at time ")
    cut = eval(later.partition(" too")[0], known) if later else end
    risk, free = 0, 1
    for s, t in pairwise(np.unique(np.clip([start, cut, end, *known["stops"]], start, end))):
        formulas = dict(re.findall(r"  ([abc]) = (.*)", first + later * bool(s >= cut)))
        now = known | {"s": s, "t": t, "free": free}
        for name, formula in formulas.items():
            now[name] = max(eval(formula, now), 1e-300)
        risk += eval(re.search("add (.*) to risk", text)[1], now)
        free *= eval(re.search("multiply free by (.*)", text)[1], now)
    return risk


def by_hand(study, new):
    blocks = list(equation(study))
    return np.array([work_out(blocks, patient) for _, patient in new.iterrows()])


@pytest.mark.parametrize("penalty", ["none", "ridge"])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_printed_equation_gives_the_prediction(family, penalty):
    terms = "rcs(age, 4) + log(bili) * sex + year * stage + sqrt(days + 1)" + EXTRA.get(family, "")
    study, new = fitted(f"{OUTCOMES[family]} ~ {terms}", family, penalty), patients(30, seed=5)
    assert new.bili.isna().any()
    np.testing.assert_allclose(by_hand(study, new), predicted(study, new), rtol=2e-4)


@cache
def with_curves_and_pairs():
    table = patients(1500)
    table["score"] += (((table.age - 55) / 16) ** 2).clip(upper=3) * (table.stage == "III")
    return bedside.develop(table, "score ~ age + bili + year + sex + stage", "gaussian", "smooth", **PLAIN)


def test_a_smooth_models_curves_limits_and_pairs_are_worked_from_its_tables():
    study, new = with_curves_and_pairs(), patients(30, seed=5).dropna()
    new.loc[new.index[:2], "year"] = 1990, 2035  # past the limits
    kept = study.model.pruned().design.columns
    assert any(len(column.parts) > 1 for column in kept) and kept[0].parts[0].heights
    np.testing.assert_allclose(by_hand(study, new), predicted(study, new), rtol=2e-5)


@pytest.mark.parametrize("penalty", ["smooth", "ridge", "lasso"])
def test_the_table_of_ratios_follows_from_the_printed_equation(penalty):
    study = fitted("died ~ age + log(bili) + year + sex + stage", "binomial", penalty)
    blocks, table = list(equation(study)), next(b for b in effects(study) if isinstance(b, Table))
    printed = as_python(" ".join(blocks[1].lines))
    assert "'I'" not in printed, "the reference level has no term"
    patient, checked = patients().dropna().iloc[0].copy(), []
    for label, ratio, _, coefficient, se in table.rows:
        name, contrast = label.removesuffix(" (curved)").split(", ")
        if not ratio[0].isdigit() or "missing" in contrast:
            continue
        if contrast.startswith("per "):
            low = patient[name]
            high = {"per unit": low + 1, "per 10": low + 10, "per doubling": 2 * low}[contrast]
        else:
            high, low = map(value_of, contrast.split(" vs "))
        (one,), (other,) = (work_out(blocks, patient.mask(patient.index == name, x)) for x in (high, low))
        assert float(ratio.split()[0]) == pytest.approx(np.exp(logit(one) - logit(other)), abs=0.0051)
        assert bool(coefficient) == bool(se) == ("curved" not in label)
        checked.append(label)
    assert {"stage, II vs I", "stage, III vs I", "bili, per doubling"} <= set(checked)
    assert any("curved" in label for label in checked) == (penalty == "smooth")


@pytest.mark.parametrize(
    ("outcome", "extra", "options"),
    [
        ("Surv(time, status == 1)", "", {}),
        ("Surv(time, status == 1)", " + strata(ward)", {"follow_up": 2}),
        ("Surv(time, status == 1)", "", {"competing": "fine-gray"}),
        ("Surv(time, status > 0)", "", {"follow_up": 2}),
        ("Surv(days, exit, status > 0)", " + strata(ward)", {}),
        ("Surv(days, exit, status == 1)", "", {"follow_up": 2}),
    ],
)
def test_a_risk_from_several_hazards_is_within_what_its_table_promises(outcome, extra, options):
    table = patients(400).dropna().eval("exit = days + time")
    study = bedside.develop(
        table, f"{outcome} ~ age + bili + stage{extra}", penalty="ridge", horizon=4, **PLAIN, **options
    )
    tables = [block for block in equation(study) if isinstance(block, Table)]
    promise = re.search(r"within (\S+) percentage", tables[0].notes[-1])[1] if tables else 0.001
    assert float(promise) <= 0.3 and all(
        len(table.rows) <= (54 if extra else 27) or "days" in outcome for table in tables
    )
    new = table[~np.isnan(predicted(study, table)[:, 0])][:40]  # some would outlast the follow-up
    np.testing.assert_allclose(by_hand(study, new), predicted(study, new), atol=float(promise) / 100)
    assert bool(obstacle(study.model)) == bool(tables), "a nomogram is true of one plain sum only"


def rulers(ax):
    """From the drawing alone: each ruler's name, and where each of its labels points."""
    names = [text for text in ax.texts if text.get_ha() == "left"]
    labels = [text for text in ax.texts if text.get_ha() == "center"]
    return {
        name.get_text(): {
            min(labels, key=lambda t: np.hypot(*(t.get_position() - tick[-1]))).get_text(): tick[0, 0]
            for tick in ruler.get_segments()
            if len(tick) == 3
        }
        for name, ruler in zip(names, ax.collections[2:], strict=True)
    }


def value_of(text):
    if text == "missing":
        return np.nan
    plain = text.replace("−", "-").replace(",", "")
    return text if text.isalpha() else float(plain.rstrip("%")) / (100 if text.endswith("%") else 1)


def along(ruler, scale=lambda value: value):
    """The straight line through a ruler's marks, from a place to a value on this scale."""
    places, values = list(ruler.values()), scale(np.array([value_of(text) for text in ruler]))
    line = np.polynomial.Polynomial.fit(places, values, 1)
    np.testing.assert_allclose(line(np.array(places)), values, atol=1e-6)
    return line


@pytest.mark.parametrize(
    ("family", "penalty"), [*((family, "none") for family in FAMILIES), ("binomial", "smooth")]
)
def test_the_nomogram_gives_the_prediction(family, penalty, ax):
    terms = "rcs(age, 4) + log(bili)" if penalty == "none" else "age + bili"
    study = fitted(
        f"{OUTCOMES[family]} ~ {terms} + year + sex + stage{EXTRA.get(family, '')}", family, penalty
    )
    drawn = rulers(figures.nomogram(study, ax))
    order = list(drawn)
    inputs, outputs = order[1 : order.index("Total points")], order[order.index("Total points") + 1 :]
    assert sum(name.startswith("age, ") for name in inputs) > 1, "the curve turns back"
    marks = {}
    for name in inputs:
        marks.setdefault(name.split(",")[0], []).extend(drawn[name].items())
    link, inverse = {
        "gaussian": (lambda y: y, lambda eta: eta),
        "cox": (lambda p: np.log(-np.log1p(-p)), lambda eta: -np.expm1(-np.exp(eta))),
        "binomial": (logit, expit),
        "ordinal": (logit, expit),
    }.get(family, (lambda y: np.log(y - 1), lambda eta: np.exp(eta) + 1))
    points, totals = along(drawn["Points"]), along(drawn["Total points"])

    new, read = [], []
    for k in range(max(map(len, marks.values()))):  # every mark takes its turn
        chosen, ward = {name: own[k % len(own)] for name, own in marks.items()}, ["east", "west"][k % 2]
        new.append({name: value_of(text) for name, (text, _) in chosen.items()} | {"ward": ward})
        (place,) = (totals - sum(points(x) for _, x in chosen.values())).roots()
        own = [name for name in outputs if "ward" not in name or name.endswith(ward)]
        read.append([inverse(along(drawn[name], link)(place)) for name in own])
    np.testing.assert_allclose(read, predicted(study, pd.DataFrame(new)), rtol=1e-6)


def test_a_model_with_an_interaction_has_no_nomogram(ax):
    with pytest.raises(InputError, match="interactions"):
        figures.nomogram(unvalidated("binomial", "age * sex"), ax)
