"""Files of fsspec's file systems. This module is imported only when one is named."""

from __future__ import annotations

import contextlib
import itertools
import sys
from typing import Any

try:
    import fsspec
except ImportError as error:
    raise ImportError("URLs need fsspec: pip install 'parquetry[remote]'") from error

from parquetry._errors import SourceError
from parquetry._file_object import lock_of
from parquetry._ranges import ask
from parquetry._secrets import without_secrets

# What file systems call the fact that changes with a file's content, the surest first.
_VERSION_KEYS = (
    *("ETag", "etag", "generation", "sha", "blob_id"),
    *("mtime", "LastModified", "last_modified", "modificationTime", "modify", "CRC", "created"),
)
_THREAD_SAFE = {"LocalFileSystem", "MemoryFileSystem", "ArrowFSWrapper"}

Version = tuple[int, str]


class UrlFile:
    """Its version is the one that it first has, or that a plan found. Any other is an error."""

    def __init__(self, system: Any, path: str, url: str, version: Version | None = None) -> None:
        self.system = system
        self.path = path
        self.url = url
        self.name = without_secrets(url)
        self.version = version
        self._change = "while it was read" if version is None else "since the plan was made"
        self._seen = False
        self._reads = itertools.count()
        self.lock = contextlib.nullcontext() if _takes_threads(system) else lock_of(system)

    def size(self) -> int:
        if not self._seen and self.is_folder():
            raise IsADirectoryError("it is a folder")
        assert self.version is not None
        return self.version[0]

    def read(self, offset: int, size: int) -> list[bytes]:
        # For a start of 0, the wrapper of pyarrow's file systems would open a stream, and fail.
        options = {"seekable": True} if "ArrowFSWrapper" in _kinds(self.system) else {}
        with self.lock:
            reply = self.system.cat_file(self.path, start=offset, end=offset + size, **options)
        # The first reply is the file's end. Alone it can't mix versions, and later checks cover it.
        if next(self._reads) != 0 and self.is_folder():
            raise IsADirectoryError("it is a folder")
        return [bytes(reply)]

    def is_folder(self) -> bool:
        """Asks afresh, and checks a file's version."""
        with self.lock:
            self.system.invalidate_cache(self.path)
            info = self.system.info(self.path)
        if info["type"] == "directory":
            return True
        if info["size"] is None:
            raise SourceError("its size is not known")
        self._see((info["size"], next((str(info[k]) for k in _VERSION_KEYS if info.get(k)), "")))
        return False

    def _see(self, version: Version) -> None:
        self.version = self.version or version
        if version != self.version:
            raise SourceError(f"the file has changed {self._change}")
        self._seen = True


def _kinds(system: Any) -> set[str]:
    return {kind.__name__ for kind in type(system).__mro__}


def _takes_threads(system: Any) -> bool:
    """Others may have one connection, or one open archive."""
    if _kinds(system) & _THREAD_SAFE:
        return True
    inner = vars(system).get("fs")
    return bool(system.async_impl) and (inner is None or _takes_threads(inner))


def is_web(system: Any) -> bool:
    # The module needs aiohttp, and has been imported if this is its class.
    module = sys.modules.get("fsspec.implementations.http")
    return module is not None and isinstance(system, module.HTTPFileSystem)


def file_at(system: Any, path: str, url: str, version: Version | None = None) -> UrlFile:
    if not is_web(system):
        return UrlFile(system, path, url, version)
    from parquetry._http import HttpFile

    return HttpFile(system, path, url, version)


def resolve(url: str, storage_options: dict[str, Any] | None, filesystem: Any) -> UrlFile:
    """It may yet turn out to be a folder or a glob."""
    if filesystem is None:
        system, path = ask(
            lambda: fsspec.core.url_to_fs(url, **(storage_options or {})), without_secrets(url), url
        )
        return file_at(system, path, url)
    return file_at(filesystem, filesystem._strip_protocol(url), url)


def as_fsspec(filesystem: Any) -> Any:
    if isinstance(filesystem, fsspec.AbstractFileSystem):
        return filesystem
    if not hasattr(filesystem, "open_input_file"):
        kind = type(filesystem).__name__
        raise TypeError(f"filesystem must be one of fsspec's or pyarrow's, not {kind}")
    from fsspec.implementations.arrow import ArrowFSWrapper

    return ArrowFSWrapper(filesystem, skip_instance_cache=True)
