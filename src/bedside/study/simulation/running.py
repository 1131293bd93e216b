"""Repeat a simulated study, and sum it up."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation

from bedside.core.declaring import takes
from bedside.core.errors import FitError, InputError
from bedside.core.parallel import run_tasks, workers
from bedside.core.settings import SimulateSettings
from bedside.study import store
from bedside.study.simulation.common import SimulatedStudy
from bedside.study.simulation.counts import CountStudy
from bedside.study.simulation.cox import CoxStudy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STUDIES: dict[str, type[SimulatedStudy]] = {"counts": CountStudy, "cox": CoxStudy}


@dataclass(frozen=True, repr=False)
class Simulation:
    study: SimulatedStudy
    runs: pd.DataFrame  # repetition, method, failure, and a column for each measure

    @property
    def measures(self) -> list[str]:
        return [name for name in self.study.labels if name in self.runs and self.runs[name].notna().any()]

    @property
    def table(self) -> pd.DataFrame:
        """For each method and measure: the median, 1.4826 × MAD, the mean, and the runs that gave a value."""
        values = self.runs.melt("method", self.measures, "measure").dropna()
        summary = {"median": "median", "robust_sd": _robust_sd, "mean": "mean", "runs": "count"}
        return values.groupby(["method", "measure"], sort=False)["value"].agg(**summary).reset_index()

    def __repr__(self) -> str:
        table = self.table
        cells = [f"{row.median:.3g} ({row.robust_sd:.2g})" for row in table.itertuples()]
        wide = table.assign(cell=cells).pivot(index="method", columns="measure", values="cell")
        wide = wide.rename_axis(index=None, columns=None)
        wide = wide.reindex(index=self.study.methods, columns=self.measures)
        settings = ", ".join(f"{k} {v}" for k, v in self.study.settings.items())
        failures = self.runs[self.runs["failure"] != ""].groupby("method")["failure"].agg(["size", "first"])
        failed = [
            f"{method} failed {count} times. {reason}" for method, count, reason in failures.itertuples()
        ]
        return "\n".join(
            [f"Median (robust standard deviation), with {settings}", wide.to_string(na_rep=""), *failed]
        )

    def figure(self) -> "Figure":
        """A box plot of each of the leading measures, by method."""
        # Matplotlib is slow to load, and workers need none.
        from bedside.report.figures.simulation import box_plots

        return box_plots(self.runs, {name: self.study.labels[name] for name in self.measures[:4]})

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        settings = self.study.settings
        tables = {"simulation": self.table.assign(**settings), "runs": self.runs}
        files = {f"tables/{name}.csv": store.csv_file(table) for name, table in tables.items()}
        figure = self.figure()
        for kind in ("svg", "png"):
            figure.savefig(image := io.BytesIO(), format=kind, dpi=300)
            files[f"figures/simulation.{kind}"] = image.getvalue()
        store.publish(Path(folder), files, overwrite)


@takes(SimulateSettings)
def simulate(settings: SimulateSettings) -> Simulation:
    """Run the "counts" or the "cox" study. An option that is not given is as in the published design."""
    given = {name: value for name, value in settings.values().items() if value is not None}
    jobs, scheduler = given.pop("jobs", None), given.pop("scheduler", None)
    design = STUDIES[given.pop("study")].of(given)
    with workers(jobs, scheduler):
        repetitions = run_tasks(_repetition, design, range(1, design.repetitions + 1), "Simulating")
    simulation = Simulation(design, pd.DataFrame([run for runs in repetitions for run in runs]))
    if not simulation.measures:
        raise FitError(f"No method could be fitted. {simulation.runs['failure'].iloc[0]}")
    return simulation


def _repetition(study: SimulatedStudy, number: int) -> list[dict[str, Any]]:
    """Every method meets the same data."""
    data, runs = study.draw(np.random.default_rng([study.seed, number])), []
    for method in study.methods:
        try:
            with np.errstate(over="ignore"):  # a wild fit's error is infinite, which a median can bear
                result: dict[str, Any] = {**study.measure(method, data), "failure": ""}
        except (FitError, InputError) as error:
            result = {"failure": str(error)}
        runs.append({"repetition": number, "method": method, **result})
    return runs


def _robust_sd(values: pd.Series) -> float:
    return float(median_abs_deviation(values, scale="normal")) if np.isfinite(values.median()) else np.nan
