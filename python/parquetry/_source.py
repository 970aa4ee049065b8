"""The caller's paths, buffers and streams, in the extension module's terms."""

from __future__ import annotations

import operator
import os
from typing import TYPE_CHECKING, Any, Protocol

from parquetry import _core

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypeAlias

    from typing_extensions import Buffer

    class DLPackTensor(Protocol):
        def __dlpack_device__(self) -> tuple[int, int]: ...

    class CudaArray(Protocol):
        @property
        def __cuda_array_interface__(self) -> dict[str, Any]: ...

    Source: TypeAlias = str | os.PathLike[str] | Buffer | DLPackTensor | CudaArray
    Sources: TypeAlias = Source | Sequence[Source]

# DLPack's device types.
DLPACK_CPU, DLPACK_CUDA, _DLPACK_PINNED, _DLPACK_MANAGED = 1, 2, 3, 13
# Both array protocols spell CUDA's default stream as cudaStreamLegacy, never as 0.
_LEGACY_STREAM = 1


def stream_handle(stream: Any) -> int:
    """The cudaStream_t of None, an integer, or a PyTorch, CuPy or cuda.core stream."""
    if stream is None:
        return 0
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int):
        raise TypeError(f"stream must be an integer or a CUDA stream, not {type(stream).__name__}")
    if not 0 <= handle < 2**64:
        raise ValueError(f"{handle} is not a CUDA stream")
    return handle


def open_sources(sources: Any, stream: int) -> _core.Source:
    """As open_source, or for a list or tuple of such."""
    if isinstance(sources, (list, tuple)):
        return _core.Source.from_list([open_source(source, stream) for source in sources])
    return open_source(sources, stream)


def open_source(source: Any, stream: int) -> _core.Source:
    """The source, such that work on `stream` comes after the work that produces its bytes."""
    if isinstance(source, (str, os.PathLike)):
        return _core.Source.from_path(source)
    place = source.__dlpack_device__()[0] if hasattr(source, "__dlpack_device__") else None
    if place in (DLPACK_CUDA, _DLPACK_MANAGED):
        capsule = source.__dlpack__(stream=stream or _LEGACY_STREAM)
        return _core.Source.from_dlpack(capsule, True)
    if place is None and hasattr(source, "__cuda_array_interface__"):
        return _from_cuda_array(source, stream or _LEGACY_STREAM)
    try:
        return _core.Source.from_buffer(source)
    except TypeError:
        if place in (DLPACK_CPU, _DLPACK_PINNED):
            return _core.Source.from_dlpack(source.__dlpack__(), False)
        kind = type(source).__name__
        raise TypeError(f"source must be a path, or a host or GPU buffer, not {kind}") from None


def _from_cuda_array(array: CudaArray, stream: int) -> _core.Source:
    interface = array.__cuda_array_interface__
    shape, strides = interface["shape"], interface.get("strides")
    size = int(interface["typestr"][2:])
    for axis in reversed(range(len(shape))):
        if strides is not None and shape[axis] > 1 and strides[axis] != size:
            raise ValueError("a buffer that holds a Parquet file must be contiguous")
        size *= operator.index(shape[axis])
    producer = interface.get("stream") or stream
    address = interface["data"][0]
    return _core.Source.from_gpu_address(
        array, address, size, 0 if producer == stream else producer
    )
