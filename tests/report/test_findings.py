"""Every finding has words, and a remedy only when it is a caution."""

from dataclasses import replace

import pytest

from bedside.core import findings as found
from bedside.core.option_names import on_command_line
from bedside.models.inference.uncertainty import Test as ChiSquared
from bedside.report.findings import checks_table, message

GAP = found.Miscalibration("count", 3, 2)
EXAMPLES = [
    (found.RowsLeftOut, [{"no outcome": 30}, 200, False], "15% of the 200 rows were left out (30 with no"),
    (found.DividedPatients, ["id"], 'Give cluster="id"'),
    (found.SharedPatients, [0.4], "cost 40% of"),
    (found.Clusters, [1, 30, (), 5], "only 1 cluster, fewer than 30"),
    (found.Events, [7, 50, 20, 100], "free of it at the horizon: 30; censored before it: 20"),
    (found.ClassSizes, [["a"], ["b"], 100], "fewer than 100 patients in the class a"),
    (found.FollowUp, [5, 6, 137], "at risk is 6 of 137"),
    (found.CompetingEvents, [9, 5, 0.3, 0.2], "is 30.0% overall"),
    (found.EventsPerParameter, [199, "events", 20, 10], "9.9 for each, short of the customary 10"),
    (found.RequiredRows, [3, 90, None, 400], "needs 400 patients"),
    (found.ConstantEffects, [True, {"age": ChiSquared(9, 1, 0.003)}, ["age"]], "for age (p = 0.003)"),
    (found.Overdispersion, [2.5, True], "sandwich errors"),
    (found.FittedDispersion, [1.234], "θ = 1.23"),
    (found.ExcessZeros, ["negbin", 0.4, 0.3, 40, 100], "40.0% are zero, and negative binomial"),
    (found.IdleZeroPart, [], "explains every zero"),
    (found.Untested, ["too few clusters"], "tested: too few clusters."),
    (found.Giveaways, [[found.Flag(40, False, True, "x[a]")]], "none of the 40 with x[a]"),
    (found.NearGiveaways, [[(0.97, "days", "AUC")]], "days (AUC 0.97)"),
    (found.Separated, [["a"], ["b", "c"]], "no ratio is given, nor for b and c"),
    (found.LocalSolution, [], "not convex"),
    (found.FailedBootstraps, [2, 50], "2 of 50 bootstrap samples"),
    (
        found.FailedValidation,
        [["A.", "B.", "B."], 30, 0, 90],
        "3 of 30 validation fits failed. The commonest",
    ),
    (
        found.OfPart,
        ["competing", found.LocalSolution("", False)],
        "In the model of the competing events: the pen",
    ),
    (found.InformativeGaps, [3, ["blood pressure"]], "add missing(`blood pressure`) to the formula"),
    (found.Calibration, [0.5, 1], "too extreme"),
    (
        found.CalibrationByGroup,
        ["site", 4, {"A": GAP}],
        "1 of the 4 sites, allowing for their number: A (obs",
    ),
]


@pytest.mark.parametrize(("kind", "figures", "words"), EXAMPLES)
def test_a_message_gives_the_figures(kind, figures, words):
    assert words in message(kind("a check", False, *figures, p=0.01))


def test_every_check_has_an_example():
    kinds = {*found.Check.__subclasses__(), *found.PatientCheck.__subclasses__()} - {found.PatientCheck}
    assert kinds == {kind for kind, _, _ in EXAMPLES}


def test_only_a_caution_has_a_remedy_and_it_is_spelt_for_its_reader():
    check = found.FollowUp("follow-up", False, 5, 6, 137)
    assert "horizon=" in message(check) and "earlier" not in message(replace(check, ok=True))
    with on_command_line():
        assert "--horizon" in checks_table({"lasso": [check]}).message.item()
