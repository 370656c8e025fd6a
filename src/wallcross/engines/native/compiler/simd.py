"""A SIMD scalar for Numba: arithmetic on a `SimdFloat` is one float32 instruction for LANE_COUNT robots.

Every operation is correctly rounded and acts on each lane independently, so a robot's results depend neither
on the other lanes, nor on the lane count, nor on the processor. For the same reason the source code, and not
LLVM, decides which products are fused: a product is fused into a sum in the same function and basic block.

Arithmetic and `where` also act elementwise on a `SimdStruct`.
"""

import math
import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast, dataclass_transform, overload

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from wallcross.engines.native.compiler.noinline_compiler import NoinlineCompiler
from wallcross.engines.native.compiler.target import IS_CUDA, LANE_COUNT


def _make_lane_type(element: Any) -> Any:
    return element if IS_CUDA else ir.VectorType(element, LANE_COUNT)


LLVM_FLOAT, _LLVM_MASK = _make_lane_type(ir.FloatType()), _make_lane_type(ir.IntType(1))
_INDEX = ir.IntType(32)

JIT_OPTIONS: Any = {
    "_nrt": False,  # the kernels do not allocate, so they need no reference counting
    "error_model": "numpy",
    "debug": False,  # debug builds pass values through memory, which would hide products from `_add`
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def jit_inline[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` for inlining into its compiled callers."""
    return cast(F, njit(forceinline=True, **JIT_OPTIONS)(function))


def jit_noinline[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` as a separate stage on the CPU. CUDA inlines it, to keep structs in registers."""
    if IS_CUDA:
        return jit_inline(function)
    return cast(F, njit(forceinline=False, pipeline_class=NoinlineCompiler, **JIT_OPTIONS)(function))


class SimdMask:
    """A boolean for each robot. It exists only in compiled code."""

    if TYPE_CHECKING:

        def __and__(self, other: SimdMask) -> SimdMask: ...
        def __or__(self, other: SimdMask) -> SimdMask: ...
        def __invert__(self) -> SimdMask: ...


class SimdFloat:
    """A float32 for each robot. It exists only in compiled code."""

    if TYPE_CHECKING:

        def __add__(self, other: SimdFloat | float) -> Self: ...
        def __sub__(self, other: SimdFloat | float) -> Self: ...
        def __mul__(self, other: SimdFloat | float) -> Self: ...
        def __truediv__(self, other: SimdFloat | float) -> Self: ...
        def __radd__(self, other: float) -> Self: ...
        def __rsub__(self, other: float) -> Self: ...
        def __rmul__(self, other: float) -> Self: ...
        def __rtruediv__(self, other: float) -> Self: ...
        def __neg__(self) -> Self: ...
        def __abs__(self) -> Self: ...
        def __lt__(self, other: SimdFloat | float) -> SimdMask: ...
        def __le__(self, other: SimdFloat | float) -> SimdMask: ...
        def __gt__(self, other: SimdFloat | float) -> SimdMask: ...
        def __ge__(self, other: SimdFloat | float) -> SimdMask: ...


if TYPE_CHECKING:

    @dataclass_transform(frozen_default=True)
    class SimdStruct:
        """A named tuple of SimdFloats, or of other SimdStructs."""

        def __iter__(self) -> Iterator[Any]: ...
        def __add__(self, other: Self | float) -> Self: ...
        def __sub__(self, other: Self) -> Self: ...
        def __mul__(self, other: Self | SimdFloat | float) -> Self: ...
        def __neg__(self) -> Self: ...
        def __abs__(self) -> Self: ...
else:
    SimdStruct = NamedTuple


class SimdFloatType(types.Type):
    pass


class SimdMaskType(types.Type):
    pass


SIMD_FLOAT, SIMD_MASK = SimdFloatType("Lanes"), SimdMaskType("Mask")
register_model(SimdFloatType)(
    lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, LLVM_FLOAT)
)
register_model(SimdMaskType)(
    lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _LLVM_MASK)
)


def flatten_value(context: Any, builder: Any, numba_type: Any, value: Any) -> list[Any]:
    """Return the LLVM values that make up a Numba scalar, a SimdFloat or a nested tuple."""
    if isinstance(numba_type, types.BaseTuple):
        return [
            component
            for index, member in enumerate(numba_type)
            for component in flatten_value(context, builder, member, _get_member(builder, value, index))
        ]
    if numba_type in (SIMD_FLOAT, SIMD_MASK):
        return [value]
    scalar = context.cast(builder, value, numba_type, types.float32)
    if IS_CUDA:
        return [scalar]
    first = builder.insert_element(LLVM_FLOAT(ir.Undefined), scalar, _INDEX(0))
    return [builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANE_COUNT)(None))]


def _get_member(builder: Any, aggregate: Any, index: int) -> Any:
    """Return a tuple's member as its defining instruction if possible, so that a product is recognised."""
    instruction = aggregate
    while isinstance(instruction, ir.InsertValue):
        if list(instruction.indices) == [index]:
            return instruction.value
        instruction = instruction.aggregate
    return builder.extract_value(aggregate, index)


def unflatten_value(context: Any, builder: Any, numba_type: Any, components: list[Any]) -> Any:
    """Invert `flatten_value`, consuming `components`."""
    if isinstance(numba_type, types.BaseTuple):
        return context.make_tuple(
            builder,
            numba_type,
            [unflatten_value(context, builder, member, components) for member in numba_type],
        )
    return components.pop(0)


def _is_simd_type(numba_type: Any) -> bool:
    return numba_type == SIMD_FLOAT or (
        isinstance(numba_type, types.BaseNamedTuple) and all(map(_is_simd_type, numba_type))
    )


def _get_common_type(*operand_types: Any) -> Any:
    """Promote scalars to SimdFloat, and SimdFloat to the only tuple type among the operands."""
    tuples = {numba_type for numba_type in operand_types if isinstance(numba_type, types.BaseTuple)}
    valid = all(
        _is_simd_type(numba_type) or isinstance(numba_type, types.Number) for numba_type in operand_types
    )
    if valid and len(tuples) <= 1 and any(map(_is_simd_type, operand_types)):
        return tuples.pop() if tuples else SIMD_FLOAT
    return None


def _lower_elementwise(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [
            flatten_value(context, builder, *pair) for pair in zip(signature.args, values, strict=True)
        ]
        count = max(map(len, operands))
        columns = zip(*(components * (count // len(components)) for components in operands), strict=True)
        return unflatten_value(
            context, builder, signature.return_type, [emit(builder, *column) for column in columns]
        )

    return lower


def call_llvm(builder: Any, name: str, *operands: Any) -> Any:
    """Emit a call of the LLVM floating-point intrinsic `name`."""
    suffix = "f32" if IS_CUDA else f"v{LANE_COUNT}f32"
    numba_type = ir.FunctionType(LLVM_FLOAT, [LLVM_FLOAT] * len(operands))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, numba_type, f"llvm.{name}.{suffix}"), operands
    )


def _is_product(value: Any) -> bool:
    return getattr(value, "opname", None) == "fmul"


def _add(builder: Any, a: Any, b: Any) -> Any:
    if _is_product(b):
        return call_llvm(builder, "fma", *b.operands, a)
    return call_llvm(builder, "fma", *a.operands, b) if _is_product(a) else builder.fadd(a, b)


def _subtract(builder: Any, a: Any, b: Any) -> Any:
    if _is_product(b):
        return call_llvm(builder, "fma", builder.fneg(b.operands[0]), b.operands[1], a)
    return call_llvm(builder, "fma", *a.operands, builder.fneg(b)) if _is_product(a) else builder.fsub(a, b)


def _define_unary(function: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda a: _get_common_type(a))
    for numba_type in (SimdFloatType, types.BaseNamedTuple):
        lower_builtin(function, numba_type)(_lower_elementwise(emit))


def _define_binary(function: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda a, b: _get_common_type(a, b))
    for numba_type in (SimdFloatType, types.BaseNamedTuple):
        for pair in {
            (numba_type, numba_type),
            (numba_type, SimdFloatType),
            (numba_type, types.Number),
            (types.Number, numba_type),
        }:
            lower_builtin(function, *pair)(_lower_elementwise(emit))


def _define_comparison(function: Any, sign: str) -> None:
    type_callable(function)(
        lambda _: lambda a, b: SIMD_MASK if _get_common_type(a, b) == SIMD_FLOAT else None
    )
    for other in (SimdFloatType, types.Number):
        lower_builtin(function, SimdFloatType, other)(
            _lower_elementwise(lambda builder, a, b: builder.fcmp_ordered(sign, a, b))
        )


def _define_logic(function: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda a, b: SIMD_MASK if a == b == SIMD_MASK else None)
    lower_builtin(function, SimdMaskType, SimdMaskType)(_lower_elementwise(emit))


# Signatures for the type checker. Their lowerings follow.
def sqrt(value: SimdFloat) -> SimdFloat:
    raise NotImplementedError


def minimum(a: SimdFloat | float, b: SimdFloat | float) -> SimdFloat:
    """Return `b` in lanes where either operand is NaN."""
    raise NotImplementedError


def maximum(a: SimdFloat | float, b: SimdFloat | float) -> SimdFloat:
    """Return `b` in lanes where either operand is NaN."""
    raise NotImplementedError


def broadcast(value: float) -> SimdFloat:
    """Return `value` in every lane."""
    raise NotImplementedError


@overload
def where(mask: SimdMask, if_true: SimdFloat | float, if_false: SimdFloat | float) -> SimdFloat: ...  # type: ignore[overload-overlap]
@overload
def where[C: SimdStruct](mask: SimdMask, if_true: C | float, if_false: C | float) -> C: ...
def where(mask: SimdMask, if_true: Any, if_false: Any) -> Any:
    raise NotImplementedError


def to_bitmask(mask: SimdMask) -> int:
    """Return an integer whose bit i is lane i of `mask`."""
    raise NotImplementedError


def from_bitmask(bitmask: int) -> SimdMask:
    """Invert `to_bitmask`."""
    raise NotImplementedError


def extract_lane(value: SimdFloat, lane: int) -> float:
    raise NotImplementedError


for _functions, _emit in (
    ((operator.add, operator.iadd), _add),
    ((operator.sub, operator.isub), _subtract),
    ((operator.mul, operator.imul), ir.IRBuilder.fmul),
    ((operator.truediv,), ir.IRBuilder.fdiv),
    ((min, minimum), lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b)),
    ((max, maximum), lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)),
):
    for _function in _functions:
        _define_binary(_function, _emit)
for _root in (sqrt, math.sqrt):
    _define_unary(_root, lambda builder, a: call_llvm(builder, "sqrt", a))
_define_unary(abs, lambda builder, a: call_llvm(builder, "fabs", a))
_define_unary(operator.neg, ir.IRBuilder.fneg)
for _function, _sign in ((operator.lt, "<"), (operator.le, "<="), (operator.gt, ">"), (operator.ge, ">=")):
    _define_comparison(_function, _sign)
_define_logic(operator.and_, ir.IRBuilder.and_)
_define_logic(operator.or_, ir.IRBuilder.or_)

type_callable(operator.invert)(lambda _: lambda mask: SIMD_MASK if mask == SIMD_MASK else None)
lower_builtin(operator.invert, SimdMaskType)(_lower_elementwise(lambda builder, mask: builder.not_(mask)))
type_callable(broadcast)(lambda _: lambda value: SIMD_FLOAT)
lower_builtin(broadcast, types.Number)(_lower_elementwise(lambda builder, value: value))
type_callable(where)(
    lambda _: lambda mask, if_true, if_false: _get_common_type(SIMD_FLOAT, if_true, if_false)
)
lower_builtin(where, SimdMaskType, types.Any, types.Any)(_lower_elementwise(ir.IRBuilder.select))
type_callable(to_bitmask)(lambda _: lambda mask: types.int64)
lower_builtin(to_bitmask, SimdMaskType)(
    _lower_elementwise(
        lambda builder, mask: builder.zext(builder.bitcast(mask, ir.IntType(LANE_COUNT)), ir.IntType(64))
    )
)
type_callable(from_bitmask)(lambda _: lambda bitmask: SIMD_MASK)
lower_builtin(from_bitmask, types.int64)(
    lambda context, builder, _, values: builder.bitcast(
        builder.trunc(values[0], ir.IntType(LANE_COUNT)), _LLVM_MASK
    )
)
type_callable(extract_lane)(lambda _: lambda value, lane: types.float32)
lower_builtin(extract_lane, SimdFloatType, types.Integer)(
    lambda context, builder, _, values: values[0] if IS_CUDA else builder.extract_element(*values)
)
