"""Inference, stability and checks for the regression fitted to all the rows."""

from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pandas as pd

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.findings import Check, FailedBootstraps, LocalSolution, Overdispersion, Separated
from bedside.core.phrases import some
from bedside.design.cohort import Cohort
from bedside.design.columns import Columns
from bedside.design.compact import deviations, encode_compactly
from bedside.design.design import Design, Encoded
from bedside.models.analysis import bootstrap, by_cut, coefficients, credible
from bedside.models.analysis.bootstrap import Stability
from bedside.models.analysis.marginal import marginal_effects
from bedside.models.analysis.wald import Wald
from bedside.models.inference.checks import run_checks
from bedside.models.inference.checks.clusters import confined_columns
from bedside.models.inference.checks.condensing import condensed
from bedside.models.inference.checks.giveaways import giveaways, near_giveaways
from bedside.models.inference.fit import Fit, in_any_part, places_of
from bedside.models.inference.informative_gaps import informative_gaps
from bedside.models.inference.intervals import with_intervals
from bedside.models.inference.joint_intervals import with_joint_intervals
from bedside.models.inference.profile import Profile
from bedside.models.inference.separation import Separation, find_separation, separating_columns
from bedside.models.inference.uncertainty import Covariance, covariance, pearson_dispersion, wald
from bedside.models.learners.flexible import FittedFlexible
from bedside.models.multiple.rubin import fit_copies, pool
from bedside.models.odds.errors import with_cut_intervals
from bedside.models.odds.fit import departing_fit
from bedside.models.portable.build_model import (
    with_dispersion,
    with_pooled_strata,
    with_separated_parts,
    with_separation,
)
from bedside.models.portable.model import Model
from bedside.models.recipe import FittedRegression, held_at_zero, solver_data, solver_order
from bedside.models.smooth.posterior import Posterior, posterior_of
from bedside.models.smooth.recipe import FittedSmooth


@dataclass(frozen=True)
class Analysis:
    fitted: FittedRegression
    coefficients: pd.DataFrame
    checks: list[Check]
    notes: list[str]
    covariance: Covariance | None  # unpenalized only
    joint_tests: (
        pd.DataFrame
    )  # for each unpenalized term of several coefficients, in all parts: term, statistic, df, p
    marginal: pd.DataFrame  # where splines or interactions make an unpenalized fit hard to read
    convex: Bools  # at each λ of the chosen path
    stability: Stability | None
    posterior: Posterior | None = None  # the smooth model's
    quartiles: dict[str, tuple[float, float]] = field(default_factory=dict)  # of each predictor with a curve
    # A model's further linear predictors, each analysed as a model of its own. The rest is about its first,
    # but that a joint model's checks, notes, tests and stability are for all its parts together.
    parts: dict[str, "Analysis"] = field(default_factory=dict)
    # Where an ordinal model's effects differ between cuts, the rest is about their averages.
    departures: pd.DataFrame = field(default_factory=pd.DataFrame)  # further rows for the coefficients
    by_cut: pd.DataFrame = field(default_factory=pd.DataFrame)  # the odds ratios at each cut
    # A plain regression's, with the flags and points of too few patients. It is for the owner's eyes only.
    as_written: "Analysis | None" = None

    @property
    def model(self) -> Model:
        return self.fitted.model

    def difference(self, rows: Columns, reference: Columns) -> Floats:
        """η for some rows less η for as many others, or for one; and under it the ends of its 95% interval.

        The ends are NaN where there is no interval.
        """

        def change(design: Design) -> Floats:
            return design.encode(rows).X - design.encode(reference).X

        main = self.model.main.pruned() if self.fitted.penalized else self.model.main
        changes = change(main.design)
        estimate, se, df = changes @ main.coef, np.full(len(changes), np.nan), np.inf
        if self.posterior:
            se, df = self.posterior.se(change(self.posterior.design)), self.posterior.df
        elif errors := self.covariance:
            k = len(errors.root) - len(main.coef)
            unknown = changes[:, errors.unknown[k:]].any(axis=1)
            se, df = np.where(unknown, np.nan, np.linalg.norm(changes @ errors.root[k:], axis=1)), errors.df
        return np.array([estimate, *wald(estimate, se, df)[:2]])

    @property
    def goodness_of_fit(self) -> dict[str, float]:
        tuned, goodness = self.fitted.tuned, self.fitted.goodness
        tuning = (tuned.lambda_, tuned.alpha, tuned.gamma) if tuned else (np.nan,) * 3
        return {
            "rows": self.model.rows or 0,
            **dict(zip(("lambda", "alpha", "gamma"), tuning, strict=True)),
            "theta": self.model.main.theta or np.nan,
            **{name: getattr(goodness, name) for name in ("loglik", "cv_loglik", "aic", "bic", "df")},
        }


