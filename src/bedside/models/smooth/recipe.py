"""From rows to a smooth model: candidates, variances, pairs, pruning, and an equation that can be read."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from bedside import families
from bedside.core.arrays import Bools, Floats
from bedside.core.choices import Ties
from bedside.design.cohort import Cohort, count_columns
from bedside.design.design import Column, Design, Encoded
from bedside.design.learn_design import learn_design
from bedside.design.lone_flags import LoneCounts
from bedside.design.part_reader import PartReader
from bedside.families.outcomes import Outcome
from bedside.families.weights import row_counts
from bedside.models.inference.checks.sample_size import limiting_size
from bedside.models.inference.fit import POISSON_THETA, Fit, null_fit, refit
from bedside.models.odds.departures import ByCut, free_terms
from bedside.models.portable.build_model import build_joint, build_model
from bedside.models.recipe import FittedRegression, Goodness
from bedside.models.smooth.blocks import Block, Candidates, Role, main_effects
from bedside.models.smooth.departures import learn_departures, with_staying_departures
from bedside.models.smooth.dependence import Dependence
from bedside.models.smooth.mixing import groups_of
from bedside.models.smooth.pairs import pair_blocks
from bedside.models.smooth.pruning import needs_pairs, predicts, prune
from bedside.models.smooth.variances import Mode, Prior, Problem

MOST_PARAMETERS = 500  # before curves


def suits(cohort: Cohort) -> bool:
    """Whether it is the default. A wider table is the lasso's."""
    levels = {name: max(1, len(each.levels) - 1) for name, each in cohort.columns.categories.items()}
    parameters = count_columns(cohort.terms, levels)
    parts = len(families.family(cohort.family).parts(cohort.outcome.levels)) or 1
    return parameters * parts <= MOST_PARAMETERS and parameters < row_counts(cohort.outcome.weights).sum()


@dataclass(frozen=True, kw_only=True)
class FittedSmooth(FittedRegression):
    candidates: Candidates
    mode: Mode | None  # before pruning; None if no column varies
    stays: Bools  # which blocks of parameters

    @property
    def parameters(self) -> int:
        """For the checks of sample size: the formula's, and the effective ones of its curves and pairs."""
        written = sum(not column.is_reference for column in self.candidates.design.columns)
        written *= len(self.model.linear_predictors) if self.model.is_joint else 1
        if self.mode is None:
            return written
        prior = self.mode.prior
        return written + round(float(prior.totals(self.mode.freedom) @ (prior.added & self.stays)))

    @property
    def forms(self) -> list[tuple[Block, bool, float]]:
        """Each of the main part's blocks, whether it stays, and its degrees of freedom there."""
        assert self.mode is not None
        mixing, freedom = self.candidates.mixing, self.mode.prior.totals(self.mode.freedom)
        every = zip(mixing.blocks, self.stays.tolist(), freedom.tolist(), strict=True)
        own = compress(every, mixing.acts_on(self.model.position if self.model.is_joint else 0))
        return [(block, stays, used / block.directions) for block, stays, used in own]


