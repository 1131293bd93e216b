"""How the models were tuned, how stable they are, and whether their assumptions hold."""

from functools import partial

from bedside.core.numbers import number, percent
from bedside.core.phrases import capital, only_if
from bedside.core.findings import ConstantEffects
from bedside.report import figures
from bedside.report.blocks import Blocks, Plot, Table
from bedside.report.display import names
from bedside.report.findings import distinct_checks
from bedside.report.results import Results
from bedside.report.sections.comparison import FIT, fit_cells
from bedside.report.sections.model import chi_squared_table
from bedside.report.wording import tuning_rule

MOST_TERMS = 60
_RESULTS = {True: "Passed", False: "Caution", None: "Not known"}


def tuning(results: Results) -> Blocks:
    several = results.has_several_models
    tuned = {name: each for name, each in results.analyses.items() if len(each.fitted.tuned.path.lambdas) > 1}
    if tuned:
        fits = {name: each.goodness_of_fit for name, each in tuned.items()}
        yield Table(
            f"The tuning, chosen by {tuning_rule(results)}.",
            ["Model", "λ", "α", "γ", *FIT.values()],
            [
                [name, *(number(fit[key]) for key in ("lambda", "alpha", "gamma")), *fit_cells(fit).values()]
                for name, fit in fits.items()
            ],
            [
                "λ is the penalty's strength, 1 − α the share of it that is ridge, and γ how far a concave "
                "penalty reaches."
            ],
        )
    for k, (name, analysis) in enumerate(tuned.items(), start=1):
        suffix, of = only_if(several, f"-{k}"), only_if(several, f" of {name}")
        caption = "Each line is one coefficient. Those largest at the chosen λ are named."
        if not analysis.convex.all():
            caption += " In the shaded stretch the problem is not convex, so other solutions may fit as well."
        yield Plot(f"path{suffix}", f"Coefficient paths{of}", caption, partial(figures.path, model=name))
        for measure in results.family_of(name).tuning_measures:
            title = f"Cross-validated {'log-likelihood' if measure == 'loglik' else measure}{of}"
            caption = (
                f"{'Higher' if measure == 'loglik' else 'Lower'} is better. Any band is one standard error."
            )
            draw = partial(figures.cross_validation, model=name, measure=measure)
            yield Plot(
                f"tuning-{measure}{suffix}",
                title,
                f"{caption} These folds tuned the model, and do not validate it.",
                draw,
            )
    if results.tuning:
        rows = [[name, capital(how)] for name, how in results.tuning.items()]
        yield Table(
            "How the other models were tuned, on all the rows used.", ["Model", "Tuning"], rows, words=2
        )


def stability(results: Results) -> Blocks:
    stable = {name: each.stability for name, each in results.analyses.items() if each.stability}
    if not stable:
        return
    name = next(iter(stable))
    of = only_if(results.has_several_models, f" by {name}")
    repeated = (
        f"The whole process, tuning included, was repeated on {stable[name].samples:,} bootstrap samples."
    )
    table = results.tables.get("selection")
    if table is not None and name in set(table["model"]):
        caption = f"{repeated} A term that comes and goes is one that these data cannot settle."
        yield Plot(
            "selection",
            f"How often each term was selected{of}",
            caption,
            partial(figures.selection, model=name),
        )
    yield Plot(
        "instability",
        f"Instability of the predictions{of}",
        f"{repeated} Each line spans 95% of one patient's predictions, for up to 600 patients. The longer it "
        "is, the more that prediction owes to the chance of who was in the study.",
        partial(figures.instability, model=name),
    )
    if table is not None and table["model"].nunique() > 1:
        shares = table.pivot(index="term", columns="model", values="selected")[table["model"].unique()]
        shares = shares.loc[shares.mean(axis=1).nlargest(MOST_TERMS).index]
        labels = names.term_names(results, results.analyses[name].model.design, shares.index)
        yield Table(
            "The share of bootstrap samples in which each model selected each term.",
            ["Term", *shares],
            [[label, *map(percent, row)] for label, row in zip(labels, shares.to_numpy(), strict=True)],
            [only_if(table["term"].nunique() > MOST_TERMS, "tables/selection.csv has the rest.")],
        )


def checks(results: Results) -> Blocks:
    rows = [
        [
            capital(check.name),
            only_if(results.has_several_models, ", ".join(among)),
            _RESULTS[check.ok],
            text,
        ]
        for text, (check, among) in distinct_checks(results.checks).items()
    ]
    if rows:
        yield Table(
            "The amount of data, and the assumptions.", ["Check", "Model", "Result", "Finding"], rows, words=4
        )
    if main := names.main_regression(results):
        of = only_if(results.has_several_models, f", in {main}")
        for check in results.checks[main]:
            if isinstance(check, ConstantEffects) and check.by_term:
                caption = f"{capital(check.name)}, term by term{of}"
                yield chi_squared_table(results, main, caption, check.by_term, folded=True)
