"""Whether these patients can bear out the figures, and what the figures say about calibration."""

from bedside.evaluation.metrics import Sample, calibration_tests, metric
from bedside.evaluation.metrics.estimates import Sampling
from bedside.families.outcomes import Outcome
from bedside.models.inference import Check
from bedside.models.inference.checks import cluster_count, competing_events

ENOUGH_EVENTS = 100  # the usual rule of thumb for an external validation
FEW_FOLLOWED = 20


def checks_on_patients(sample: Sample) -> list[Check]:
    outcome, horizon, checks = sample.outcome, sample.horizon, []
    if outcome.kind in ("binary", "survival"):
        checks.append(enough_events(outcome, horizon))
    if horizon is not None:
        checks.append(followed_to_horizon(outcome, horizon))
    if outcome.status is not None and (outcome.status == 2).any():
        checks.append(competing_events(outcome, horizon))
    if sample.sampling.clusters is not None:
        checks.append(cluster_count(int(sample.sampling.df) + 1))
    return checks


def enough_events(outcome: Outcome, horizon: float | None) -> Check:
    patients = Sampling.of(outcome.weights).copies
    event = outcome.event if horizon is None else outcome.event & (outcome.values <= horizon)
    events, others = patients[event].sum(), patients[~event].sum()
    found = f"Patients with the event: {events:,.0f}; without: {others:,.0f}."
    if horizon is not None:
        lost = patients[~event & (outcome.values < horizon)].sum()
        found = (
            f"Patients with the event by the horizon: {events:,.0f}; free of it at the horizon: "
            f"{others - lost:,.0f}; censored before it: {lost:,.0f}."
        )
    if (min(events, others) if outcome.kind == "binary" else events) >= ENOUGH_EVENTS:
        return Check("events", True, found)
    which = "of each" if outcome.kind == "binary" else "events"
    remedy = f"A validation needs at least {ENOUGH_EVENTS} {which} to be precise, so read the intervals."
    return Check("events", False, f"{found} {remedy}")


def followed_to_horizon(outcome: Outcome, horizon: float) -> Check:
    """The patients still followed at the horizon stand in for all who were lost before it."""
    patients = Sampling.of(outcome.weights).copies
    followed = outcome.values >= horizon
    at_risk, lost = patients[followed].sum(), patients[~followed & ~outcome.event].sum()
    found = (
        f"At the horizon, {horizon:g}, the number still at risk is {at_risk:,.0f} of {patients.sum():,.0f}."
    )
    if at_risk >= max(FEW_FOLLOWED, lost / 10):
        return Check("follow-up", True, found)
    remedy = "Risks and scores at that time rest on these few patients. Choose an earlier --horizon."
    return Check("follow-up", False, f"{found} {remedy}")


def checks_on_predictions(sample: Sample) -> list[Check]:
    """Tests of the calibration intercept against 0, and of the slope against 1, in any family."""
    checks = []
    for name, p in calibration_tests(sample).items():
        measure = metric(name)
        value, shown = measure(sample).value, "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
        message = f"{measure.label}: {value:.2f}, against an ideal {measure.better} ({shown})."
        if p < 0.05:
            message += " " + _miscalibration(value, is_slope=measure.better == 1)
        checks.append(Check(measure.label[0].lower() + measure.label[1:], p >= 0.05, message, p))
    return checks


def _miscalibration(value: float, is_slope: bool) -> str:
    remedy = "Recalibrate them before they are used on such patients."
    if not is_slope:
        return f"The predictions are too {'low' if value > 0 else 'high'} on average. {remedy}"
    # A slope speaks of the predictors' part alone, and not of an offset or a stratum.
    if value < 0:
        return "The predictors' effects run backwards. Check that they are for this outcome, as it is coded."
    return f"The predictors' effects are too {'extreme' if value < 1 else 'weak'}. {remedy}"
