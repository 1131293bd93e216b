"""How the models were tuned."""

from functools import partial

from bedside.core.numbers import fixed, number
from bedside.core.phrases import capital, count_of, only_if, some
from bedside.models.analysis.by_cut import departing_terms
from bedside.models.smooth.blocks import Block, Role
from bedside.models.smooth.recipe import FittedSmooth
from bedside.report import figures, names
from bedside.report.blocks import Blocks, Plot, Table
from bedside.report.effects.parts import part_title, parts_of
from bedside.report.results import Results
from bedside.report.sections.comparison import FIT, fit_cells
from bedside.report.wording import tuning_rule

MOST_TERMS = 60


def tuning(results: Results) -> Blocks:
    several = results.has_several_models
    tuned = {
        name: each
        for name, each in results.analyses.items()
        if each.fitted.tuned and len(each.fitted.tuned.path.lambdas) > 1
    }
    if tuned:
        fits = {name: each.goodness_of_fit for name, each in tuned.items()}
        yield Table(
            f"The tuning, chosen by {tuning_rule(results)}.",
            ["Model", "λ", "α", "γ", *FIT.values()],
            [
                [
                    names.model_title(results, name),
                    *(number(fit[key]) for key in ("lambda", "alpha", "gamma")),
                    *fit_cells(fit).values(),
                ]
                for name, fit in fits.items()
            ],
            [
                "λ is the penalty's strength, 1 − α the share of it that is ridge, and γ how far a concave "
                "penalty reaches."
            ],
        )
    for k, (name, analysis) in enumerate(tuned.items(), start=1):
        suffix, of = only_if(several, f"-{k}"), only_if(several, f": {names.model_title(results, name)}")
        caption = "Each line is one coefficient. Those largest at the chosen λ are named."
        if not analysis.convex.all():
            caption += " In the shaded stretch the problem is not convex, so other solutions may fit as well."
        yield Plot(f"path{suffix}", f"Coefficient paths{of}", caption, partial(figures.path, model=name))
        for measure in results.family_of(name).tuning_measures:
            score, better = ("log-likelihood", "Higher") if measure == "loglik" else (measure, "Lower")
            caption = (
                f"{better} is better. Any band is one standard error. These folds tuned the model, and do "
                "not validate it."
            )
            draw = partial(figures.cross_validation, model=name, measure=measure)
            yield Plot(f"tuning-{measure}{suffix}", f"Cross-validated {score}{of}", caption, draw)
    for name in results.analyses:
        shared = results.outcome.kind.has_classes  # a term takes one form for them all
        for part, analysis in list(parts_of(results, name).items())[: 1 if shared else None]:
            if isinstance(fitted := analysis.fitted, FittedSmooth) and fitted.mode:
                title = "every class" if shared else part_title(results, name, part)
                whose = [only_if(several, names.model_title(results, name)), title]
                yield _freedom(results, fitted, ", for ".join(filter(None, whose)))
    if results.tuning:
        rows = [[name, capital(how)] for name, how in results.tuning.items()]
        yield Table(
            "How the other models were tuned, on all the rows used.", ["Model", "Tuning"], rows, words=2
        )


def _freedom(results: Results, fitted: FittedSmooth, whose: str) -> Table:
    """What the smooth model made of each term."""
    forms: dict[str, str] = {}
    spent: dict[str, float] = {}
    for block, stays, own in (blocks := fitted.forms):
        if stays:
            form = forms.get(block.term, "") if block.role is Role.DEPARTURE else _form(block)
            forms[block.term], spent[block.term] = form, spent.get(block.term, 0) + own
    for term in departing_terms(fitted.model):
        forms[term] += ", differing between cuts"
    terms = sorted(spent, key=lambda term: -spent[term])[:MOST_TERMS]
    labels = dict(zip(terms, names.term_names(results, fitted.model.design, terms), strict=True))
    dropped = [block.term for block, *_ in blocks if block.role is Role.MAIN and block.term not in spent]
    pairs = [stays for block, stays, _ in blocks if block.role is Role.PAIR]
    return Table(
        f"The form that each term took{only_if(whose, f' ({whose})')}.",
        ["Term", "Form", "Degrees of freedom"],
        [[labels[term], forms[term], fixed(spent[term], 1)] for term in forms if term in labels]
        or [["No term was kept", "", ""]],
        [
            "How far each term is shrunk and smoothed was learned from the marginal likelihood, with no "
            "cross-validation. Degrees of freedom are effective ones: an unshrunken straight line has 1.",
            only_if(
                dropped, f"Dropped: {some(names.term_names(results, fitted.model.design, dropped), 20)}."
            ),
            only_if(pairs, f"Of {count_of(len(pairs), 'pair')} of predictors tried, {sum(pairs):,} stayed."),
            only_if(len(spent) > MOST_TERMS, f"These are {MOST_TERMS} of {len(spent):,} terms."),
        ],
        words=2,
    )


def _form(block: Block) -> str:
    forms = {Role.KEPT: "Not shrunk", Role.CURVE: "Curve", Role.PAIR: "Interaction", Role.SITE: "Intercepts"}
    if block.role is not Role.MAIN:
        return forms[block.role]
    parts = block.columns[-1].parts
    if len(parts) > 1 or parts[0].piece:
        return "As specified"
    if parts[0].level is not None or parts[0].missing:
        return "Flag" if parts[0].missing else "Levels"
    return "Line in the logarithm" if parts[0].steps[-1:] == (("log", None),) else "Straight line"
