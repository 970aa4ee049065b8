"""A read's GPU memory from PyTorch's or CuPy's allocator."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Literal, TypeAlias

from parquetry import _core

Allocate: TypeAlias = Callable[[int, int], tuple[int, object]]
Allocator: TypeAlias = Literal["torch", "cupy"] | Allocate


class _TorchMemory:
    def __init__(self, ordinal: int) -> None:
        import torch

        self._torch: Any = torch
        self._device = torch.device("cuda", ordinal)
        # ExternalStream would take 0 for "any stream".
        self._streams = {0: torch.cuda.default_stream(self._device)}

    def allocate(self, size: int, stream: int) -> tuple[int, object]:
        cuda = self._torch.cuda
        if stream not in self._streams:
            self._streams[stream] = cuda.ExternalStream(stream, self._device)
        # By hand, as `with cuda.stream()` would take most of this call's time.
        former = cuda.current_stream(self._device.index)
        try:
            cuda.set_stream(self._streams[stream])
            storage = self._torch.UntypedStorage(size, device=self._device)
        except cuda.OutOfMemoryError:
            raise MemoryError from None
        finally:
            cuda.set_stream(former)
        return storage.data_ptr(), storage

    def free_bytes(self) -> int:
        cuda = self._torch.cuda
        cached = cuda.memory_reserved(self._device) - cuda.memory_allocated(self._device)
        return int(cuda.mem_get_info(self._device)[0] + cached)


class _CupyMemory:
    def __init__(self, ordinal: int) -> None:
        import cupy

        self._cupy = cupy
        self._ordinal = ordinal
        # That of this thread, which may differ from that of a scan's.
        self._allocate = cupy.cuda.get_allocator()

    def _stream(self, handle: int) -> Any:
        cuda = self._cupy.cuda
        if not hasattr(cuda.Stream, "from_external"):  # before CuPy 14
            return cuda.ExternalStream(handle)
        return cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, handle)))

    def allocate(self, size: int, stream: int) -> tuple[int, object]:
        with self._cupy.cuda.Device(self._ordinal), self._stream(stream):
            memory = self._allocate(size)
        return memory.ptr, memory

    def free_bytes(self) -> int:
        with self._cupy.cuda.Device(self._ordinal) as device:
            return int(device.mem_info[0] + self._cupy.get_default_memory_pool().free_bytes())


_LIBRARIES: dict[str, type[_TorchMemory | _CupyMemory]] = {
    "torch": _TorchMemory,
    "cupy": _CupyMemory,
}


def use_allocator(
    allocator: Allocator | None, source: _core.Source, options: _core.ReadOptions
) -> Callable[[], int] | None:
    """Set the options' allocator. For a library, give what counts the bytes that it could lend."""
    if callable(allocator):
        options.set_allocator(allocator)
    elif allocator is not None:
        if allocator not in _LIBRARIES:
            raise ValueError(f"allocator must be 'torch', 'cupy' or a function, not {allocator!r}")
        options.device = _core.device_for(source, options)
        if options.device != "cpu":
            memory = _LIBRARIES[allocator](int(options.device.partition(":")[2]))
            options.set_allocator(memory.allocate)
            return memory.free_bytes
    return None
