"""What `benchmarks.commands` times. Every option that a row does not name keeps its default."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from bedside.families import FAMILIES
from bedside.study.examples import NAMES
from benchmarks.commands_tables import FORMULAS, clinical, coded, fine_scale, genes

RELEASED_FAMILIES = ("gaussian", "binomial", "poisson", "negbin", "ordinal", "cox")
SIZES = {"small": (600, 15), "large": (100_000, 50)}


@dataclass(frozen=True)
class Row:
    command: str  # or, from Python only, "patient": one prediction
    table: Callable | None = None  # takes the seed and the scale
    formula: str = ""  # for `validate` and `predict`, that of the model; for `demo`, its name
    fitting: dict = field(default_factory=dict)  # the options of that fit
    options: dict = field(default_factory=dict)  # the command's own, beside those
    python: bool = False  # or else a whole process
    released: bool = True  # whether that side can run it
    first: bool = False  # with no compiled solver on the disk


def of_family(command, family, rows, columns, **more):
    fitting = {"horizon": 1000} if FAMILIES[family].kind.has_time else {}
    fitting |= {"competing": "fine-gray"} if family == "finegray" else {"family": family}
    table, formula = partial(clinical, family, rows, columns), FORMULAS.get(family, "y ~ .")
    return Row(command, table, formula, fitting, released=family in RELEASED_FAMILIES, **more)


def every_family():
    own = {"compare": {"models": "simple,lasso"}, "validate": {"by": "x4"}, "describe": {"by": "x8"}}
    for command in ("fit", "compare", "validate", "predict", "describe"):
        for family in ["binomial"] if command == "describe" else FAMILIES:
            for size, shape in SIZES.items():
                row = of_family(command, family, *shape, options=own.get(command, {}))
                yield f"{command}-{family}-{size}", row
                yield f"python-{command}-{family}-{size}", replace(row, python=True)


ROWS = {
    **{f"demo-{name}": Row("demo", formula=name) for name in NAMES},
    **{f"one-core-{name}": Row("demo", formula=name, options={"jobs": 1}, released=False) for name in NAMES},
    "first-demo": Row("demo", formula="binary", first=True),
    "lasso": of_family("fit", "binomial", *SIZES["small"], options={"penalty": "lasso"}),
    "first-lasso": of_family("fit", "binomial", *SIZES["small"], options={"penalty": "lasso"}, first=True),
    "learners": of_family("compare", "binomial", *SIZES["small"], options={"models": "lasso,boosting"}),
    "codes": Row("fit", partial(coded, 200_000, 3000), "y ~ .", released=False),  # which needs about 14 GB
    "wide": Row("fit", partial(genes, 300, 20_000), "y ~ ."),
    "many-levels": Row("fit", partial(fine_scale, 100_000, 10), FORMULAS["ordinal"]),
    "predict-million": of_family("predict", "binomial", 1_000_000, 15),
    "one-patient": of_family("patient", "binomial", *SIZES["small"], python=True),
    **dict(every_family()),
}
HEADLINE = [
    *("demo-*", "one-core-*", "first-demo", "lasso", "first-lasso"),
    *(
        "fit-binomial-large",
        "fit-cox-large",
        "codes",
        "wide",
        "many-levels",
        "predict-million",
        "one-patient",
    ),
]
