"""Are there enough data, and do the model's assumptions hold? Each answer is a plain sentence."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy import stats

from bedside.core import findings
from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.errors import FitError
from bedside.families.outcomes import Outcome
from bedside.families.survival_curves import LifeTable, followed_to
from bedside.families.weights import row_counts
from bedside.models.inference.fit import Fit, null_fit, refit
from bedside.models.inference.planning import sample_size
from bedside.models.inference.redundancy import redundant_columns
from bedside.models.inference.score_tests import Scores, hazard_trends, odds_trends
from bedside.models.inference.separation import separated_columns
from bedside.models.inference.uncertainty import Test, independent_units, pearson_dispersion, sum_by_unit

LEVEL = 0.05
EVENTS_PER_PARAMETER = 10
ENOUGH_CLUSTERS = 30
FEWEST_CLUSTERS = 5  # for one level of a category

Terms: TypeAlias = Mapping[str, Sequence[int] | Ints]


@dataclass(frozen=True, init=False)
class Check(findings.Check):
    message: str
    by_term: dict[str, Test]

    def __init__(
        self, name: str, ok: bool | None, message: str, p: float | None = None, by_term: object = None
    ) -> None:
        vars(self).update(name=name, ok=ok, message=message, p=p, by_term=by_term or {})


def run_checks(
    fit: Fit,
    terms: Terms,
    *,
    parameters: int | None = None,
    clusters: Ints | None = None,
    horizon: float | None = None,
) -> list[Check]:
    """Every check that applies. `terms` gives each term's columns, and `parameters` counts all that were
    candidates, selected or not. A penalized fit is tested through an unpenalized one on its nonzero
    columns, since shrinkage alone would look like a broken assumption."""
    outcome, units = fit.outcome, independent_units(fit.outcome, clusters)
    parameters = len(fit.coef) if parameters is None else parameters
    groups = None if clusters is None else len(np.unique(clusters[outcome.weights > 0]))
    checks = []
    if parameters:
        checks += [events_per_parameter(outcome, parameters), required_rows(outcome, parameters, groups)]
    if clusters is not None and groups is not None:
        checks.append(cluster_count(groups, _confined_terms(fit, terms, clusters)))
    tests: dict[str, tuple[str, Callable[[], Check]]] = {
        "cox": ("proportional hazards", partial(proportional_hazards, fit, terms, units)),
        "ordinal": ("proportional odds", partial(proportional_odds, fit, terms, units)),
        "poisson": ("overdispersion", partial(overdispersion, fit, units)),
        "negbin": ("overdispersion", partial(negbin_dispersion, fit)),
    }
    if fit.family in tests:
        name, test = tests[fit.family]
        try:
            checks.append(test())
        except (FitError, np.linalg.LinAlgError) as error:
            checks.append(Check(name, None, f"{name.capitalize()} could not be tested: {error}."))
    if outcome.status is not None and np.any(outcome.status == 2):
        checks.append(competing_events(outcome, horizon))
    return checks


def events_per_parameter(outcome: Outcome, parameters: int) -> Check:
    count, noun = _evidence(outcome)
    name = "events per parameter" if outcome.kind in ("binary", "survival") else "rows per parameter"
    ratio = count / parameters
    found = f"With {count:,.0f} {noun} and {_plural(parameters, 'candidate parameter')}, there are "
    found += f"{np.floor(ratio * 10) / 10:,.1f} for each"
    if ratio >= EVENTS_PER_PARAMETER:
        return Check(name, True, f"{found}.")
    return Check(
        name,
        False,
        f"{found}, short of the customary {EVENTS_PER_PARAMETER}. The model is likely to be unstable, "
        "with or without a penalty. Use fewer candidate predictors, chosen on clinical grounds, "
        "or collect more data.",
    )


def required_rows(outcome: Outcome, parameters: int, clusters: int | None = None) -> Check:
    name, counts = "sample size", row_counts(outcome.weights)
    rows, share = int(counts.sum()), float(np.average(outcome.event, weights=counts))
    if outcome.kind == "continuous":
        plan = sample_size("continuous", parameters)
    elif outcome.kind == "binary" and 0 < share < 1:
        plan = sample_size("binary", parameters, prevalence=share)
    elif outcome.kind == "survival" and share > 0:
        plan = sample_size("survival", parameters, rate=share, follow_up=1)
    else:
        return Check(name, None, "The criteria of Riley et al. for sample size do not cover this outcome.")

    found = (
        f"By the criteria of Riley et al., a model of {_plural(parameters, 'candidate parameter')} needs "
        f"{plan.rows:,} patients if it explains a cautious 15% of the variation, "
        f"and the data have {rows:,} rows."
    )
    if rows < plan.rows:
        return Check(
            name,
            False,
            f"{found} A stronger model needs fewer: `bedside sample-size` takes the R² of an earlier study. "
            "Otherwise use fewer candidate predictors or more data, and validate on new patients before use.",
        )
    if clusters is not None and clusters < plan.rows:
        return Check(
            name,
            None,
            f"{found} But rows from {clusters:,} clusters count for less than as many separate patients.",
        )
    return Check(name, True, found)


def cluster_count(count: int, confined: Sequence[str] = ()) -> Check:
    if count >= ENOUGH_CLUSTERS and confined:
        return Check(
            "clusters",
            False,
            f"There are {count:,} clusters, but a level of {', '.join(confined[:5])} occurs in fewer than "
            f"{FEWEST_CLUSTERS} of them, so its interval may be too narrow. Merge rare levels.",
        )
    if count >= ENOUGH_CLUSTERS:
        return Check("clusters", True, f"There are {count:,} clusters, enough for cluster-robust errors.")
    return Check(
        "clusters",
        False,
        f"With only {_plural(count, 'cluster')}, fewer than {ENOUGH_CLUSTERS}, intervals tend to be "
        "too narrow and p-values too small. Read them with caution, or collect data from more clusters.",
    )


def proportional_hazards(fit: Fit, terms: Terms, units: Ints | None = None) -> Check:
    return _constant_effects(
        "proportional hazards",
        *_test_trends(fit, terms, units, hazard_trends),
        change="with time",
        remedy="Each hazard ratio is then an average over the follow-up. Put a category in strata(…), "
        "or end the follow-up at the horizon of interest.",
    )


def proportional_odds(fit: Fit, terms: Terms, units: Ints | None = None) -> Check:
    if len(fit.intercepts) < 2:
        return Check("proportional odds", True, "With two levels, the odds are proportional by definition.")
    return _constant_effects(
        "proportional odds",
        *_test_trends(fit, terms, units, odds_trends),
        change="from one cut of the scale to another",
        remedy="Each odds ratio is then an average over the cuts. Look at each cut's calibration, "
        "and if one cut matters most, fit a binary model for it.",
    )


def overdispersion(fit: Fit, units: Ints | None = None) -> Check:
    """Dean and Lawless's one-sided score test of Poisson against the negative binomial."""
    fit = _unpenalized(fit, {"all": np.arange(len(fit.coef))})[0]
    y, w, mu = fit.outcome.values, fit.outcome.weights, np.exp(fit.eta + fit.intercepts[0])
    used = len(fit.parameters) / row_counts(fit.outcome.weights).sum()  # the share that fitting absorbs
    excess = w * ((y - mu) ** 2 - y + used * mu)
    if units is None:
        p = stats.norm.sf(excess.sum() / np.sqrt(2 * w @ mu**2))
    else:
        p = _robust_excess(excess / np.maximum(mu, 1e-12), units)
    found = f"The counts vary {pearson_dispersion(fit):.2f} times as much as a Poisson model expects"
    if p >= LEVEL:
        return Check("overdispersion", True, f"{found}: no clear sign of overdispersion ({_p(p)}).", float(p))
    message = f"{found} ({_p(p)}), so it understates how far patients differ. Use the family negbin."
    return Check("overdispersion", False, message, float(p))


