"""Named memory for compiled code: `scratch.rows[3].target_velocity` compiles to one load at a fixed offset.

A `Struct` is a mutable record, and a `FixedArray` a fixed-length array of values or structs. Both are
pointers into one array of vectors, in which a SimdFloat takes one vector and a SimdStruct one per element.
An int is shared by all lanes, and has 32 bits.
"""

import operator
from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)
from numpy.typing import NDArray

from wallcross.engines.native.compiler.simd import (
    LLVM_FLOAT,
    SIMD_FLOAT,
    SimdFloat,
    call_llvm,
    flatten_value,
    jit_inline,
    unflatten_value,
)
from wallcross.engines.native.compiler.target import IS_CUDA, LANE_COUNT

_VECTOR_BYTES = 4 * LANE_COUNT
_INT = ir.IntType(32)
STRUCT_ALIGNMENT = 4 if IS_CUDA else 1  # in vectors. A CUDA thread loads four floats in one instruction
WORD_BITS = 32


class Struct:
    """Subclass it and annotate the fields. An array field is `Annotated[FixedArray[item], length]`."""


class FixedArray[T]:
    def __getitem__(self, index: int) -> T:
        raise NotImplementedError

    def __setitem__(self, index: int, value: T | float) -> None:
        raise NotImplementedError


class _PointerType(types.Type):
    vector_count: int


class _StructType(_PointerType):
    def __init__(self, struct: type[Struct]) -> None:
        super().__init__(f"{struct.__module__}.{struct.__name__}")
        self.fields: dict[str, tuple[Any, int]] = {}
        self.vector_count = 0
        for name, annotation in get_type_hints(struct, include_extras=True).items():
            numba_type = get_numba_type(annotation)
            self.fields[name] = numba_type, self.vector_count
            self.vector_count += _count_vectors(numba_type)
        self.vector_count += -self.vector_count % STRUCT_ALIGNMENT


