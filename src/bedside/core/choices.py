"""The names that users choose among. Free of heavy imports, so the command's help can list them."""

from typing import Literal, TypeAlias

# For editors and help. It is `families.family` that accepts or refuses a name.
FamilyName: TypeAlias = Literal[
    "gaussian", "binomial", "poisson", "negbin", "ordinal", "cox", "finegray", "multinomial", "hurdle", "zinb"
]
Penalty: TypeAlias = Literal["none", "ridge", "lasso", "enet", "adaptive", "mcp", "scad", "mnet", "snet"]
# How a study fits a regression. The first two follow no path.
Method: TypeAlias = Literal["smooth", "firth", Penalty]
# A points score is fitted in a way of its own, which is no choice of penalty.
Fitting: TypeAlias = Literal["points", Method]
Rule: TypeAlias = Literal["loglik", "1se", "aic", "bic", "misclassification"]
Ties: TypeAlias = Literal["efron", "breslow"]
Missing: TypeAlias = Literal["impute", "multiple", "fill", "drop"]
Competing: TypeAlias = Literal["cause-specific", "fine-gray", "censor"]
Odds: TypeAlias = Literal["proportional", "partial"]
Censoring: TypeAlias = Literal["km", "model"]
# The last is what a study.toml of format 1 means. A study records it as one of the others.
WeightKind: TypeAlias = Literal["sampling", "counts", "counts-if-whole"]
Update: TypeAlias = Literal["intercept", "slope", "refit"]  # from the least change to the most
Scheme: TypeAlias = Literal["nested", "bootstrap", "split", "site", "none"]

DEFAULT_SEED = 1
MIN_CELL = 5  # the fewest patients that a shared file may describe
