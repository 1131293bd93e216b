"""The steps from a regression fitted to all the rows to its analysis."""

from dataclasses import replace

import numpy as np

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.findings import Check, FailedBootstraps, LocalSolution, Overdispersion
from bedside.design.cohort import Cohort
from bedside.design.compact import encode_compactly
from bedside.design.design import Encoded
from bedside.models.analysis import bootstrap, by_cut, coefficients, credible
from bedside.models.analysis.bootstrap import Stability
from bedside.models.analysis.diagnosis import (
    candidate_parameters,
    knowing,
    notes_on,
    separation_checks,
    unpulled,
)
from bedside.models.analysis.errors import infer, joint_tests, marginal_table, with_errors
from bedside.models.analysis.result import Analysis
from bedside.models.analysis.wald import Wald
from bedside.models.inference.checks import run_checks
from bedside.models.inference.checks.condensing import condensed
from bedside.models.inference.checks.giveaways import giveaways, near_giveaways
from bedside.models.inference.fit import Fit, in_any_part, places_of
from bedside.models.inference.informative_gaps import informative_gaps
from bedside.models.inference.profile import Profile
from bedside.models.inference.separation import find_separation
from bedside.models.inference.uncertainty import pearson_dispersion
from bedside.models.odds.errors import with_cut_intervals
from bedside.models.odds.fit import departing_fit
from bedside.models.portable.build_model import (
    with_dispersion,
    with_pooled_strata,
)
from bedside.models.portable.model import Model
from bedside.models.recipe import FittedRegression, held_at_zero, solver_data, solver_order
from bedside.models.smooth.posterior import Posterior, posterior_of
from bedside.models.smooth.recipe import FittedSmooth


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
    separation = find_separation(fit, unpulled(fitted, design, fit))
    model = knowing(separation, model, design, cohort)

    assumptions = run_checks(
        *condensed(by_cut.to_test(fit, whole), design.terms),
        parameters=candidate_parameters(fitted),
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
        inference = infer(fitted, every, cohort, separation.columns, overdispersion is not None)
    elif tuned and samples:
        draws = bootstrap.refitted(tuned, design, cohort, samples, seed, fitted.copies)
        draws = by_cut.centred_draws(draws, departures, cohort) if departures and len(draws) else draws
    if not whole.departures:
        model = with_errors(with_pooled_strata(model, cohort), cohort, posterior, inference)
    failed = drawn - len(draws) + retuned - (stability.samples if stability else 0)

    convex = (
        tuned.path.convex(**solver_data(cohort, encoded, solver_order(design))) if tuned else np.ones(0, bool)
    )
    checks: list[Check] = [
        *giveaways(fit, design),
        *near_giveaways(fit, design.terms),
        *informative_gaps(fit, cohort),
        *separation_checks(design, fit, in_any_part(separation.columns)),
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
        notes=notes_on(replace(fitted, model=whole)),
        joint_tests=joint_tests(fitted, inference),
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
        joint_tests=joint_tests(fitted, None),
        marginal=marginal_table(fitted, cohort, errors),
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


def _selected(fitted: FittedRegression, stability: Stability) -> list[float]:
    """For each column. A smooth model's or a score's term stays or goes as a whole, in any form."""
    design = fitted.model.design
    if fitted.is_smooth or fitted.is_score:
        return [stability.terms.get(column.term, 0.0) for column in design.columns]
    return [stability.columns.get(name, 0.0) for name in design.names]