def analyse(
    fitted: FittedRegression,
    cohort: Cohort,
    stability: Stability | None = None,
    *,
    samples: int,
    retuned: int = 0,
    seed: int,
) -> Analysis:
    """`samples` bootstrap samples keep a penalty's tuning, and `retuned` ones gave the `stability`."""
    whole, departures, fitted = fitted.model, fitted.departures, replace(fitted, model=fitted.model.common)
    model, tuned, (design, coef) = fitted.model, fitted.tuned, fitted.model.gathered()
    encoded = encode_compactly(design, cohort) if tuned and fitted.penalized else design.encode(cohort)
    fit = _as_fit(model, cohort, encoded, coef)
    if not fitted.penalized:
        fit = replace(fit, held=held_at_zero(replace(cohort, family=model.family), design))
    separation = find_separation(fit, _unpulled(fitted, design, fit))
    model = _knowing(separation, model, design, cohort)

    assumptions = run_checks(
        *condensed(by_cut.to_test(fit, whole), design.terms),
        parameters=_parameters(fitted),
        clusters=cohort.units if cohort.clustered else None,
        horizon=model.horizon,
    )
    overdispersion = next((c for c in assumptions if isinstance(c, Overdispersion) and not c.ok), None)
    if overdispersion:
        model = with_dispersion(model, pearson_dispersion(fit))

    inference: Wald | Profile | None = None
    posterior = posterior_of(fitted, fit, cohort) if isinstance(fitted, FittedSmooth) else None
    draws, drawn = np.empty(0), samples * bool(tuned and fitted.penalized)
    if not fitted.penalized:
        every = departing_fit(whole, departures, encoded, cohort.outcome) if departures else fit
        inference = _inference(fitted, every, cohort, separation.columns, overdispersion is not None)
    elif tuned and samples:
        draws = bootstrap.refitted(tuned, design, cohort, samples, seed, fitted.copies)
        draws = by_cut.centred_draws(draws, departures, cohort) if departures and len(draws) else draws
    if not whole.departures:
        model = _with_intervals(with_pooled_strata(model, cohort), cohort, posterior, inference)
    failed = drawn - len(draws) + retuned - (stability.samples if stability else 0)

    convex = (
        tuned.path.convex(**solver_data(cohort, encoded, solver_order(design))) if tuned else np.ones(0, bool)
    )
    checks: list[Check] = [
        *giveaways(fit, design),
        *near_giveaways(fit, design.terms),
        *informative_gaps(fit, cohort),
        *_separation(design, fit, in_any_part(separation.columns)),
        *([] if not tuned or convex[tuned.index] else [LocalSolution("local solution", False)]),
        *([FailedBootstraps("bootstrap samples", False, failed, drawn + retuned)] if failed else []),
        *(
            replace(overdispersion, sandwich=not fitted.penalized) if c is overdispersion else c
            for c in assumptions
        ),
    ]
    main, *others = (
        _of_part(
            replace(fitted, model=model.led_by(each.part)),
            cohort,
            posterior,
            inference,
            draws,
            stability,
            convex,
        )
        for each in model.linear_predictors
    )
    if departures and whole.departures:
        whole = whole.updated(linear_predictors=(model.main, *whole.departures))
        usual = inference.covariance if inference else None
        errors = by_cut.errors_of(whole, departures, posterior, usual, draws)
        main = replace(
            main,
            fitted=replace(fitted, model=with_cut_intervals(whole, departures, errors) if errors else whole),
            coefficients=by_cut.marked(main.coefficients, whole),
            departures=by_cut.departure_table(whole, departures, errors),
            by_cut=by_cut.ratios_by_cut(whole, departures, errors, cohort),
        )
    return replace(
        main,
        checks=[by_cut.allowing_for(check, whole) for check in checks],
        notes=_notes(replace(fitted, model=whole)),
        joint_tests=_joint_tests(fitted, inference),
        stability=stability,
        parts={each.model.main.part: each for each in others},
    )


