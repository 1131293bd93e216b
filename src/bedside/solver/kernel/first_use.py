"""What a tuned path needs compiled, so that the first one can share that work between cores."""

from bedside.core.compiling import compile_side_by_side
from bedside.families.likelihood import Likelihood
from bedside.solver.kernel import columns, packing, scoring, solver, standardizing


def prepare(family: type[Likelihood]) -> None:
    compile_side_by_side(
        solver.by_hessian,  # as much as all the rest
        *(family.evaluate, family.curve, packing.pack_rows, packing.list_flags, packing.take_rows),
        *(standardizing.standardize, columns.combination, columns.projection, scoring.score_each),
    )