@dataclass(frozen=True)
class Smooth:
    name: str
    family: str
    ties: Ties = "efron"
    horizon: float | None = None
    allows_optimism: bool = True
    by_cut: ByCut = None

    def fit(self, cohort: Cohort, seed: int) -> FittedSmooth:
        cohort = replace(cohort, family=self.family)
        written, cohort = learn_design(cohort, penalized=True), cohort.with_repeats_counted()
        outcome, family = cohort.outcome, families.family(self.family)
        nothing, offset, strata, _ = written.with_columns([]).encode(cohort)
        null = null_fit(self.family, nothing, outcome, offset, strata, self.ties)
        likelihood, mode, stays = null.likelihood, None, np.empty(0, bool)
        if family.dispersion == "variance":
            likelihood.start(null.eta)  # refuses an outcome that does not vary
        read = written.reader(cohort.columns)
        candidates, X = main_effects(cohort, written, read, null.derivatives().score)
        candidates = replace(
            candidates, groups=groups_of(null), lone=LoneCounts.of(cohort, written.categories)
        )
        dependence = Dependence.of(cohort, candidates.blocks)
        parameters, freedom = null.parameters, 0.0
        if candidates.blocks:
            problem = Problem(likelihood, dependence, X, null.eta, null.has_theta, candidates.mixing)
            candidates, mode = _learn(cohort, read, candidates, problem, null, self.by_cut)
            parameters, stays = prune(mode, candidates.mixing.blocks, dependence.copies.sum())
            freedom = float(mode.prior.totals(mode.freedom) @ stays)
        own, coef = np.split(parameters, [len(null.parameters)])
        if any(block.role is Role.DEPARTURE for block in candidates.blocks):
            own = null.parameters  # a start that is in order without the departures too

        equations = _equations(candidates, coef, stays)
        encodings = _as_predicted(equations, cohort)
        eta = np.array([each.X @ readable for each, (_, readable) in zip(encodings, equations, strict=True)])
        shift = np.average(eta, axis=1, weights=outcome.weights)
        centred = (eta - shift[:, None]).reshape(null.eta.shape)
        last = _with_own_refitted(replace(null.at(own), offset=null.eta + centred))
        loglik, variance = _log_likelihood(last, dependence, freedom)
        intercepts, theta = last.intercepts - last.sign * shift, last.theta if last.has_theta else np.inf
        if family.is_joint:
            model = build_joint(cohort, equations, intercepts, theta)
        else:
            ((design, readable),) = equations
            model = build_model(
                cohort,
                design,
                encodings[0],
                readable,
                intercepts,
                theta=theta,
                variance=variance,
                ties=self.ties,
                horizon=self.horizon,
            )
        departures = None
        if any(block.role is Role.DEPARTURE for block in compress(candidates.mixing.blocks, stays)):
            model, departures, loglik = with_staying_departures(model, candidates, coef, stays, cohort, read)
        goodness = Goodness.of(loglik, freedom + len(own) + likelihood.nuisance, likelihood)
        return FittedSmooth(
            model=model,
            penalty="smooth",
            goodness=goodness,
            departures=departures,
            candidates=candidates,
            mode=mode,
            stays=stays,
        )


def _learn(
    cohort: Cohort, read: PartReader, mains: Candidates, problem: Problem, null: Fit, by_cut: ByCut
) -> tuple[Candidates, Mode]:
    """Fit the main effects; then any pairs with them; and then any departures from proportional odds."""
    outcome, zeros = cohort.outcome, np.zeros(len(mains.mixing.group))
    unit = 1.0
    if families.family(cohort.family).dispersion == "variance":
        unit = np.average((outcome.values - null.eta - null.intercepts) ** 2, weights=outcome.weights)
    mode = problem.learn(np.r_[null.parameters, zeros], Prior.first(mains.mixing.blocks, unit), zeros)
    candidates, problem, mode = _learn_pairs(cohort, read, mains, problem, mode)
    return learn_departures(cohort, candidates, problem, mode, free_terms(cohort, by_cut))


def _learn_pairs(
    cohort: Cohort, read: PartReader, mains: Candidates, problem: Problem, mode: Mode
) -> tuple[Candidates, Problem, Mode]:
    events = _events(cohort.as_observed.outcome) * predicts(mode)
    at = problem.derivatives(mode.parameters)
    pairs, wider = pair_blocks(cohort, read, mains, problem.X, mode, at, events)
    if not pairs:
        return mains, problem, mode
    every = replace(mains, blocks=mains.blocks + pairs)
    with_pairs = replace(problem, X=wider, mixing=every.mixing)
    zeros = np.zeros(len(every.mixing.group) - len(mode.coef))
    paired = with_pairs.learn(
        np.r_[mode.parameters, zeros], mode.prior.joined(every.mixing.blocks), np.r_[mode.freedom, zeros]
    )
    return (every, with_pairs, paired) if needs_pairs(paired) else (mains, problem, mode)


