"""Departures from proportional odds: for the strongest effects, and any other that plainly has one."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from bedside.core.arrays import Bools, Floats
from bedside.design.cohort import Cohort
from bedside.design.design import Design
from bedside.design.part_reader import PartReader
from bedside.families.sides import DepartingDerivatives, SidedLikelihood
from bedside.models.inference.score_tests import Scores
from bedside.models.inference.uncertainty import sum_by_unit
from bedside.models.odds.departures import Departures, round_centres, safe_shapes, with_departures
from bedside.models.odds.thresholds import with_best_thresholds
from bedside.models.portable.model import Model
from bedside.models.smooth.blocks import Block, Candidates, Role
from bedside.models.smooth.variances import Mode, Problem

FEWEST_PATIENTS = 150
FEWEST_CLUSTERS = 50  # the scatter of fewer could show nothing, so the design effect alone allows for them
LEVEL = 0.01  # of each test for departures
MOST_OFFERED = 16  # columns, for their strength alone
CHANCE = 0.01  # that any weaker term is offered for nothing


def learn_departures(
    cohort: Cohort, common: Candidates, problem: Problem, mode: Mode, terms: Collection[str]
) -> tuple[Candidates, Mode]:
    """From the mode with proportional odds, which stays unless the data show departures.

    Only the `terms` may have them.
    """
    if not terms or cohort.counts.sum() < FEWEST_PATIENTS:
        return common, mode
    outcome, shapes = cohort.outcome, safe_shapes(cohort)
    likelihood = SidedLikelihood(outcome.values, outcome.weights)
    if not len(shapes) or not (offered := _offered(common, problem, mode, likelihood, shapes, terms)):
        return common, mode
    blocks = [
        replace(block, role=Role.DEPARTURE, margins=(block.term,), over_cuts=shape)
        for shape in shapes
        for block, _ in offered
    ]
    every = replace(common, blocks=common.blocks + blocks)
    X = np.vstack([problem.X.T, *[problem.X.T[at] for _, at in offered] * len(shapes)]).T
    problem, zeros = replace(problem, X=X, mixing=every.mixing), np.zeros(X.shape[1] - len(mode.coef))
    start, prior, freedom = (
        np.r_[mode.parameters, zeros],
        mode.prior.joined(every.blocks),
        np.r_[mode.freedom, zeros],
    )

    at = problem.derivatives(start)
    assert isinstance(at, DepartingDerivatives)
    effects = problem.dependence.effects(at, X, freedom, every.mixing)
    if not _are_shown(problem, Mode(start, prior, effects, at.information(X)), at, blocks):
        return common, mode
    return every, problem.learn(start, prior, freedom)


def _are_shown(problem: Problem, mode: Mode, at: DepartingDerivatives, blocks: list[Block]) -> bool:
    """By a score test of all the departures, of all the trends, or of one term's with Bonferroni's allowance.

    The marginal likelihood will not do: a variance for each of many blocks can fit it to their noise.
    """
    terms = np.repeat([block.term for block in blocks], [block.size for block in blocks])
    places, names = np.arange(len(terms)), list(dict.fromkeys(terms))
    trends = places[: sum(block.size for block in blocks[: len(names)])]
    tests = [(places, LEVEL), (trends, LEVEL), *((places[terms == k], LEVEL / len(names)) for k in names)]

    fitted, information = len(mode.parameters) - len(terms), mode.information
    root, own = mode.root[:fitted, :fitted], information[fitted:, fitted:]
    shared = root.T @ information[:fitted, fitted:]
    adjusted = np.vstack([-root @ shared, np.eye(len(terms))])  # for what the fitted parameters account for
    sums = (at.gradient(problem.X) - mode.penalty * mode.parameters)[None] @ adjusted
    scores = Scores(
        sums / np.sqrt(mode.effects[-len(terms) :]), own - shared.T @ shared, own.diagonal(), False
    )
    if not (tests := [(which, level) for which, level in tests if scores.test(which).p < level]):
        return False
    # Where few patients or clusters carry a score, the information understates it. Its own scatter does not.
    copies, clusters = problem.dependence.copies, problem.dependence.clusters
    if clusters is not None and clusters.max() < FEWEST_CLUSTERS:
        clusters = None
    for which, level in sorted(tests, key=lambda test: len(test[0])):
        rows = at.row_scores_along(problem.X, adjusted[:, which])
        rows = (
            rows / np.sqrt(copies.clip(1e-300))[:, None] if clusters is None else sum_by_unit(rows, clusters)
        )
        if (
            Scores(sums[:, which], rows.T @ rows, own.diagonal()[which], False).test(np.arange(len(which))).p
            < level
        ):
            return True
    return False


def _offered(
    common: Candidates,
    problem: Problem,
    mode: Mode,
    likelihood: SidedLikelihood,
    shapes: Floats,
    terms: Collection[str],
) -> list[tuple[Block, slice]]:
    """Main effects, with their places. A number departs by its line, whatever its curve."""
    mains = [
        (block, at)
        for block, at in zip(common.blocks, common.places, strict=True)
        if block.role in (Role.MAIN, Role.KEPT) and block.term in terms
    ]
    sizes = np.array([block.size for block, _ in mains])
    if sizes.sum() <= MOST_OFFERED:
        return mains
    X, eta = problem.X, problem.X @ mode.coef + problem.offset
    at = likelihood.derivatives(np.array([eta, eta]), mode.parameters[: mode.owned])
    squares = np.zeros(X.shape[1])
    for shape in shapes:
        along = at.along(shape[likelihood.sides])
        variances = np.einsum("i,ij,ij->j", along.curvature, X, X) * mode.effects
        squares += (along.score @ X) ** 2 / np.maximum(variances, 1e-300)
    p = chdtrc(sizes * len(shapes), [squares[own].sum() for _, own in mains])
    order = np.argsort([-np.square(mode.coef[own]).mean() for _, own in mains], kind="stable")
    order = order[sizes[order] <= MOST_OFFERED / 2]
    chosen = p < CHANCE / len(mains)
    chosen[order[sizes[order].cumsum() <= MOST_OFFERED]] = True
    return [main for main, is_chosen in zip(mains, chosen, strict=True) if is_chosen]


def departure_design(candidates: Candidates) -> Design:
    """Every main effect's columns, so that a departure reads all that the common part does."""
    return candidates.design.with_columns(column for block in _mains(candidates) for column in block.columns)


