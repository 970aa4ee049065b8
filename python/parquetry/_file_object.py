"""The caller's open files. They are never closed, and only one thread at a time uses each."""

from __future__ import annotations

import io
import os
import shutil
import stat
import threading
import weakref
from typing import Any

from parquetry._ranges import ask
from parquetry._secrets import without_secrets

_locks: weakref.WeakValueDictionary[tuple[int, int], Any] = weakref.WeakValueDictionary()
_finding_lock = threading.Lock()


def lock_of(shared: object) -> Any:
    """The same lock for all who use this object, as long as one of them holds on to both."""
    with _finding_lock:
        return _locks.setdefault((os.getpid(), id(shared)), threading.Lock())


def path_of(file: Any) -> str | None:
    """The path of a plain local file, which is many times faster to read by that path."""
    raw = file.raw if type(file) is io.BufferedReader else file
    if type(raw) is not io.FileIO or not isinstance(raw.name, str):
        return None
    try:
        status = os.fstat(raw.fileno())
        same = raw.readable() and os.path.samestat(status, os.stat(raw.name))
    except (OSError, ValueError):
        return None
    return raw.name if same and stat.S_ISREG(status.st_mode) else None


class FileObject:
    """`turn` is locked for all file objects of a read, as an archive's members share a file."""

    def __init__(self, file: Any, unnamed: str, turn: Any) -> None:
        if isinstance(file, io.TextIOBase):
            raise TypeError("a file object must be open in binary mode")
        names = (getattr(file, attribute, None) for attribute in ("name", "path"))
        self.url = next((name for name in names if isinstance(name, str)), "")
        self.name = without_secrets(self.url) or unnamed
        self._file = file
        self._turn = turn
        self._lock = lock_of(file)

    def content_unless_seekable(self) -> bytes | None:
        """All that is left of a stream."""
        with self._lock:
            return ask(self._drain_stream, self.name, self.url, retry=False)

    def _drain_stream(self) -> bytes | None:
        try:
            if getattr(self._file, "seekable", lambda: True)():
                self._file.seek(0, os.SEEK_END)
                return None
        except (AttributeError, OSError, ValueError):
            pass  # Some streams claim that they can.
        content = io.BytesIO()
        shutil.copyfileobj(self._file, content, 1 << 20)
        return content.getvalue()

    def size(self) -> int:
        with self._turn, self._lock:
            self._file.seek(0, os.SEEK_END)
            return int(self._file.tell())

    def read(self, offset: int, size: int) -> list[bytes]:
        with self._turn, self._lock:
            self._file.seek(offset)
            return [bytes(self._file.read(size))]