def _events(outcome: Outcome) -> float:
    """For pairs to rest on. Classes share their priors, so a rare one does not hold the others back."""
    if not outcome.kind.has_classes:
        return limiting_size(outcome)[0]
    sizes = np.bincount(outcome.values.astype(np.int64), row_counts(outcome.weights))
    return float(sizes.sum() - sizes.max())


def _equations(candidates: Candidates, parameters: Floats, stays: Bools) -> list[tuple[Design, Floats]]:
    """One for each part."""
    mixing = candidates.mixing
    by_part = enumerate(np.atleast_2d(mixing.coef(parameters)))
    return [_equation(candidates, part, coef, stays[mixing.acts_on(part)]) for part, coef in by_part]


def _equation(candidates: Candidates, part: int, coef: Floats, stays: Bools) -> tuple[Design, Floats]:
    """The formula's columns, with one for each curve in place of its line, and then the pairs that stay."""
    written = candidates.design
    terms = {
        term: ([written.columns[j] for j in own], np.zeros(len(own))) for term, own in written.terms.items()
    }
    for block, at, stay in zip(candidates.blocks, candidates.places, stays, strict=True):
        if not stay or block.role is Role.DEPARTURE:
            continue
        columns, own = list(block.columns), block.loading @ coef[at]
        own[candidates.mixing.lone_columns(block, part)] = 0  # and not what rounding leaves
        if block.role is Role.CURVE:
            shapes = candidates.shapes[block.term]
            heights = shapes.heights(np.r_[terms[block.term][1], own])
            middle = np.interp(written.numbers[block.term].median or 0, shapes.knots, heights)
            curve = shapes.curve(heights - middle)
            columns, own = [Column(name=curve.name, term=block.term, parts=(curve,))], np.ones(1)
        terms[block.term] = columns, own
    design = written.with_columns([column for columns, _ in terms.values() for column in columns])
    return design, np.concatenate([[], *(own for _, own in terms.values())])


def _as_predicted(equations: list[tuple[Design, Floats]], cohort: Cohort) -> list[Encoded]:
    """A prediction imputes a gap from the predictors that stay in any part, and from no others."""
    asked = {name for design, coef in equations for c in compress(design.columns, coef) for name in c.inputs}
    encodings = []
    for design, coef in equations:
        used = np.array([asked.issuperset(column.inputs) for column in design.columns], bool)
        encoded = design.without(list(compress(design.names, ~used))).encode(cohort)
        X = np.zeros((len(cohort), len(coef)), order="F")
        X.T[used] = encoded.X.T
        encodings.append(encoded._replace(X=X))
    return encodings


def _with_own_refitted(fit: Fit) -> Fit:
    """So that the mean prediction is right for the very equation that is saved."""
    if fit.is_joint and fit.has_theta:  # whose intercepts depend on θ
        plain, dispersed = refit(replace(fit, theta=np.inf)), refit(fit)
        gain = dispersed.derivatives().loglik - plain.derivatives().loglik
        return dispersed if gain > 1e-6 and dispersed.theta < POISSON_THETA / 100 else plain
    if not fit.is_joint and families.family(fit.family).dispersion == "theta":
        guess = np.exp(fit.likelihood.guess_log_theta(fit.eta, fit.intercepts)).min(initial=np.inf)
        fit = replace(fit, theta=guess if guess < POISSON_THETA / 100 else np.inf)
    return refit(fit) if len(fit.parameters) else fit


def _log_likelihood(fit: Fit, dependence: Dependence, freedom: float) -> tuple[float, float | None]:
    """And σ², in a family that has one."""
    loglik = fit.derivatives().loglik
    if families.family(fit.family).dispersion != "variance":
        return loglik, None
    total = fit.likelihood.total
    variance = max(-2 * loglik / total, np.finfo(float).tiny)
    unfitted = max(1 - (freedom + 1) / dependence.copies.sum(), 0.05)
    return -total / 2 * (1 + np.log(2 * np.pi * variance)), variance / unfitted
