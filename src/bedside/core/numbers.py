"""Numbers as they are printed. A missing one is the empty string."""

import math


def signed(text: str) -> str:
    return (
        text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e").replace("-", "−").replace("inf", "∞")
    )


def number(value: float, digits: int = 3) -> str:
    """To so many significant digits, but with every digit before the decimal point. A year gets no comma."""
    if math.isnan(value):
        return ""
    if 10 ** (digits - 1) <= abs(value) < 1e7:
        return signed(f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}")
    return signed(f"{value:z.{digits}g}")


def fixed(value: float, decimals: int = 2) -> str:
    """To so many decimals, unless they would hide a small number or swell a large one."""
    if math.isnan(value) or abs(value) >= 1000 or 0 < abs(value) < 10**-decimals:
        return number(value, 2)
    return signed(f"{value:z.{decimals}f}")


def percent(share: float, decimals: int = 0) -> str:
    if 0 < share < 0.1 or 0.99 < share < 1:
        return f"{fixed(100 * share, 1)}%"
    return "" if math.isnan(share) else signed(f"{share:z.{decimals}%}")


def p_value(p: float) -> str:
    return "" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.{3 if p < 0.1 else 2}f}"


def p_equals(p: float) -> str:
    """For a sentence: `p = 0.03`, or `p < 0.001`."""
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p)}"


def with_range(
    estimate: float, lower: float, upper: float, decimals: int = 2, name: str = "", ratio: bool = False
) -> str:
    """`0.81 (0.78 to 0.84)`, with more decimals where the ends would look alike. No ratio is rounded to 0."""
    if math.isnan(estimate) or math.isnan(upper - lower):
        return fixed(estimate, decimals + 2 * (ratio and abs(estimate - 1) < 10**-decimals))
    if 0 < upper - lower < 2 * 10**-decimals:
        decimals = min(-math.floor(math.log10((upper - lower) / 2)), decimals + 2)
    alike = not ratio and 10**-decimals <= max(abs(lower), abs(upper)) < 1000
    value, low, high = (
        signed(f"{x:z.{decimals}f}") if alike else fixed(x, decimals) for x in (estimate, lower, upper)
    )
    return f"{value} ({name}{' ' if name else ''}{low} to {high})"
