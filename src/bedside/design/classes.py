"""Whether an outcome's words are classes with no order, and whether each can be one."""

import re
from collections.abc import Sequence

import pandas as pd

from bedside.core.arrays import Ints
from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.core.phrases import some
from bedside.data.levels import as_category, is_category
from bedside.data.names import quote_name
from bedside.data.spellings import says_no_value
from bedside.design.events import LOST, as_written
from bedside.design.limits import MAX_CLASSES
from bedside.families.outcomes import Outcome

_OF_A_SCALE = re.compile(
    r"\d|[<>≤≥+]|\b(i{1,3}|iv|vi{0,3})[a-c]?\b|^[a-h]$|\b(no(ne|t)?|yes|absent|minimal|slight|mild|moderate|marked"
    r"|severe|critical|extreme|minor|major|low|medium|intermediate|high|normal|borderline|elevated|small|large"
    r"|short|long|early|late|advanced|poor|fair|good|bad|excellent|well|some|much|very|never|rare|sometimes|often"
    r"|always|better|best|worse|worst|improved|unchanged|same|stable|complete|partial|progress(ive|ion)|cr|pr|sd|pd"
    r"|(dis)?agree|(dis)?satisfied|(in)?dependent|underweight|overweight|obese|grade|stage|first|second|third"
    r"|positive|negative|possible|probable|definite|one|two|three)(ly)?\b",
    re.IGNORECASE,
)
_OF_A_STATUS = re.compile(r"^(cens(ored)?|alive|living|[yn]|yes|true|false)$", re.IGNORECASE)


def are_plainly_classes(column: pd.Series) -> bool:
    """Words with no sign of an order, nor of one event whose other values are follow-up or slips."""
    if not is_category(column) or column.cat.ordered:
        return False
    levels = as_category(column).levels
    is_scale = 2 * sum(bool(_OF_A_SCALE.search(level)) for level in levels) > len(levels)
    return len(levels) <= MAX_CLASSES and not is_scale and not any(map(_OF_A_STATUS.match, levels))


def refuse_doubtful_gaps(column: pd.Series, unknown: Sequence[str]) -> None:
    """Undetermined is a kind of stroke, and a fever of unknown origin a diagnosis."""
    for level in unknown:
        if "determin" in level.casefold() or not (says_no_value(level) or LOST.fullmatch(level)):
            classes = [each for each in as_category(column).levels if each == level or each not in unknown]
            listed = ", ".join([quote_name(column.name), *map(as_written, classes)])
            raise InputError(
                f"In column '{column.name}', '{level}' could be a class or a missing outcome. To predict it, "
                f"list the classes: factor({listed}). "
                f"To leave its rows out, give {option('na', f'{column.name}={level}')}."
            )


def refuse_rare_classes(column: pd.Series, outcome: Outcome, patients: Ints, least: int) -> None:
    """Such a class is often a misspelling. It cannot be learned, and every shared file would name it."""
    sizes = pd.Series(patients).groupby(outcome.values).nunique()
    if rare := [f"'{outcome.levels[int(k)]}'" for k in sizes.index[sizes < least]]:
        raise InputError(
            f"Column '{column.name}' has fewer than {least} patients in the class {some(rare)}: too few to "
            "learn from, or to name in a shared file. Correct any misspelling, join rare classes into one, "
            f"or leave their rows out with {option('na', f'{column.name}={rare[0][1:-1]}')}."
        )
