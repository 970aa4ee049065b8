"""Files of fsspec's file systems. This module is imported only when one is named."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import os
import re
import sys
import warnings
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

try:
    import fsspec
except ImportError as error:
    raise ImportError("URLs need fsspec: pip install 'parquetry[remote]'") from error

from parquetry import _core
from parquetry._errors import SourceError
from parquetry._file_object import lock_of
from parquetry._locations import Location, locator_of
from parquetry._ranges import ask
from parquetry._secrets import without_secrets

if TYPE_CHECKING:
    from collections.abc import Callable

# What file systems call the fact that changes with a file's content, the surest first.
_VERSION_KEYS = (
    *("ETag", "etag", "generation", "sha", "blob_id"),
    *("mtime", "LastModified", "last_modified", "modificationTime", "modify", "CRC", "created"),
)
_THREAD_SAFE = {"LocalFileSystem", "MemoryFileSystem", "ArrowFSWrapper"}

# The size, and a file system's text or a server's bytes for the content.
Version = tuple[int, str | bytes]


class UrlFile:
    """Its version is the one that it first has, or that a plan found. Any other is an error."""

    def __init__(self, system: Any, path: str, url: str, version: Version | None = None) -> None:
        self.system = system
        self.path = path
        self.url = url
        self.name = without_secrets(url)
        self.version = version
        # What a listing or a plan says, or 0.
        self.likely_size = 0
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

    def read_version(self) -> Version | None:
        """That of the bytes that have been read."""
        return self.version

    def is_folder(self) -> bool:
        """Asks afresh, and checks a file's version."""
        with self.lock:
            info = fresh_info(self.system, self.path)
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
        self.likely_size = version[0]


class HttpFile(UrlFile):
    """The library's own client fetches its bytes. If a store refuses that client's first request,
    its file system takes over, as it may know something that `locate` doesn't tell."""

    def __init__(
        self,
        system: Any,
        path: str,
        url: str,
        locator: Callable[[Any, str], Location],
        planned: tuple[int, bytes] | None,
    ) -> None:
        super().__init__(system, path, url)
        self.pinned = _core.PinnedVersion(planned)
        self.likely_size = planned[0] if planned else 0
        self.has_fixed_location = is_web(system)
        self.has_fallback = planned is None and not is_web(system)
        self._locator = locator
        self._has_fallen_back = False

    def locate(self) -> Location:
        with self.lock:
            return self._locator(self.system, self.path)

    def size(self) -> int:
        size = super().size()
        self._has_fallen_back = True
        kind = type(self.system).__name__
        message = f"parquetry's HTTP client failed, so {kind} fetches its bytes itself, more slowly"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return size

    def read_version(self) -> Version | None:
        return self.version if self._has_fallen_back else self.pinned.get()


def fresh_info(system: Any, path: str) -> dict[str, Any]:
    """Object stores answer `info` from the parent's cached listing, which adlfs doesn't drop with
    the path's own."""
    kind: Any = type(system)
    if _has_refresh(kind):
        return dict(system.info(path, refresh=True))
    forget_listings(system, path, system._parent(path))
    return dict(system.info(path))


@functools.cache
def _has_refresh(kind: Any) -> bool:
    return "refresh" in inspect.signature(getattr(kind, "_info", kind.info)).parameters


def forget_listings(system: Any, *paths: str) -> None:
    """Without paths, all of them."""
    for path in paths or [None]:
        system.invalidate_cache(path)
    # Not every wrapper passes that on, and the inner file system has other paths.
    if (inner := inner_system(system)) is not None:
        forget_listings(inner)


def inner_system(system: Any) -> Any:
    """The file system that this one wraps, or None."""
    inner = vars(system).get("fs")
    return inner if isinstance(inner, fsspec.AbstractFileSystem) else None


def _kinds(system: Any) -> set[str]:
    return {kind.__name__ for kind in type(system).__mro__}


def _takes_threads(system: Any) -> bool:
    """Others may have one connection, or one open archive."""
    if _kinds(system) & _THREAD_SAFE:
        return True
    inner = inner_system(system)
    return bool(system.async_impl) and (inner is None or _takes_threads(inner))


def is_web(system: Any) -> bool:
    # The module needs aiohttp, and has been imported if this is its class.
    module = sys.modules.get("fsspec.implementations.http")
    return module is not None and isinstance(system, module.HTTPFileSystem)


def file_at(system: Any, path: str, url: str, version: Version | None = None) -> UrlFile:
    """A planned `version` can be compared only by the client that saw it."""
    locator = locator_of(system)
    if locator is not None and version is None:
        return HttpFile(system, path, url, locator, None)
    if locator is not None and version is not None and isinstance(version[1], bytes):
        return HttpFile(system, path, url, locator, (version[0], version[1]))
    return UrlFile(system, path, url, version)


def resolve(url: str, storage_options: dict[str, Any] | None, filesystem: Any) -> UrlFile:
    """It may yet turn out to be a folder or a glob."""
    plain = _unescaped(url)
    if filesystem is None:
        options = storage_options or {}
        system, path = ask(
            lambda: fsspec.core.url_to_fs(plain, **options), without_secrets(url), url
        )
        return file_at(system, path, url)
    return file_at(filesystem, filesystem._strip_protocol(plain), url)


def _unescaped(url: str) -> str:
    """fsspec takes a file:// URL's path as it stands. Many programs write such URLs, Iceberg's
    among them, so the path is left alone if only that form of it exists."""
    found = re.fullmatch(r"file://(?:localhost(?=/))?(.*)", url, re.DOTALL)
    if found is None:
        return url
    written, meant = found[1], unquote(found[1], errors="surrogateescape")
    return "file://" + (written if os.path.exists(written) and not os.path.exists(meant) else meant)


def as_fsspec(filesystem: Any) -> Any:
    if isinstance(filesystem, fsspec.AbstractFileSystem):
        return filesystem
    if not hasattr(filesystem, "open_input_file"):
        kind = type(filesystem).__name__
        raise TypeError(f"filesystem must be one of fsspec's or pyarrow's, not {kind}")
    from fsspec.implementations.arrow import ArrowFSWrapper

    return ArrowFSWrapper(filesystem, skip_instance_cache=True)