def negbin_dispersion(fit: Fit) -> Check:
    if fit.has_theta:
        message = f"The negative binomial model allows for overdispersion, with θ = {fit.theta:.3g}."
    else:
        message = "The counts show no overdispersion, so θ = ∞ and the fit is the same as Poisson's."
    return Check("overdispersion", True, message)


def competing_events(outcome: Outcome, horizon: float | None = None) -> Check:
    assert outcome.status is not None
    time = outcome.values.max() if horizon is None else horizon
    table = LifeTable.of(followed_to(outcome, time))
    without, actual = 1 - table.kaplan_meier()[-1], table.aalen_johansen()[0][-1]
    others = int(np.sum(outcome.status == 2))
    found = (
        f"The status has another code in {_plural(others, 'row')}, counted as censored, "
        "so the model gives the risk if that other event could not happen. "
        f"By time {time:g} that risk is {without:.1%} overall (1 − Kaplan–Meier); "
        f"allowing for the other event it is {actual:.1%} (Aalen–Johansen)."
    )
    if without <= 1.05 * actual:
        return Check("competing events", True, found)
    return Check(
        "competing events",
        False,
        f"{found} If the other event rules this one out, as death does, the predictions are too high: "
        "model the first of the two events, or use a model for competing risks.",
    )


def confined_columns(fit: Fit, terms: Terms, clusters: Ints | None) -> Bools:
    """Flags that few clusters have, or whose reference few have. Only those inform its robust error."""
    confined, units = np.zeros(len(fit.coef), dtype=bool), independent_units(fit.outcome, clusters)
    if units is None:
        return confined
    for own in terms.values():
        sides = {j: fit.X[:, j] == fit.X[:, j].max() for j in own}
        if all(np.all(side ^ (fit.X[:, j] == fit.X[:, j].min())) for j, side in sides.items()):
            reference = ~np.any(list(sides.values()), axis=0)
            for j, side in sides.items():
                counts = (len(np.unique(units[rows])) for rows in (side, reference) if rows.any())
                confined[j] = min(counts) < FEWEST_CLUSTERS
    return confined


