"""Turn what the caller gave into clean arrays, or say what is wrong with it."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.errors import InputError
from bedside.families.ties import tied

_LARGEST = 1e150  # beyond this a square overflows


def numbers(name: str, given: Any) -> Floats:
    if sparse.issparse(given):
        raise InputError(f"{name} must be an ordinary array. Only X can be sparse.")
    try:
        if np.iscomplexobj(given):
            raise TypeError("they are complex")
        return np.asarray(np.ma.filled(given.astype(float), np.nan) if np.ma.isMA(given) else given, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers ({error}).") from error


def matrix(X: Any) -> Any:
    """A NumPy or a SciPy sparse array of floats, with no gaps."""
    if sparse.issparse(X) and X.ndim == 2:
        layout = sparse.csc_array if X.format == "csc" else sparse.csr_array
        X = layout(X)
        X = layout((numbers("X", X.data), X.indices, X.indptr), X.shape)
        if not _is_moderate(X.data):
            cells = X.tocoo()
            k = np.argmin(np.abs(cells.data) < _LARGEST)
            raise _not_finite("X", cells.data[k], (cells.row[k], cells.col[k]))
    else:
        X = numbers("X", X)
        if X.ndim != 2:
            raise InputError(
                f"X must be a table of patients by predictors, with two dimensions, not the shape {X.shape}."
            )
        require_finite("X", X)
    if X.shape[0] == 0:
        raise InputError("X has no rows.")
    return X


def vector(name: str, given: Any, length: int, of: str = "row") -> Floats:
    values = numbers(name, given)
    if values.shape not in ((length,), (length, 1)):
        raise InputError(
            f"{name} must have one value for each {of} of X ({length}), not the shape {values.shape}."
        )
    require_finite(name, values)
    return values.ravel()


def nonnegative(name: str, given: Any, length: int, of: str = "row") -> Floats:
    """Ones, if nothing is given."""
    if given is None:
        return np.ones(length)
    values = vector(name, given, length, of)
    refuse(values < 0, values, f"{name} must be 0 or more", of)
    return values


def offset(given: Any, length: int, parts: int) -> Floats:
    """A value for each row, or for each row and part."""
    if given is None:
        return np.zeros(length)
    values = numbers("offset", given)
    if parts == 1 or values.shape != (length, parts):
        return vector("offset", values, length)
    require_finite("offset", values)
    return values


def factors(given: Any, width: int, parts: int) -> Floats:
    """A penalty factor for each column, or for each part and column, where infinity leaves it out."""
    values = None if given is None else numbers("penalty_factor", given)
    if values is None or parts == 1 or values.shape != (parts, width):
        return nonnegative("penalty_factor", values, width, "column").copy()
    refuse(~(values.min(axis=0) >= 0), values.T, "penalty_factor must be 0 or more", "column")
    return values.copy()


def time_and_event(given: Any, length: int) -> Floats:
    y = numbers("y", given)
    if y.shape not in ((length, 2), (length, 3)):
        raise InputError(
            f"For Cox, y must have {length} rows and two columns, time and event, or three, entry, exit and "
            f"event; not the shape {y.shape}."
        )
    require_finite("y", y)
    return np.column_stack([tied(y[:, :-1].ravel()).reshape(length, -1), y[:, -1]])


def labels(name: str, given: Any, length: int) -> Ints:
    """Codes from 0, for a label in each row."""
    values = np.asarray(given)
    if values.shape != (length,):
        raise InputError(
            f"{name} must have one label for each row of X ({length}), not the shape {values.shape}."
        )
    try:
        refuse(values != values, values, f"{name} must have no gaps")
        return np.unique(values, return_inverse=True)[1]
    except TypeError as error:
        raise InputError(f"{name} must be all numbers or all text, with no gaps.") from error


def lambdas(given: Any) -> Floats:
    values = np.atleast_1d(numbers("lambdas", given)).copy()
    if values.ndim != 1 or not len(values) or not ((values >= 0) & (values < _LARGEST)).all():
        raise InputError("lambdas must be a list of finite numbers, each 0 or more.")
    return values


def whole_number(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def fraction(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be a number between 0 and 1, not {value!r}.")


def refuse(wrong: Bools, values: Any, rule: str, of: str = "row") -> None:
    if wrong.any():
        first = np.argmax(wrong)
        raise InputError(f"{rule}, but {of} {first} (counting from 0) has {values[first]}.")


def require_finite(name: str, values: Floats) -> None:
    if not _is_moderate(values):
        place = tuple(np.argwhere(~(np.abs(values) < _LARGEST))[0])
        raise _not_finite(name, values[place], place)


def _is_moderate(values: Floats) -> bool:
    if values.flags.forc and np.vdot(cells := values.ravel("K"), cells) < _LARGEST**2:
        return True  # in one pass
    return not values.size or bool(values.min() > -_LARGEST and values.max() < _LARGEST)


def _not_finite(name: str, value: float, place: tuple[Any, ...]) -> InputError:
    where = f"{name}[{', '.join(map(str, place))}]"
    if np.isnan(value):
        return InputError(f"{where} is NaN. Fill in the missing values, or leave out their rows.")
    return InputError(
        f"{where} is {value}, which is infinite or too large. Correct it, or leave out its row."
    )
