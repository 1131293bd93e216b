"""A finished study, as Python users hold it."""

import os
from pathlib import Path

import pandas as pd

from bedside.core.errors import InputError
from bedside.core.settings import Settings
from bedside.models.portable.model import Model
from bedside.report.calculators import calculator_page
from bedside.report.names import model_folder
from bedside.report.results import Results
from bedside.report.sharing import for_sharing
from bedside.report.summary import summarize
from bedside.study import store


class Study(Results):
    """What `develop`, `compare` and `validate` return. `tables` holds every table by name."""

    @property
    def model(self) -> Model:
        """The model that was developed or recalibrated; of a comparison, the best regression."""
        if not self.models:
            raise InputError("This study made no model that can be saved or used to predict.")
        return next(iter(self.models.values()))

    @property
    def coefficients(self) -> pd.DataFrame:
        return self._table("coefficients")

    @property
    def fit(self) -> pd.DataFrame:
        return self._table("fit")

    @property
    def performance(self) -> pd.DataFrame:
        return self._table("performance")

    @property
    def comparisons(self) -> pd.DataFrame:
        return self._table("comparisons")

    def __repr__(self) -> str:
        return summarize(self).text()

    def _repr_html_(self) -> str:
        return summarize(self).html()

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the results folder, whole or not at all."""
        folder, inputs = Path(folder), input_files(self.settings)
        store.check_folder(folder, overwrite, inputs)
        store.publish(folder, self.files(folder), overwrite, inputs)

    def files(self, folder: Path) -> dict[str, bytes]:
        """The contents of a results folder at this place, by path."""
        from bedside.report.page import render_report  # only a report needs Matplotlib

        texts = {"study.toml": store.study_text(self.settings, folder)}
        tables = {f"tables/{name}.csv": store.csv_file(table) for name, table in self.tables.items()}
        shared = for_sharing(self)
        places = [("", name) for name in list(self.models)[:1]]
        places += [(model_folder(name), name) for name in self.models if len(self.models) > 1]
        for place, name in places:
            texts[f"{place}model.json"] = self.models[name].to_json()
            texts[f"{place}calculator.html"] = calculator_page(shared, name, place)
        return {name: text.encode() for name, text in texts.items()} | tables | render_report(self)

    def _table(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            raise InputError(f"This study has no table of {name}. It has: {', '.join(self.tables)}.")
        return self.tables[name]


def input_files(settings: Settings) -> list[Path]:
    """What the study read, and so must never write to."""
    return [Path(path) for path in (settings.data, *getattr(settings, "model", ())) if path]
