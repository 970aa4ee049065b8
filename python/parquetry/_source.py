"""The caller's paths, URLs, files, buffers and streams, in the extension module's terms."""

from __future__ import annotations

import contextlib
import io
import operator
import os
import sys
import threading
from typing import TYPE_CHECKING, Any, Protocol

from parquetry import _core

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypeAlias

    from deltalake import DeltaTable
    from pyiceberg.table import DataScan
    from pyiceberg.table import Table as IcebergTable
    from typing_extensions import Buffer

    from parquetry._ranges import Fetcher, RangeFile
    from parquetry._split import Split
    from parquetry._url import UrlFile

    class Readable(Protocol):
        def read(self, size: int, /) -> bytes: ...

    class DLPackTensor(Protocol):
        def __dlpack_device__(self) -> tuple[int, int]: ...

    class CudaArray(Protocol):
        @property
        def __cuda_array_interface__(self) -> dict[str, Any]: ...

    Name: TypeAlias = str | os.PathLike[str]
    Source: TypeAlias = Name | Readable | Buffer | DLPackTensor | CudaArray
    LakeTable: TypeAlias = DeltaTable | IcebergTable | DataScan
    Sources: TypeAlias = Source | Sequence[Source] | Split | Sequence[Split] | LakeTable

# DLPack's device types.
DLPACK_CPU, DLPACK_CUDA, _DLPACK_PINNED, _DLPACK_MANAGED = 1, 2, 3, 13
# Both array protocols spell CUDA's default stream as cudaStreamLegacy, never as 0.
_LEGACY_STREAM, _PER_THREAD_STREAM = 1, 2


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


class Opener:
    """Opens one call's sources. Work on `stream` comes after the work that produces their bytes.

    What URLs and file objects need is imported only for them, as it would slow `import parquetry`.
    """

    def __init__(
        self, stream: int, storage_options: dict[str, Any] | None, filesystem: Any
    ) -> None:
        if filesystem is not None:
            from parquetry._url import as_fsspec

            if storage_options:
                raise ValueError("give storage_options or filesystem, and not both")
            filesystem = as_fsspec(filesystem)
        self._stream = stream
        self._storage_options = storage_options
        self._filesystem = filesystem
        self._fetcher: Fetcher | None = None
        self._file_objects_turn = threading.Lock()

    @property
    def range_files(self) -> list[RangeFile]:
        """In the order of the sources."""
        return self._fetcher.files if self._fetcher else []

    def open_file(self, source: Any, place: int | None = None) -> _core.Source:
        """A URL is taken for one file. `place` is its index, if it is in a list."""
        if self._is_url(source):
            return self._add(self._resolve(source))
        if isinstance(source, (str, os.PathLike)):
            return _core.Source.from_path(source)
        if type(source) is io.BytesIO and not source.closed:
            source = source.getvalue()  # which shares its bytes
        if (buffer := _open_buffer(source, self._stream)) is not None:
            return buffer
        if not hasattr(source, "read"):
            kinds = "a path, a URL, a file object, or a host or GPU buffer"
            raise TypeError(f"source must be {kinds}, not {type(source).__name__}")
        from parquetry._file_object import FileObject, path_of

        # In a list, a path's folders would name partitions.
        if (path := path_of(source)) is not None and (place is None or "=" not in path):
            return _core.Source.from_path(path)
        unnamed = "<file object>" if place is None else f"<source {place}>"
        file = FileObject(source, unnamed, self._file_objects_turn)
        if (content := file.content_unless_seekable()) is not None:
            return _core.Source.from_buffer(content)
        return self._add(file, borrowed=True)

    def open_many(self, sources: Any) -> _core.Source:
        """A file, a folder, a glob, or a list or tuple of such."""
        if isinstance(sources, (list, tuple)):
            return self._open_list(sources)
        if not self._is_url(sources):
            return self.open_file(sources)
        from parquetry._url_listing import list_each

        named = self._resolve(sources)
        (listed,) = list_each([named], True)
        if listed[0].file is named:
            return self._add(named)
        return _core.Source.from_list([self._add(*each) for each in listed])

    def _open_list(self, sources: Sequence[Any]) -> _core.Source:
        urls = {i: self._resolve(each) for i, each in enumerate(sources) if self._is_url(each)}
        listings = {}
        if urls:
            from parquetry._url_listing import list_each

            listings = dict(zip(urls, list_each([*urls.values()], len(sources) == 1), strict=True))
        opened: list[_core.Source] = []
        for index, source in enumerate(sources):
            if index in listings:
                opened += [self._add(*each) for each in listings[index]]
            else:
                opened.append(self.open_file(source, index))
        return _core.Source.from_list(opened)

    def _is_url(self, source: Any) -> bool:
        if self._filesystem is not None:
            return isinstance(source, (str, os.PathLike))
        if not isinstance(source, str) or "://" not in source:
            return False
        scheme = source.partition(":")[0]
        return scheme != "" and "/" not in scheme and not os.path.exists(source)

    def _resolve(self, url: Name) -> UrlFile:
        from parquetry._url import resolve

        return resolve(os.fspath(url), self._storage_options, self._filesystem)

    def _add(self, file: RangeFile, folders: str = "", *, borrowed: bool = False) -> _core.Source:
        from parquetry._ranges import Fetcher

        self._fetcher = self._fetcher or Fetcher()
        return self._fetcher.add(file, folders, borrowed=borrowed)


def _open_buffer(source: Any, stream: int) -> _core.Source | None:
    place = source.__dlpack_device__()[0] if hasattr(source, "__dlpack_device__") else None
    if place in (DLPACK_CUDA, _DLPACK_MANAGED):
        return _core.Source.from_dlpack(_gpu_capsule(source, stream or _LEGACY_STREAM), True)
    if place is None and hasattr(source, "__cuda_array_interface__"):
        return _from_cuda_array(source, stream or _LEGACY_STREAM)
    try:
        return _core.Source.from_buffer(source)
    except TypeError:
        if place in (DLPACK_CPU, _DLPACK_PINNED):
            return _core.Source.from_dlpack(source.__dlpack__(), False)
        return None


def _gpu_capsule(source: Any, stream: int) -> object:
    """PyTorch exports only from the current GPU, and CuPy takes that GPU's current stream."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    current: Any = contextlib.nullcontext()
    if torch and isinstance(source, torch.Tensor):
        current = torch.cuda.device(source.device)
        if stream == _PER_THREAD_STREAM:  # which PyTorch refuses, and which waits for the other
            stream = _LEGACY_STREAM
    elif cupy and isinstance(source, cupy.ndarray):
        current = source.device
    with current:
        return source.__dlpack__(stream=stream)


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
