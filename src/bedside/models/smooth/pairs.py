"""Interactions: the products of the strongest effects, and any other product that plainly matters."""

from itertools import combinations, pairwise, product
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from bedside.core.arrays import Floats
from bedside.core.sums import weighted_gram
from bedside.design.cohort import Cohort
from bedside.design.design import Column
from bedside.design.part_reader import PartReader
from bedside.design.parts import Part
from bedside.design.rounding import rounded
from bedside.families.derivatives import Derivatives
from bedside.models.inference.fit import inverse_root
from bedside.models.smooth.blocks import Block, Candidates, Role
from bedside.models.smooth.mixing import seen_along
from bedside.models.smooth.variances import Mode

EVENTS_FOR_PAIRS = 200
FEWEST_PAIRED, MOST_PAIRED = 10, 20  # effects; between them, as many as give each pair EVENTS_A_PAIR
EVENTS_A_PAIR = 10
CHANCE = 0.01  # that any pair of weak effects is offered for nothing
MOST_COLUMNS = 40  # of a pair that a reader can still take in


class Factor(NamedTuple):
    """A number's line or curve, or a category's effect, as a weighted sum of centred parts of variance 1."""

    term: str
    parts: list[Part]
    weights: Floats
    values: Floats
    size: float  # the standard deviation of the predictor's whole effect


def pair_blocks(
    cohort: Cohort, read: PartReader, mains: Candidates, X: Floats, mode: Mode, at: Derivatives, events: float
) -> tuple[list[Block], Floats]:
    """A block of one parameter for each pair, and X with their columns too."""
    share = cohort.outcome.weights / cohort.outcome.weights.sum()
    coef = _leading(mains, X, mode.coef, share) if mains.groups else mode.coef
    factors = _factors(mains, X, coef, share)
    sizes = np.array([factor.size for factor in factors])
    count = min(max(int(np.sqrt(2 * events / EVENTS_A_PAIR)), FEWEST_PAIRED), MOST_PAIRED)
    count = min(count, int(MOST_PAIRED * np.sqrt(2 / len(np.atleast_2d(at.score)))))  # each part has its own
    strongest = sorted(np.argsort(-sizes)[:count].tolist()) if events >= EVENTS_FOR_PAIRS else []
    # Large effects are likelier to interact.
    scales = {(i, j): np.sqrt(sizes[i] * sizes[j]) / sizes.max() for i, j in combinations(strongest, 2)}
    factors += _bent_factors(read, mains, X, coef, share)
    design_effect = mode.effects.max() if cohort.clustered else mode.effects.min()
    scales |= dict.fromkeys(_plain_pairs(factors, at, cohort.counts, design_effect), 1.0)
    written = {frozenset(variable.column for variable in term) for term in cohort.terms}
    chosen = [
        (factors[i], factors[j], scale)
        for (i, j), scale in scales.items()
        if _may_pair(factors[i], factors[j], written)
    ]
    if not chosen:
        return [], X
    wider = np.empty((len(X), X.shape[1] + len(chosen)), order="F")
    wider[:, : X.shape[1]] = X
    for values, (one, other, scale) in zip(wider.T[X.shape[1] :], chosen, strict=True):
        np.multiply(one.values, other.values * scale, out=values)
        values -= share @ values
    return [_block(*pair) for pair in chosen], wider


def _leading(mains: Candidates, X: Floats, parameters: Floats, share: Floats) -> Floats:
    """For a joint model, each term's coefficients in the direction of the parts that it moves the most."""
    coef = np.hstack([mains.mixing.by_direction(parameters, g) for g in range(len(mains.groups))])
    terms = np.repeat([block.term for block in mains.blocks], [block.size for block in mains.blocks])
    leading = np.empty(len(coef))
    for own in (terms == term for term in set(terms)):
        effects = X[:, own] @ coef[own]
        leading[own] = coef[own] @ np.linalg.eigh((effects.T * share) @ effects)[1][:, -1]
    return leading


def _may_pair(one: Factor, other: Factor, written: set[frozenset[str]]) -> bool:
    inputs = frozenset(each.parts[0].column for each in (one, other))
    return len(inputs) == 2 and inputs not in written and len(one.parts) * len(other.parts) <= MOST_COLUMNS