def _of_part(
    fitted: FittedRegression,
    cohort: Cohort,
    posterior: Posterior | None,
    inference: Wald | Profile | None,
    draws: Floats,
    stability: Stability | None,
    convex: Bools,
) -> Analysis:
    """The estimates of the model's main part, which most models have alone."""
    model, design = fitted.model, fitted.model.design
    places: Ints | slice = slice(None)
    if model.is_joint:
        places = places_of(model.position, len(model.linear_predictors), len(design.columns))
        posterior = posterior and posterior.of(model.position, len(model.linear_predictors))
        stability = stability and stability.parts[model.main.part]
    table, errors = coefficients.point_estimates(model), None
    if fitted.departures:
        places = slice(len(table))
    quartiles = credible.curve_quartiles(design, cohort)
    if posterior:
        table = credible.with_credible(table, model, posterior, quartiles)
    elif inference:
        table = coefficients.with_intervals(table, model, inference, places)
        errors = inference.covariance.of(places)
    elif len(draws) > 1:
        table = coefficients.with_bootstrap(table, model, draws[:, places])
    if stability and (fitted.penalized or fitted.stepwise):
        shares = _selected(fitted, stability)
        table.loc[len(table) - len(shares) :, "selected"] = shares
    return Analysis(
        fitted=fitted,
        coefficients=coefficients.annotated(
            table, model, fitted.redundant, fitted.stepwise, credible.quartile_notes(design, quartiles)
        ),
        checks=[],
        notes=[],
        covariance=errors,
        joint_tests=_joint_tests(fitted, None),
        marginal=_marginal(fitted, cohort, errors),
        convex=convex,
        stability=None,
        posterior=posterior,
        quartiles=quartiles,
    )


def _as_fit(model: Model, cohort: Cohort, encoded: Encoded, coef: Floats) -> Fit:
    main, outcome = model.main, cohort.outcome
    intercept: float | Floats = main.intercept or 0.0
    if model.is_joint:
        intercept = np.array([each.intercept for each in model.linear_predictors])
    elif main.thresholds:  # of the levels that occur
        intercept = np.array(main.thresholds)[np.unique(outcome.values)[:-1].astype(int)]
    return Fit(
        main.family, encoded.X, outcome, coef, intercept, model.theta,
        encoded.offset, encoded.strata, main.ties,
    )  # fmt: skip


def _knowing(separation: Separation, model: Model, design: Design, cohort: Cohort) -> Model:
    names = [list(compress(design.names, own)) for own in np.atleast_2d(separation.columns)]
    if model.is_joint:
        return with_separated_parts(model, names, separation.intercepts.tolist())
    return with_separation(model, names[0], cohort)


def _with_intervals(
    model: Model, cohort: Cohort, posterior: Posterior | None, inference: Wald | Profile | None
) -> Model:
    errors: Posterior | Covariance | None = inference.covariance if inference else posterior
    if errors is None:
        return model
    design, leftover = (posterior.design, posterior.leftover) if posterior else (model.design, 0.0)
    if model.is_joint:
        return with_joint_intervals(model, cohort, design, errors.root, errors.theta, leftover, errors.df)
    return with_intervals(model, cohort, design, errors.root, float(leftover), errors.df)


def _parameters(fitted: FittedRegression) -> int:
    """All that were candidates, selected or not."""
    if isinstance(fitted, FittedSmooth):
        return fitted.parameters
    passed_over = fitted.selection.passed_over if isinstance(fitted, FittedFlexible) else 0
    columns = (column for each in fitted.model.linear_predictors for column in each.design.columns)
    if own := fitted.departures:
        free = (fitted.model.design.columns[j] for j in own.columns)
        passed_over += len(own.shapes) * sum(not column.is_reference for column in free)
    return passed_over + sum(not column.is_reference for column in columns)


