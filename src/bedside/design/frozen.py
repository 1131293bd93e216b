"""The base of every value that goes into model.json."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def updated(self, /, **fields: Any) -> Self:
        """A copy with other values in some fields, which are checked. A default may be infinite."""
        return type(self)(**({name: getattr(self, name) for name in self.model_fields_set} | fields))

    def __eq__(self, other: object) -> bool:
        """By the fields alone. Pydantic would first try the cached properties, which may be arrays."""
        fields = type(self).model_fields
        return type(self) is type(other) and all(getattr(self, k) == getattr(other, k) for k in fields)

    def __copy__(self) -> Self:
        """Without the values of cached properties, since `model_copy` goes on to change the fields."""
        copy = super().__copy__()
        for name in copy.__dict__.keys() - type(self).model_fields.keys():
            del copy.__dict__[name]
        return copy


def require(condition: object, fault: str) -> None:
    """For validators: pydantic gathers a ValueError into its report."""
    if not condition:
        raise ValueError(fault)
