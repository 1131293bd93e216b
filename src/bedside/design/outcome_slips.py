"""One outcome that is typed in two ways, which would count as two."""

import numpy as np
import pandas as pd

from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.core.phrases import count_of
from bedside.data.levels import as_category, is_category, level_key
from bedside.data.origin import row_name
from bedside.data.slips import meant_by
from bedside.data.spellings import says_no_value
from bedside.design.inputs import UNKNOWN
from bedside.families.outcomes import Outcome

RARER = 4  # how many times as common as its slip a level is, at least
_SYNONYMS = {
    **dict.fromkeys(("died", "death", "deceased", "expired"), "dead"),
    **dict.fromkeys(("y", "true"), "yes"),
    **dict.fromkeys(("pos", "+ve"), "positive"),
    **dict.fromkeys(("neg", "-ve"), "negative"),
    "living": "alive",
}
_GAP = -1


def refuse_slips(column: pd.Series, outcome: Outcome) -> None:
    """Beside "Dead", "Daed" or "Died" would pass for no event, or for a competing one."""
    if not is_category(column) or not (outcome.kind.has_event or outcome.kind.has_classes):
        return
    codes, levels = as_category(column)
    read_as = pd.Series(outcome.values if outcome.status is None else outcome.status)
    by_level = read_as.mask(np.isnan(outcome.values)).groupby(codes)
    roles, sizes = by_level.first().fillna(_GAP).to_dict(), by_level.size().to_dict()
    for k, level in enumerate(levels):
        unlike = {other: sizes[j] / sizes[k] for j, other in enumerate(levels) if roles[j] != roles[k]}
        if roles[k] != _GAP and (meant := _meant(level, unlike)):
            raise InputError(
                f"Column '{column.name}' has '{level}' in {count_of(sizes[k], 'row')} "
                f"({row_name(column, int(np.argmax(codes == k)))} is the first), which would count as "
                f"another outcome than '{meant}'. If they mean the same, spell them alike. If not, give "
                f"{option('as_is', str(column.name))}."
            )


def _meant(level: str, times_as_common: dict[str, float]) -> str | None:
    for other, ratio in times_as_common.items():
        if ratio >= 1 and _sense(other) == _sense(level):
            return other
    common = [other for other, ratio in times_as_common.items() if ratio >= RARER]
    return meant_by(level, common if says_no_value(level) else [*common, UNKNOWN])


def _sense(level: str) -> list[str]:
    return [_SYNONYMS.get(word, word) for word in level_key(level).split()]
