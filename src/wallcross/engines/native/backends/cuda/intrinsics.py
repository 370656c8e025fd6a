"""CUDA's warp operations, special registers and memory accesses, as Numba intrinsics.

Numba compiles every function for the host, which has no NVVM intrinsics. They are therefore declared under
PLACEHOLDER_PREFIX, and `ptx.py` restores their names when it retargets the module.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wallcross.engines.native.compiler.memory import STRUCT_ALIGNMENT, get_numba_type, get_struct_size
from wallcross.engines.native.compiler.simd import LLVM_FLOAT, flatten_value, unflatten_value
from wallcross.robot.model import LEG_COUNT

PLACEHOLDER_PREFIX = "placeholder.nvvm."
WARP_SIZE = 32

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_CHUNK = ir.VectorType(LLVM_FLOAT, STRUCT_ALIGNMENT)
_CHUNK_BYTES = 4 * STRUCT_ALIGNMENT
_ALL_THREADS = _INT32(-1)
_ROBOT_SEGMENT = _INT32((WARP_SIZE - LEG_COUNT) << 8 | WARP_SIZE - 1)  # shfl's encoding of a width of 4


def _call_nvvm(builder: Any, name: str, return_type: Any, *arguments: Any) -> Any:
    binding.add_symbol(PLACEHOLDER_PREFIX + name, 1)  # the host's JIT links it, and never calls it
    signature = ir.FunctionType(return_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, PLACEHOLDER_PREFIX + name)
    function.attributes.add("convergent")
    function.attributes.add("nounwind")
    return builder.call(function, arguments)


def _define_register(name: str, llvm_type: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(_call_nvvm(builder, f"read.ptx.sreg.{name}", llvm_type), _INT64)

    return intrinsic(lambda typing: (types.int64(), emit))


read_thread_index = _define_register("tid.x", _INT32)
read_block_index = _define_register("ctaid.x", _INT32)
read_nanoseconds = _define_register("globaltimer", _INT64)


@intrinsic
def ballot(typing: Any, condition: Any) -> Any:
    """Return a bitmask whose bit i is `condition` in thread i of the warp."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        predicate = context.is_true(builder, condition, values[0])
        return _call_nvvm(builder, "vote.ballot.sync", _INT32, _ALL_THREADS, predicate)

    return types.uint32(condition), emit


@intrinsic
def synchronize_warp(typing: Any) -> Any:
    """Wait for the warp's other threads, and order their earlier memory accesses before later ones."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _call_nvvm(builder, "bar.warp.sync", ir.VoidType(), _ALL_THREADS)
        return context.get_dummy_value()

    return types.none(), emit


@intrinsic
def shuffle(typing: Any, value: Any, leg_index: Any) -> Any:
    """Return the int32, SimdFloat or SimdStruct `value` of the robot's thread `leg_index`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def shuffle_word(word: Any) -> Any:
            arguments = _ALL_THREADS, builder.bitcast(word, _INT32), values[1], _ROBOT_SEGMENT
            return builder.bitcast(_call_nvvm(builder, "shfl.sync.idx.i32", _INT32, *arguments), word.type)

        if value == types.int32:
            return shuffle_word(values[0])
        components = flatten_value(context, builder, value, values[0])
        return unflatten_value(context, builder, value, list(map(shuffle_word, components)))

    return value(value, types.int32), emit


@intrinsic
def view_array(typing: Any, memory: Any, dtype: Any) -> Any:
    """Return a pointer as a one-dimensional array of unknown length. Its indices must not be negative."""
    array_type = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(array_type)(context, builder)
        array.data = builder.bitcast(values[0], array.data.type)
        return array._getvalue()

    return array_type(types.voidptr, dtype), emit


def make_struct_allocator(struct: type) -> Any:
    """Return an intrinsic that allocates a thread-private `struct`.

    A struct that is accessed only at constant offsets stays in registers. Any other is in local memory.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            memory = builder.alloca(ir.ArrayType(LLVM_FLOAT, get_struct_size(struct)))
        memory.align = _CHUNK_BYTES
        return builder.bitcast(memory, LLVM_FLOAT.as_pointer())

    return intrinsic(lambda typing: (get_numba_type(struct)(), emit))


def _define_struct_copy(*, is_load: bool) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        struct, memory, first_chunk, stride = values
        struct, memory = (builder.bitcast(pointer, _CHUNK.as_pointer()) for pointer in (struct, memory))
        for index in range(signature.args[0].vector_count // STRUCT_ALIGNMENT):
            private = builder.gep(struct, [_INT64(index)], inbounds=True)
            shared = builder.gep(memory, [builder.add(first_chunk, builder.mul(stride, _INT64(index)))])
            if is_load:
                chunk = _VolatileLoad(builder.block, shared)
                builder._insert(chunk)
                builder.store(chunk, private, _CHUNK_BYTES)
            else:
                builder.store(builder.load(private, align=_CHUNK_BYTES), shared, _CHUNK_BYTES)
        return context.get_dummy_value()

    return intrinsic(
        lambda typing, struct, memory, first_chunk, stride: (
            types.none(struct, types.voidptr, types.int64, types.int64),
            emit,
        )
    )


class _VolatileLoad(ir.LoadInstr):
    """A load that bypasses the L1 cache, which is left to the constraint rows. llvmlite has no such flag."""

    def descr(self, buffer: list[str]) -> None:
        self.align = _CHUNK_BYTES
        super().descr(buffer)
        buffer[-1] = buffer[-1].replace("load", "load volatile", 1)


# Both take (struct, memory, first_chunk, stride). Chunk k of the struct is the 16 bytes at index
# `first_chunk + k * stride` of `memory`, so that neighbouring threads can access neighbouring addresses.
load_struct = _define_struct_copy(is_load=True)
store_struct = _define_struct_copy(is_load=False)
