"""What a tuned path needs compiled, so that the first one can share that work between cores."""

from bedside.core.compiling import compile_side_by_side
from bedside.families.likelihood import Likelihood
from bedside.solver.kernel import columns, packing, quadratic, scoring, solver, standardizing, working_set


def prepare(family: type[Likelihood]) -> None:
    compile_side_by_side(
        *(solver.by_hessian, quadratic.minimize_model, working_set.look_outside),  # the slowest come first
        *(family.evaluate, family.curve, packing.pack_rows, packing.list_flags, packing.take_rows),
        *(standardizing.standardize, columns.combination, columns.projection, scoring.score_each),
    )