def _block(one: Factor, other: Factor, scale: float) -> Block:
    term = ":".join(each.parts[0].name if each.parts[0].heights else each.term for each in (one, other))
    both = product(one.parts, other.parts)
    columns = tuple(Column(name=f"{a.name}:{b.name}", term=term, parts=(a, b)) for a, b in both)
    loading = scale * np.outer(one.weights, other.weights).reshape(-1, 1)
    return Block(Role.PAIR, term, columns, loading, np.empty(0), (one.term, other.term))


def _plain_pairs(
    factors: list[Factor], at: Derivatives, copies: Floats, design_effect: float
) -> list[tuple[int, int]]:
    """Those whose score test survives Bonferroni's correction for all the pairs that there are."""
    if len(factors) < 2:
        return []
    values = np.array([factor.values for factor in factors])
    if at.score.ndim == 2:  # in directions that carry as much information each
        at = seen_along(at, inverse_root(at.curvature.sum(axis=2))[0])
    by_row, squares = np.atleast_2d(at.score), values**2
    scores = np.sum([weighted_gram(values.T, own) ** 2 for own in by_row], axis=0)
    # A product that few patients carry is far from normal. The scores' own squares then keep it out.
    spread = np.maximum(design_effect * at.curvature, np.square(by_row).sum(axis=0) / copies.clip(1))
    variances = weighted_gram(squares.T, spread)
    bound = chdtri(len(by_row), 2 * CHANCE / len(factors) / (len(factors) - 1)) / len(by_row)
    return [(i, j) for i, j in np.argwhere(np.triu(scores > bound * variances, 1)).tolist()]


def _factors(mains: Candidates, X: Floats, coef: Floats, share: Floats) -> list[Factor]:
    """In the formula's order. A spline or a product that the user wrote is not multiplied further."""
    places = list(zip(mains.blocks, mains.places, strict=True))
    curves = {block.term: X[:, at] @ coef[at] for block, at in places if block.role is Role.CURVE}
    factors = []
    for block, at in places:
        parts = [part for column in block.columns for part in column.parts]
        if block.role is Role.SITE or len(parts) > len(block.columns) or any(part.knots for part in parts):
            continue
        effect, centres = X[:, at] @ coef[at], block.centres
        if not (spread := np.sqrt(share @ effect**2)) > 0:
            continue
        if category := mains.design.categories.get(parts[0].column):
            # The shares, unlike the flags' means, give away no small count.
            shares = dict(zip(category.levels, category.shares, strict=True))
            centres = np.array([shares.get(p.level or "", c) for p, c in zip(parts, centres, strict=True)])
        else:
            centres = np.array([rounded(centres[0], 1 / np.abs(block.loading).max())])
        parts = [p.model_copy(update={"centre": c}) for p, c in zip(parts, centres.tolist(), strict=True)]
        weights = block.loading @ coef[at] / spread
        values = effect / spread + (block.centres - centres) @ weights
        size = np.sqrt(share @ (effect + curves.get(block.term, 0)) ** 2)
        factors.append(Factor(block.term, parts, weights, values, float(size)))
    return factors


def _bent_factors(
    read: PartReader, mains: Candidates, X: Floats, coef: Floats, share: Floats
) -> list[Factor]:
    """The effects that are more curve than line, such as a U, for which a line's pairs cannot speak."""
    bent = []
    for (line, first), (curve, rest) in pairwise(zip(mains.blocks, mains.places, strict=True)):
        if curve.role is Role.CURVE and share @ (X[:, rest] @ coef[rest]) ** 2 > coef[first] @ coef[first]:
            shapes = mains.shapes[curve.term]
            part = shapes.curve(shapes.heights(np.r_[line.loading @ coef[first], curve.loading @ coef[rest]]))
            values = read(part)
            centre = float(share @ values)
            if (size := float(np.sqrt(share @ (values - centre) ** 2))) > 0:
                parts = [part.model_copy(update={"centre": centre})]
                bent.append(Factor(curve.term, parts, np.array([1 / size]), (values - centre) / size, size))
    return bent
