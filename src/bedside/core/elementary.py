"""exp and log in plain arithmetic, good to a few units in the last place.

A loop that calls the C library's versions cannot use vector instructions, and is several times slower.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from bedside.core.compiling import ordered

LARGEST_EXPONENT = 700.0

_LN2_HIGH, _LN2_LOW = 0.693145751953125, 1.4286068203094173e-06  # the first is exact when multiplied
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(14))
_ATANH_SERIES = tuple(2 / (2 * k + 1) for k in range(10))
_ROOT_TWO = math.sqrt(2)
_WHOLE = 2.0**52  # adding this leaves a small whole number in the lowest bits
_WHOLE_BITS = int(np.float64(_WHOLE).view(np.int64))
_ONE_BITS = int(np.float64(1).view(np.int64))
_ROOT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))


def _reinterpret(source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(target))

    return intrinsic(lambda context, value: (target(source), generate))


as_bits = _reinterpret(types.float64, types.int64)
as_float = _reinterpret(types.int64, types.float64)


@ordered
def exp(x: float) -> float:
    """eˣ, with x held within ±LARGEST_EXPONENT."""
    x = LARGEST_EXPONENT if x > LARGEST_EXPONENT else x
    x = -LARGEST_EXPONENT if x < -LARGEST_EXPONENT else x
    k = np.rint(x * (1 / math.log(2)))
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    c, r2 = _EXP_SERIES, r * r
    even = c[2] + r2 * (c[4] + r2 * (c[6] + r2 * (c[8] + r2 * (c[10] + r2 * c[12]))))
    odd = c[3] + r2 * (c[5] + r2 * (c[7] + r2 * (c[9] + r2 * (c[11] + r2 * c[13]))))
    power: float = as_float(as_bits(k + (_WHOLE + 1023)) << 52)
    series: float = 1 + (r + r2 * (even + r * odd))
    return series * power


@ordered
def log(x: float) -> float:
    """The logarithm of a positive, finite x, as that of 2ᵏ·m with m near 1."""
    biased = (as_bits(x) + (_ONE_BITS - _ROOT_HALF_BITS)) >> 52
    m: float = as_float(as_bits(x) - (biased << 52) + _ONE_BITS)
    k: float = as_float(biased | _WHOLE_BITS) - (_WHOLE + 1023)
    return k * math.log(2) + _twice_atanh((m - 1) / (m + 1))


@ordered
def log1p(x: float) -> float:
    """log(1 + x) for x ≥ 0."""
    rounded = 1 + x
    lost = x - (rounded - 1)
    return log(rounded) + (lost * (1 - x) if x < 1 else 0.0)


@ordered
def log1p_of_fraction(x: float) -> float:
    """The same, and quicker, for x from 0 to 1."""
    halvings = 1.0 if x > _ROOT_TWO - 1 else 0.0
    return halvings * math.log(2) + _twice_atanh((x - halvings) / (x + 2 + halvings))


@ordered
def _twice_atanh(s: float) -> float:
    c, s2 = _ATANH_SERIES, s * s
    s4 = s2 * s2
    even = c[0] + s4 * (c[2] + s4 * (c[4] + s4 * (c[6] + s4 * c[8])))
    odd = c[1] + s4 * (c[3] + s4 * (c[5] + s4 * (c[7] + s4 * c[9])))
    return s * (even + s2 * odd)
