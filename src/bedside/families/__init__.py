"""All that is particular to a kind of outcome. Each family is one file, and compiles when first used."""

from bedside.core.errors import require_choice
from bedside.families.base import Family
from bedside.families.binomial import Binomial
from bedside.families.cox import Cox
from bedside.families.fine_gray import FineGray
from bedside.families.gaussian import Gaussian
from bedside.families.hurdle import Hurdle
from bedside.families.kinds import Kind
from bedside.families.multinomial import Multinomial
from bedside.families.negbin import NegativeBinomial
from bedside.families.ordinal import Ordinal
from bedside.families.poisson import Poisson
from bedside.families.zinb import ZeroInflated

__all__ = ["FAMILIES", "Family", "family", "usual_family"]

FAMILIES: dict[str, Family] = {
    each.name: each()
    for each in (
        Gaussian,
        Binomial,
        Poisson,
        NegativeBinomial,
        Ordinal,
        Cox,
        FineGray,
        Multinomial,
        Hurdle,
        ZeroInflated,
    )
}


def family(name: str | Family) -> Family:
    if isinstance(name, Family):
        return name
    require_choice("family", name, FAMILIES)
    return FAMILIES[name]


def usual_family(kind: Kind, dispersed: bool = False) -> Family:
    """The first for this kind of outcome. If `dispersed`, one that estimates a spread is preferred."""
    suited = [each for each in FAMILIES.values() if each.kind == kind]
    return next((each for each in suited if dispersed and each.dispersion), suited[0])
