"""How much the model would change with another sample of patients."""

from functools import partial

from bedside.core.numbers import percent
from bedside.core.phrases import only_if
from bedside.report import figures, names
from bedside.report.blocks import Blocks, Plot, Table
from bedside.report.results import Results

MOST_TERMS = 60


def stability(results: Results) -> Blocks:
    stable = [(name, each.stability.samples) for name, each in results.analyses.items() if each.stability]
    if not stable:
        return
    name, samples = stable[0]
    of = only_if(results.has_several_models, f": {names.model_title(results, name)}")
    repeated = f"The whole process, every choice included, was repeated on {samples:,} bootstrap samples."
    table = results.tables.get("selection")
    if table is not None and name in set(table["model"]):
        caption = f"{repeated} A term that comes and goes is one that these data cannot settle."
        caption += only_if(
            results.analyses[name].model.rule == "hazards", " These are the terms for the event itself."
        )
        title = f"How often each term was selected{of}"
        yield Plot("selection", title, caption, partial(figures.selection, model=name))
    yield Plot(
        "instability",
        f"Instability of the predictions{of}",
        f"{repeated} The band spans 95% of their predictions for a typical patient at each point. The "
        "wider it is, the more a prediction owes to the chance of who was in the study.",
        partial(figures.instability, model=name),
    )
    if table is not None and table["model"].nunique() > 1:
        shares = table.pivot(index="term", columns="model", values="selected")[table["model"].unique()]
        shares = shares.loc[shares.mean(axis=1).nlargest(MOST_TERMS).index]
        labels = names.term_names(results, results.analyses[name].model.design, shares.index)
        yield Table(
            "The share of bootstrap samples in which each model selected each term.",
            ["Term", *(names.model_title(results, each) for each in shares)],
            [[label, *map(percent, row)] for label, row in zip(labels, shares.to_numpy(), strict=True)],
            [only_if(table["term"].nunique() > MOST_TERMS, "tables/selection.csv has the rest.")],
        )
