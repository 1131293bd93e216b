"""The tables of coefficients, fit and stability, with every regression's rows one below another."""

import pandas as pd

from bedside.models.analysis.regression import Analysis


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
        "coefficients": long({name: analysis.coefficients for name, analysis in analyses.items()}),
        "fit": pd.DataFrame(
            [{"model": name, **analysis.goodness_of_fit} for name, analysis in analyses.items()]
        ),
        "joint_tests": long({name: analysis.joint_tests for name, analysis in analyses.items()}),
        "marginal": long({name: analysis.marginal for name, analysis in analyses.items()}),
        "selection": long(selection),
        "instability": long({name: stability.patients for name, stability in stable.items()}),
    }


def stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)] or tables
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()
