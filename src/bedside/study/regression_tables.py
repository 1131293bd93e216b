"""The tables of coefficients, fit and stability, with every regression's rows one below another."""

from collections.abc import Callable

import pandas as pd

from bedside.models.analysis.result import Analysis


def regression_tables(analyses: dict[str, Analysis]) -> dict[str, pd.DataFrame]:
    def long(parts: dict[str, pd.DataFrame]) -> pd.DataFrame:
        return stacked([part.assign(model=name)[["model", *part.columns]] for name, part in parts.items()])

    if not analyses:
        return {}
    stable = {name: analysis.stability for name, analysis in analyses.items() if analysis.stability}
    selection = {
        name: pd.DataFrame(
            [
                (term, stability.terms.get(term, 0.0))
                for term in {**analyses[name].model.design.terms, **dict(sorted(stability.terms.items()))}
            ],
            columns=["term", "selected"],
        )
        for name, stability in stable.items()
        if analyses[name].fitted.penalized or analyses[name].fitted.stepwise
    }
    return {
        "coefficients": long({name: _coefficients(analysis) for name, analysis in analyses.items()}),
        "by_cut": long({name: analysis.by_cut for name, analysis in analyses.items()}),
        "fit": pd.DataFrame([{"model": name, **_goodness(analysis)} for name, analysis in analyses.items()]),
        "joint_tests": long({name: analysis.joint_tests for name, analysis in analyses.items()}),
        "marginal": long({name: _marginal(analysis) for name, analysis in analyses.items()}),
        "selection": long(selection),
        "instability": long({name: stability.patients for name, stability in stable.items()}),
    }


def _by_part(analysis: Analysis, table: Callable[[Analysis], pd.DataFrame]) -> pd.DataFrame:
    """With the column `part`, if the model has several."""
    if not (analysis.parts or analysis.model.is_joint):
        return table(analysis)
    parts = {analysis.model.main.part: analysis, **analysis.parts}
    return stacked([table(own).assign(part=part) for part, own in parts.items()])


def _coefficients(analysis: Analysis) -> pd.DataFrame:
    if not analysis.model.departures:
        return _by_part(analysis, lambda own: own.coefficients)
    return stacked([analysis.coefficients.assign(part=analysis.model.main.part), analysis.departures])


def _marginal(analysis: Analysis) -> pd.DataFrame:
    is_by_part = analysis.model.is_joint and len(analysis.marginal)
    return _by_part(analysis, lambda own: own.marginal) if is_by_part else analysis.marginal


def _goodness(analysis: Analysis) -> dict[str, float]:
    """The first part's tuning, and the totals of parts that were fitted apart."""
    figures = analysis.goodness_of_fit
    if analysis.model.is_joint:
        return figures
    for name in ("loglik", "cv_loglik", "aic", "bic", "df"):
        figures[name] += sum(own.goodness_of_fit[name] for own in analysis.parts.values())
    return figures


def stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)] or tables
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()
