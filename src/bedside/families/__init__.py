"""The likelihoods. Each family is one file, and compiles when it is first used."""

from bedside.core.choices import Family
from bedside.families.base import Likelihood
from bedside.families.binomial import Binomial
from bedside.families.cox import Cox
from bedside.families.gaussian import Gaussian
from bedside.families.negbin import NegativeBinomial
from bedside.families.ordinal import Ordinal
from bedside.families.poisson import Poisson

FAMILIES: dict[Family, type[Likelihood]] = {
    "gaussian": Gaussian,
    "binomial": Binomial,
    "poisson": Poisson,
    "negbin": NegativeBinomial,
    "ordinal": Ordinal,
    "cox": Cox,
}
