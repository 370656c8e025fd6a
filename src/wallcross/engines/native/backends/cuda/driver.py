"""The calls of the CUDA driver API that the back end needs, through the optional `cuda-bindings`."""

from collections.abc import Sequence
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wallcross.engines.interface import DeviceError
lazy from wallcross.engines.native.backends.cuda.build import PTX_FILE_NAME, build_kernel
lazy from wallcross.engines.native.backends.cuda.layout import BLOCK_SIZE, KERNEL_NAME

_MIN_COMPUTE_CAPABILITY = 7


def validate_launcher() -> ModuleType:
    """Return the driver module of `cuda-bindings`.

    Raises:
        DeviceError: It is not installed.
    """
    try:
        from cuda.bindings import driver
    except ImportError:
        raise DeviceError(
            "device is cuda, but the package cuda-bindings is not installed. "
            "Install it with `pip install cuda-bindings`, or install wallcross with the extra [cuda]."
        ) from None
    module: ModuleType = driver
    return module


def count_gpus() -> int:
    """Return the number of visible GPUs, which is at least 1.

    Raises:
        DeviceError: `cuda-bindings`, the NVIDIA driver or a GPU is missing.
    """
    driver = validate_launcher()
    try:
        (status,) = driver.cuInit(0)
    except RuntimeError as error:
        raise DeviceError("device is cuda, but this machine has no NVIDIA driver (libcuda.so.1).") from error
    if status or not (gpu_count := _call_driver("cuDeviceGetCount")):
        raise DeviceError(
            f"device is cuda, but the NVIDIA driver finds no usable GPU ({status.name}). "
            "Check `nvidia-smi` and CUDA_VISIBLE_DEVICES."
        )
    return int(gpu_count)


def _call_driver(name: str, *arguments: Any) -> Any:
    status, *results = getattr(validate_launcher(), name)(*arguments)
    if status:
        raise DeviceError(f"The GPU failed: {name} returned {status.name}.")
    return results[0] if results else None


@cache
def open_gpu(index: int) -> Gpu:
    """Return GPU `index` with the kernel loaded. Its context lasts until the process ends."""
    return Gpu(index, (build_kernel() / PTX_FILE_NAME).read_bytes())


class Gpu:
    """One GPU and the kernel. Every method raises DeviceError if the driver reports an error.

    Attributes:
        name: The product name.
        thread_count: The threads of a launch, which all fit on the GPU at once.
    """

    def __init__(self, index: int, ptx: bytes) -> None:
        self._driver = driver = validate_launcher()
        device, attribute = _call_driver("cuDeviceGet", index), driver.CUdevice_attribute
        self.name: str = _call_driver("cuDeviceGetName", 256, device).partition(b"\0")[0].decode()
        major = _call_driver(
            "cuDeviceGetAttribute", attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device
        )
        if major < _MIN_COMPUTE_CAPABILITY:
            raise DeviceError(
                f"{self.name} has compute capability {major}.x; "
                f"device cuda needs {_MIN_COMPUTE_CAPABILITY}.0 or later."
            )
        self._context = _call_driver("cuDevicePrimaryCtxRetain", device)
        image = np.frombuffer(ptx + b"\0", np.uint8)
        module = self._call("cuModuleLoadData", image.ctypes.data)
        self._kernel = self._call("cuModuleGetFunction", module, KERNEL_NAME.encode())
        multiprocessor_count = self._call(
            "cuDeviceGetAttribute", attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device
        )
        resident_blocks = self._call(
            "cuOccupancyMaxActiveBlocksPerMultiprocessor", self._kernel, BLOCK_SIZE, 0
        )
        self.thread_count: int = multiprocessor_count * resident_blocks * BLOCK_SIZE

    def allocate_memory(self, byte_count: int) -> int:
        """Return the address of zeroed device memory."""
        address = int(self._call("cuMemAlloc", byte_count))
        self._call("cuMemsetD8", address, 0, byte_count)
        return address

    def free_memory(self, address: int) -> None:
        """Undo `allocate_memory`."""
        self._call("cuMemFree", address)

    def map_host_memory(self, array: NDArray[Any]) -> int:
        """Pin `array`, and return the address at which the kernel can access it."""
        self._call(
            "cuMemHostRegister", array.ctypes.data, array.nbytes, self._driver.CU_MEMHOSTREGISTER_DEVICEMAP
        )
        return int(self._call("cuMemHostGetDevicePointer", array.ctypes.data, 0))

    def unmap_host_memory(self, array: NDArray[Any]) -> None:
        """Undo `map_host_memory`."""
        self._call("cuMemHostUnregister", array.ctypes.data)

    def read_memory(self, address: int, destination: NDArray[Any]) -> None:
        """Fill `destination` from device memory."""
        self._call("cuMemcpyDtoH", destination.ctypes.data, address, destination.nbytes)

    def launch_kernel(self, arguments: Sequence[int]) -> None:
        """Start the kernel on `thread_count` threads with 64-bit `arguments`, and return at once."""
        values = np.array(arguments, np.int64)
        pointers = values.ctypes.data + values.itemsize * np.arange(len(values))
        grid, block = (self.thread_count // BLOCK_SIZE, 1, 1), (BLOCK_SIZE, 1, 1)
        self._call("cuLaunchKernel", self._kernel, *grid, *block, 0, 0, pointers.ctypes.data, 0)

    def is_busy(self) -> bool:
        """Return whether the last launch is still running."""
        _call_driver("cuCtxSetCurrent", self._context)
        (status,) = self._driver.cuStreamQuery(0)
        if status and status != self._driver.CUresult.CUDA_ERROR_NOT_READY:
            raise DeviceError(f"The GPU failed: the kernel on {self.name} ended with {status.name}.")
        return bool(status)

    def _call(self, name: str, *arguments: Any) -> Any:
        _call_driver("cuCtxSetCurrent", self._context)
        return _call_driver(name, *arguments)