def _confined_terms(fit: Fit, terms: Terms, clusters: Ints) -> list[str]:
    confined = confined_columns(fit, terms, clusters) & (fit.coef != 0)
    return [name for name, own in terms.items() if confined[np.asarray(own, int)].any()]


def _robust_excess(excess: Floats, units: Ints) -> float:
    sums = sum_by_unit(excess, units)
    if len(sums) < 5:
        raise FitError("there are too few clusters")
    return float(stats.ttest_1samp(sums, 0, alternative="greater").pvalue)


def _unpenalized(fit: Fit, terms: Terms) -> tuple[Fit, Ints]:
    """The maximum-likelihood fit on the nonzero columns, recombined within terms, and their positions."""
    kept, selected = fit.coef != 0, int(np.count_nonzero(fit.coef))
    count, noun = _evidence(fit.outcome)
    if selected + 1 >= count:
        raise FitError(f"{count:,.0f} {noun} are too few for {_plural(selected, 'coefficient')}")
    kept[kept] = ~redundant_columns(fit.with_columns(kept).X, fit.outcome, fit.strata)
    fit, columns = fit.with_columns(kept).standardized()[0], np.flatnonzero(kept)
    if len(columns) < selected:  # the rest's coefficients may have relied on cancelling with those
        fit = null_fit(fit.family, fit.X, fit.outcome, offset=fit.offset, strata=fit.strata, ties=fit.ties)
    for own in (np.isin(columns, own) for own in terms.values() if len(own) > 1):
        term = fit.with_columns(own).well_conditioned()[0]
        fit.X[:, own], fit.coef[own] = term.X, term.coef
    return refit(fit), columns


def _test_trends(
    fit: Fit, terms: Terms, units: Ints | None, trends: Callable[[Fit, Ints | None], tuple[Scores, Ints]]
) -> tuple[Test, dict[str, Test]]:
    fit, kept = _unpenalized(fit, terms)
    finite = ~separated_columns(fit)
    if not finite.any():
        raise FitError("the model has no predictor with a finite effect")
    scores, columns = trends(fit, units)
    overall = scores.test(np.flatnonzero(finite[columns]))
    if np.isnan(overall.p):
        raise FitError("the data are too few for so many coefficients")
    owned = {
        name: np.flatnonzero(finite[columns] & np.isin(kept[columns], own)) for name, own in terms.items()
    }
    return overall, {name: scores.test(which) for name, which in owned.items() if len(which)}


def _constant_effects(name: str, overall: Test, by_term: dict[str, Test], change: str, remedy: str) -> Check:
    ok = overall.p >= LEVEL
    # Without overall evidence, a term must stand out from the number of terms that were tried.
    level = LEVEL / max(len(by_term), 1) if ok else LEVEL
    suspects = sorted((test.p, term) for term, test in by_term.items() if test.p < level)
    named = ", ".join(f"{term} ({_p(p)})" for p, term in suspects[:5])
    if ok:
        message = f"There is no clear sign that the effects change {change} (overall {_p(overall.p)})"
        message += f", except for {named}. {remedy}" if named else "."
    else:
        message = f"The effects change {change} (overall {_p(overall.p)})"
        message += f", most clearly for {named}. {remedy}" if named else f". {remedy}"
    return Check(name, ok, message, overall.p, by_term)


def _evidence(outcome: Outcome) -> tuple[float, str]:
    """What limits the model's size, and its name."""
    counts = row_counts(outcome.weights)
    if outcome.kind not in ("binary", "survival"):
        return counts.sum(), "rows"
    events, others = counts[outcome.event].sum(), counts[~outcome.event].sum()
    return (others, "non-events") if outcome.kind == "binary" and others < events else (events, "events")


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (int(count) != 1)}"


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.{3 if p < 0.1 else 2}f}"