def by_shape(candidates: Candidates, shapes: Floats, parameters: Floats, blocks: Bools) -> Floats:
    """From these blocks' parameters, along the first axis, to shapes and the departure design's columns."""
    terms = departure_design(candidates).terms
    coef = np.zeros((len(shapes), sum(map(len, terms.values())), *parameters.shape[1:]))
    for block, at, is_wanted in zip(candidates.blocks, candidates.places, blocks, strict=True):
        if is_wanted and block.over_cuts is not None:
            shape = (shapes == block.over_cuts).all(axis=1).argmax()
            coef[shape, terms[block.term]] = block.loading @ parameters[at]
    return coef


def with_staying_departures(
    model: Model, candidates: Candidates, coef: Floats, stays: Bools, cohort: Cohort, read: PartReader
) -> tuple[Model, Departures, float]:
    """With the thresholds that suit them, and its log-likelihood."""
    design, outcome = departure_design(candidates), cohort.outcome
    X, shapes = design.encode(read).X, safe_shapes(cohort)
    departures = Departures(shapes, np.arange(X.shape[1]), round_centres(X, outcome.weights))
    model = with_departures(
        model, design, shapes, by_shape(candidates, shapes, coef, stays), departures.centres
    )
    parts = model.pruned().linear_predictors
    read = parts[0].design.reader(cohort.columns)  # of the predictors that stay, as for a prediction
    linear = {each.part: each.linear(each.design.encode(read)) for each in parts}
    model, loglik = with_best_thresholds(model, linear, outcome)
    return model, departures, loglik


def _mains(candidates: Candidates) -> list[Block]:
    return [block for block in candidates.blocks if block.role in (Role.MAIN, Role.KEPT, Role.SITE)]
