"""A family that bedside does not have. This file is all that it needs."""

import math

from scipy.stats import norm

from bedside.families import Family
from bedside.families.binomial import BinomialLikelihood
from bedside.families.kinds import Kind
from bedside.families.links import Link
from bedside.families.rowwise import rowwise


def row(y, eta):
    sign = 2 * y - 1
    z = max(sign * eta, -37.0)  # further out, the chance underflows
    chance = math.erfc(-z / math.sqrt(2)) / 2
    mills = math.exp(-z * z / 2) / math.sqrt(2 * math.pi) / chance
    return math.log(chance), sign * mills, mills * (mills + z)


class Probit(Family):
    name, kind, likelihood = "probit", Kind.BINARY, rowwise(row, like=BinomialLikelihood)
    link = Link("probit", norm.ppf, norm.cdf, norm.pdf, "Φ(η)")
    title, measure, exponentiated = "probit regression", "probit difference", False
    reading = "A probit difference above 0 means a higher risk."
