"""From a formula and a table to a frozen design that can be replayed on any rows."""

from bedside.design.building import build_cohort
from bedside.design.cohort import Cohort
from bedside.design.columns import Category, Columns
from bedside.design.design import Column, Design, Encoded
from bedside.design.formula import Formula, OutcomeExpression, parse_formula, parse_outcome
from bedside.design.inputs import CategoryInput, NumberInput
from bedside.design.learning import learn_design
from bedside.design.parts import Part
from bedside.design.response import Observed, Response, read_outcome, require_variation
from bedside.design.terms import Term, Variable, term_label

__all__ = [
    "Category",
    "CategoryInput",
    "Cohort",
    "Column",
    "Columns",
    "Design",
    "Encoded",
    "Formula",
    "NumberInput",
    "Observed",
    "OutcomeExpression",
    "Part",
    "Response",
    "Term",
    "Variable",
    "build_cohort",
    "learn_design",
    "parse_formula",
    "parse_outcome",
    "read_outcome",
    "require_variation",
    "term_label",
]
