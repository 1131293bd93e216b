"""Named tuples of arrays, which compiled functions hand to each other by address.

Numba would pass each field of each array on its own: about 200 arguments for the solver's state.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_cast, lower_getattr_generic, models, register_model


class Reference(types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target.instance_class.__name__})")

    @property
    def key(self) -> Any:
        return self.target

    def can_convert_to(self, _: Any, other: Any) -> Any:
        return Conversion.safe if other == self.target else None

    can_convert_from = can_convert_to


def as_passed(given: Any) -> Any:
    """The type that a function receives for an argument of this type."""
    return Reference(given) if isinstance(given, types.NamedTuple) else types.unliteral(given)


def promise_unchanged(context: Any, function: Any, given: tuple[Any, ...]) -> None:
    """Tell LLVM that nothing writes to the tuples, or it would read an array's address anew for each cell."""
    for reference in (each for each in given if isinstance(each, Reference)):
        fields = context.get_value_type(reference.target)
        for argument in function.args[2:]:  # the first two are for the result
            if getattr(argument.type, "pointee", None) == fields:
                argument.attributes.add("noalias")
                argument.attributes.dereferenceable = context.get_abi_sizeof(fields)
                argument.attributes.align = context.get_abi_alignment(fields)


@register_model(Reference)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.target).get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return dict(zip(reference.target.fields, reference.target, strict=True)).get(name)


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, reference: Reference, address: Any, name: str) -> Any:
    return builder.load(cgutils.gep_inbounds(builder, address, 0, reference.target.fields.index(name)))


@lower_cast(types.NamedTuple, Reference)  # type: ignore[untyped-decorator]
def _address(context: Any, builder: Any, given: Any, wanted: Any, value: Any) -> Any:
    return cgutils.alloca_once_value(builder, value)


@lower_cast(Reference, types.NamedTuple)  # type: ignore[untyped-decorator]
def _value(context: Any, builder: Any, given: Any, wanted: Any, address: Any) -> Any:
    return builder.load(address)
