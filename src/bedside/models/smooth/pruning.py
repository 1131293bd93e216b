"""Set to zero the blocks that the data do not support, and then those that hardly move the predictions."""

import numpy as np
from scipy.linalg import solve_triangular

from bedside.core.arrays import Bools, Floats, Ints
from bedside.models.smooth.blocks import Block, Role
from bedside.models.smooth.variances import Mode

MOVED = 0.003  # the share of the model's χ² by which the predictions may move
EVIDENCE, EVIDENCE_OF_PAIRS = 3.0, 8.0  # twice the log Bayes factor. Pairs cost a reader more
FAINT = 0.5  # the χ² of a curve or a pair, below which it goes in any case
DEPARTING = 2.0  # the χ² that a term's departures from proportional odds need together
CURVE_SHARE, CLEAR = 0.005, 2.0  # a curve also needs this share of the model's χ², or else this χ²


def predicts(mode: Mode) -> bool:
    return _evidence(mode, mode.prior.droppable) > EVIDENCE


def needs_pairs(mode: Mode) -> bool:
    return _evidence(mode, mode.prior.roles == Role.PAIR) > EVIDENCE_OF_PAIRS


def prune(mode: Mode, blocks: list[Block], rows: float) -> tuple[Floats, Bools]:
    """The parameters given that the dropped ones are zero, and which blocks stay."""
    pruned = _Pruned(mode, blocks)
    if not predicts(mode):
        pruned.drop(mode.prior.droppable)
        return pruned.parameters, pruned.stays
    signal = _chi_squared(mode)
    curve = np.clip(CURVE_SHARE * signal / mode.effects.min(), FAINT, CLEAR)
    support, departs = pruned.support(), mode.prior.roles == Role.DEPARTURE
    term = np.unique([block.term for block in blocks], return_inverse=True)[1]
    is_unclear = departs & (np.bincount(term, support * departs)[term] < DEPARTING)
    is_faint = support < np.where(mode.prior.roles == Role.CURVE, curve, FAINT)
    pruned.drop(mode.prior.added & (is_faint | is_unclear))
    # Where the signal dwarfs the noise, a small share of it would still be a large share of the error.
    start, allowance = pruned.parameters, MOVED * min(signal, rows * mode.effects.min())
    # Of two predictors that say the same, both look weak until one has gone. So rank them again, and go on.
    while pruned.drop(pruned.stays & mode.prior.droppable, start, allowance):
        pass
    return pruned.parameters, pruned.stays


class _Pruned:
    """The normal posterior, given that some blocks are zero."""

    def __init__(self, mode: Mode, blocks: list[Block]) -> None:
        self.mode, self.blocks, self.stays = mode, blocks, np.ones(len(blocks), bool)
        self.parameters, self.covariance = mode.parameters, mode.root @ mode.root.T
        self.owner = np.r_[np.full(mode.owned, -1), np.arange(len(blocks)).repeat(mode.prior.sizes)]

    def support(self) -> Floats:
        """Each block's χ². Its columns are all but uncorrelated, but the directions of one column are not."""
        at = np.arange(self.mode.owned, len(self.parameters)).reshape(-1, self.blocks[0].directions)
        variances, axes = np.linalg.eigh(self.covariance[at[:, :, None], at[:, None]])
        squares = np.einsum("jk,jkl->jl", self.parameters[at], axes) ** 2 / np.maximum(variances, 1e-300)
        return self.mode.prior.totals(squares.ravel() / self.mode.effects)

    def drop(self, which: Bools, start: Floats | None = None, allowance: float = np.inf) -> int:
        """The weakest first, for as long as the χ² of the move from `start` is allowed. How many went."""
        if not which.any():
            return 0
        order = self._weakest_first(which)
        rank = np.full(len(which) + 1, len(order))
        rank[order] = np.arange(len(order))
        ends = self.mode.prior.sizes[order].cumsum()
        at = np.argsort(rank[self.owner], kind="stable")[: ends[-1]]
        # In that order, each column of the covariance's Cholesky factor conditions on one more zero.
        lower = np.linalg.cholesky(self.covariance[np.ix_(at, at)])
        solved = solve_triangular(
            lower, np.column_stack([self.parameters[at], self.covariance[at]]), lower=True, check_finite=False
        )
        z, factor = solved[:, 0], solved[:, 1:].T
        shorter = self.parameters[:, None] - (factor * z).cumsum(axis=1)[:, ends - 1]
        count = len(order)
        if start is not None:
            moves = shorter - start[:, None]
            within = np.einsum("ij,ij->j", moves, self.mode.information @ moves) <= allowance
            count = int(np.argmin(np.r_[within, False]))
        if count:
            self.stays[order[:count]] = False
            self.parameters = shorter[:, count - 1] * np.r_[self.stays, True][self.owner]
            gone = factor[:, : ends[count - 1]]
            self.covariance = self.covariance - gone @ gone.T
        return count

    def _weakest_first(self, which: Bools) -> Ints:
        """A main effect comes after its curve and its pairs."""
        blocks, support, live = self.blocks, self.support().tolist(), np.flatnonzero(which).tolist()
        mains = {(b.term, b.group): j for j, b in enumerate(blocks) if b.role is Role.MAIN}
        for j in live:
            margins = ((term, blocks[j].group) for term in blocks[j].margins)
            for main in (mains[margin] for margin in margins if margin in mains):
                support[main] = max(support[main], support[j])
        return np.array(sorted(live, key=lambda j: (support[j], -len(blocks[j].margins))))


def _chi_squared(mode: Mode) -> float:
    owned, information = mode.owned, mode.information
    own = information[:owned, :owned] + np.diag(mode.penalty[:owned])
    cross = information[:owned, owned:] @ mode.coef
    return float(mode.coef @ information[owned:, owned:] @ mode.coef - cross @ np.linalg.solve(own, cross))


def _evidence(mode: Mode, which: Bools) -> float:
    """Twice the log Bayes factor for these blocks: the prior's density at zero over the posterior's."""
    if not which.any():
        return 0.0
    at = which.repeat(mode.prior.sizes)
    root = mode.root[mode.owned :][at]
    lower = np.linalg.cholesky(root @ root.T)
    z = solve_triangular(lower, (mode.coef / np.sqrt(mode.effects))[at], lower=True, check_finite=False)
    return float(z @ z + np.log(lower.diagonal() ** 2 * mode.penalty[mode.owned :][at]).sum())