class _FixedArrayType(_PointerType):
    def __init__(self, item: Any, length: int) -> None:
        super().__init__(f"FixedArray({item}, {length})")
        self.item = item
        self.vector_count = -(-length // LANE_COUNT) if item == types.int64 else length * _count_vectors(item)


@cache
def get_numba_type(annotation: Any) -> Any:
    if annotation in (SimdFloat, int):
        return SIMD_FLOAT if annotation is SimdFloat else types.int64
    if get_origin(annotation) is Annotated:
        array, length = get_args(annotation)
        return _FixedArrayType(get_numba_type(get_args(array)[0]), length)
    if issubclass(annotation, Struct):
        return _StructType(annotation)
    return types.BaseTuple.from_types(
        [get_numba_type(numba_type) for numba_type in get_type_hints(annotation).values()], annotation
    )


def _count_vectors(numba_type: Any) -> int:
    if isinstance(numba_type, types.BaseTuple):
        return sum(map(_count_vectors, numba_type))
    return numba_type.vector_count if isinstance(numba_type, _PointerType) else 1


def get_struct_size(struct: type) -> int:
    """Return the number of floats per lane in a Struct or SimdStruct."""
    return _count_vectors(get_numba_type(struct))


def get_field_offset(struct: type, field: str) -> int:
    return int(get_numba_type(struct).fields[field][1])


def allocate_struct(struct: type[Struct]) -> NDArray[np.float32]:
    """Return zeroed memory for `make_struct_view(struct)`, aligned for vector loads."""
    floats = get_struct_size(struct) * LANE_COUNT
    padded = np.zeros(floats + LANE_COUNT, np.float32)
    return padded[-padded.ctypes.data % _VECTOR_BYTES // padded.itemsize :][:floats]


def make_struct_view(struct: type) -> Any:
    """Return a compiled function that casts the result of `allocate_struct(struct)` to `struct`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        return builder.bitcast(data, LLVM_FLOAT.as_pointer())

    return intrinsic(lambda typing, memory: (get_numba_type(struct)(memory), emit))


def _offset_pointer(builder: Any, pointer: Any, vector_count: int) -> Any:
    return builder.gep(pointer, [ir.IntType(64)(vector_count)], inbounds=True)


def _load(context: Any, builder: Any, numba_type: Any, pointer: Any) -> Any:
    if isinstance(numba_type, _PointerType):
        return pointer
    if numba_type == types.int64:
        return builder.sext(builder.load(builder.bitcast(pointer, _INT.as_pointer())), ir.IntType(64))
    components = [
        builder.load(_offset_pointer(builder, pointer, k), align=_VECTOR_BYTES)
        for k in range(_count_vectors(numba_type))
    ]
    return unflatten_value(context, builder, numba_type, components)


def _store(context: Any, builder: Any, numba_type: Any, value: Any, pointer: Any) -> None:
    if isinstance(numba_type, types.Integer):
        builder.store(
            context.cast(builder, value, numba_type, types.int32), builder.bitcast(pointer, _INT.as_pointer())
        )
        return
    for k, component in enumerate(flatten_value(context, builder, numba_type, value)):
        # Without the fence, LLVM turns a `where` into a masked store, which is very slow on some CPUs.
        builder.store(
            component if IS_CUDA else call_llvm(builder, "arithmetic.fence", component),
            _offset_pointer(builder, pointer, k),
            align=_VECTOR_BYTES,
        )
    if isinstance(numba_type, types.BaseTuple) and not IS_CUDA:
        # A compiler barrier. Without it, LLVM delays the stores and spills their values.
        builder.fence("seq_cst", "singlethread")


for _numba_type in (_StructType, _FixedArrayType):
    register_model(_numba_type)(
        lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, LLVM_FLOAT.as_pointer())
    )


@infer_getattr
class _StructFields(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, struct: _StructType, name: str) -> Any:
        return struct.fields[name][0] if name in struct.fields else None


@lower_getattr_generic(_StructType)
def _get_field(context: Any, builder: Any, struct: _StructType, pointer: Any, name: str) -> Any:
    numba_type, offset = struct.fields[name]
    return _load(context, builder, numba_type, _offset_pointer(builder, pointer, offset))


@lower_setattr_generic(_StructType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    numba_type, offset = signature.args[0].fields[name]
    _store(context, builder, numba_type, values[1], _offset_pointer(builder, values[0], offset))


def _get_item_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    index = context.cast(builder, values[1], signature.args[1], types.int64)
    if signature.args[0].item == types.int64:
        return builder.gep(builder.bitcast(values[0], _INT.as_pointer()), [index], inbounds=True)
    return builder.gep(
        values[0], [builder.mul(index, index.type(_count_vectors(signature.args[0].item)))], inbounds=True
    )


type_callable(operator.getitem)(
    lambda _: lambda array, index: array.item if isinstance(array, _FixedArrayType) else None
)
type_callable(operator.setitem)(
    lambda _: (
        lambda array, index, value: (
            types.none
            if isinstance(array, _FixedArrayType) and types.unliteral(value) == array.item
            else None
        )
    )
)


@lower_builtin(operator.getitem, _FixedArrayType, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _load(
        context, builder, signature.return_type, _get_item_pointer(context, builder, signature, values)
    )


@lower_builtin(operator.setitem, _FixedArrayType, types.Integer, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    _store(
        context, builder, signature.args[2], values[2], _get_item_pointer(context, builder, signature, values)
    )
    return context.get_dummy_value()


@intrinsic
def _get_float_pointer(typing: Any, struct: Any) -> Any:
    """Return a pointer to the floats of a Struct or FixedArray, and their count per lane."""
    result = types.Tuple((types.CPointer(types.float32), types.int64))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats = builder.bitcast(values[0], ir.FloatType().as_pointer())
        return context.make_tuple(builder, result, [floats, ir.IntType(64)(struct.vector_count)])

    return result(struct), emit


@jit_inline
def read_lane(struct: Any, lane: int, values: NDArray[np.float32]) -> None:
    floats, count = _get_float_pointer(struct)
    for k in range(count):
        values[k] = floats[k * LANE_COUNT + lane]


@jit_inline
def write_lane(struct: Any, lane: int, values: NDArray[np.float32]) -> None:
    floats, count = _get_float_pointer(struct)
    for k in range(count):
        floats[k * LANE_COUNT + lane] = values[k]


@jit_inline
def fill_lane(struct: Any, lane: int, value: float) -> None:
    floats, count = _get_float_pointer(struct)
    for k in range(count):
        floats[k * LANE_COUNT + lane] = value


@jit_inline
def copy_lane(source: Any, source_lane: int, struct: Any, lane: int) -> None:
    source_floats, _ = _get_float_pointer(source)
    floats, count = _get_float_pointer(struct)
    for k in range(count):
        floats[k * LANE_COUNT + lane] = source_floats[k * LANE_COUNT + source_lane]


@intrinsic
def count_trailing_zeros(typing: Any, bitmask: Any) -> Any:
    """Return the index of the lowest set bit of a non-zero 32-bit `bitmask`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.cttz(builder.trunc(values[0], _INT), ir.IntType(1)(1)), ir.IntType(64))

    return types.int64(types.int64), emit


@jit_inline
def set_lane(array: FixedArray[SimdFloat], index: int, lane: int, value: float) -> None:
    _get_float_pointer(array)[0][index * LANE_COUNT + lane] = value


@jit_inline
def get_lane(array: FixedArray[SimdFloat], index: int, lane: int) -> float:
    value: float = _get_float_pointer(array)[0][index * LANE_COUNT + lane]
    return value