def _inference(
    fitted: FittedRegression, fit: Fit, cohort: Cohort, separated: Bools, overdispersed: bool
) -> Wald | Profile:
    clusters = cohort.units if cohort.clustered else None
    if fitted.departures:
        separated = np.pad(separated, (0, len(fit.coef) - len(separated)))

    def infer(own: Fit) -> Wald | Profile:
        if fitted.is_firth:
            return Profile(own, clusters)
        confined = confined_columns(own, fitted.model.design.terms, clusters)
        return Wald(own, covariance(own, clusters, separated, overdispersed, confined))

    fits = fit_copies(fitted, cohort)
    return Wald(fit, pool(fits, [infer(own).covariance for own in fits])) if fits else infer(fit)


def _selected(fitted: FittedRegression, stability: Stability) -> list[float]:
    """For each column. A smooth model's or a score's term stays or goes as a whole, in any form."""
    design = fitted.model.design
    if fitted.is_smooth or fitted.is_score:
        return [stability.terms.get(column.term, 0.0) for column in design.columns]
    return [stability.columns.get(name, 0.0) for name in design.names]


def _unpulled(fitted: FittedRegression, design: Design, fit: Fit) -> Bools:
    """The columns that no penalty holds back: kept ones, and those past the reach of MCP or SCAD."""
    tuned, kept = fitted.tuned, design.kept
    if not fitted.penalized:
        return np.full(len(kept), not fitted.is_firth)
    if tuned and tuned.alpha == 1 and tuned.path.shape.concavity:
        scale = deviations(fit.X, fit.outcome.weights)
        return kept | in_any_part(np.abs(fit.coef) * scale >= tuned.gamma * tuned.lambda_)
    return kept


def _joint_tests(fitted: FittedRegression, inference: Wald | Profile | None) -> pd.DataFrame:
    parts, terms = len(fitted.model.linear_predictors), fitted.model.design.terms
    if inference and fitted.departures:
        terms = {term: fitted.departures.with_own(columns) for term, columns in terms.items()}
    tests = [
        {"term": term, **vars(inference.test(columns))}
        for term, columns in terms.items()
        if inference and len(columns) * parts > 1 and term not in fitted.stepwise
    ]
    table = pd.DataFrame(tests, columns=["term", "statistic", "df", "p"])
    overdispersed = inference and inference.covariance.overdispersed
    return table.assign(note="from sandwich errors") if overdispersed else table


def _marginal(fitted: FittedRegression, cohort: Cohort, covariance: Covariance | None) -> pd.DataFrame:
    columns = fitted.model.design.columns
    plain = all(len(column.parts) == 1 and not column.parts[0].knots for column in columns)
    if covariance is None or (plain and not isinstance(fitted, FittedFlexible)):
        return pd.DataFrame()
    interval = covariance.interval + ", ignoring the selection" * bool(fitted.stepwise)
    return marginal_effects(fitted.model, cohort, covariance).assign(interval=interval)


def _separation(design: Design, fit: Fit, separated: Bools) -> list[Check]:
    if not separated.any():
        return []
    causes, names = separating_columns(fit, separated), np.array(design.names)
    others, in_a_part = names[separated & ~causes].tolist(), fit.is_joint and fit.outcome.kind.is_whole
    return [Separated("separation", False, names[causes].tolist(), others, in_a_part)]


def _notes(fitted: FittedRegression) -> list[str]:
    notes = list(fitted.model.design.notes)
    if isinstance(fitted, FittedFlexible):
        notes.append(fitted.note)
    if fitted.redundant:
        notes.append(f"Left out as constant, or as a combination of other columns: {some(fitted.redundant)}.")
    if fitted.penalized and not (fitted.model.gathered()[1].any() or fitted.model.departures):
        why = "none improved its predictions for held-out patients"
        if fitted.is_smooth or fitted.is_score:
            why = "together they predict the outcome no better than chance would"
        notes.append(f"The model kept no predictor: {why}.")
    return notes
