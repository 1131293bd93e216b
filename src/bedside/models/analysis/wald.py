"""Intervals and tests for an unpenalized fit. Firth's `Profile` answers the same questions."""

from dataclasses import dataclass

from bedside.core.arrays import Floats
from bedside.models.inference.fit import Fit
from bedside.models.inference.uncertainty import Covariance, Test, joint_test, wald


@dataclass(frozen=True)
class Wald:
    fit: Fit
    covariance: Covariance

    @property
    def interval(self) -> str:
        return self.covariance.interval

    def intervals(self) -> tuple[Floats, Floats, Floats]:
        """The lower and upper ends and p-values, of the intercepts and then the coefficients."""
        errors = self.covariance
        df = errors.df if errors.own_df is None else errors.own_df
        return wald(self.fit.estimates, errors.se, df)

    def test(self, columns: list[int]) -> Test:
        return joint_test(self.fit, self.covariance, columns)
