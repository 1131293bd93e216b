"""Whether each of an outcome's values can be a class."""

from collections.abc import Sequence

import pandas as pd

from bedside.core.arrays import Ints
from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.core.phrases import some
from bedside.data.levels import as_category
from bedside.data.names import quote_name
from bedside.data.spellings import says_no_value
from bedside.design.events import LOST, as_written
from bedside.families.outcomes import Outcome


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
