"""Python's side of byte ranges: threads that answer the extension module's requests."""

from __future__ import annotations

import os
import random
import threading
import time
from contextvars import ContextVar
from typing import TYPE_CHECKING, Protocol, TypeVar, cast

from parquetry import _core
from parquetry._errors import ParquetError, SourceError, UnsupportedError
from parquetry._secrets import describe_failure

if TYPE_CHECKING:
    from collections.abc import Callable

    from parquetry._url import HttpFile

_T = TypeVar("_T")

# The longest pause before each further try, in seconds.
_PAUSES = (0.1, 0.4, 1.6)
_LASTING = (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError, ValueError)

# Not the module's own generator, which the caller may have seeded.
_jitter = random.SystemRandom()
_answering: ContextVar[_core.Request | None] = ContextVar("answering", default=None)


class RangeFile(Protocol):
    """Its methods are called from many threads at once."""

    # As it was given or found, with any credentials. Empty if there is none.
    url: str
    name: str

    def size(self) -> int: ...

    def read(self, offset: int, size: int) -> list[bytes]:
        """At least one byte, and at most `size`, in the pieces in which they came."""


class Fetcher:
    """The range files of one read or scan."""

    def __init__(self) -> None:
        self.files: list[RangeFile] = []
        self._channel = _core.Channel()
        arguments = (self._channel.mailbox(), self.files)
        threading.Thread(target=_dispatch, args=arguments, name="parquetry", daemon=True).start()

    def add(self, file: RangeFile, folders: str = "", *, borrowed: bool = False) -> _core.Source:
        """`folders` name its partitions. A borrowed file is the caller's own object."""
        self.files.append(file)
        name = os.fsencode(file.name)
        place = (len(self.files) - 1, name, os.fsencode(folders))
        if hasattr(file, "locate"):
            http = cast("HttpFile", file)
            return self._channel.http_source(
                *place, http.pinned, http.likely_size, http.has_fallback
            )
        return self._channel.source(*place, borrowed)


def _dispatch(mailbox: _core.Mailbox, files: list[RangeFile]) -> None:
    """Ends with the last source. Its threads are daemons: no stalled server holds up an exit."""
    while os.read(mailbox.fileno(), 8) and (requests := mailbox.take()) is not None:
        for request in requests:
            file = files[request.file]
            # A thread for each of a thousand files would take longer than their requests.
            if request.wants_location() and cast("HttpFile", file).has_fixed_location:
                _answer(request, file)
                continue
            try:
                threading.Thread(target=_answer, args=(request, file), daemon=True).start()
            except RuntimeError as error:
                _fail(request, file, error)


def _answer(request: _core.Request, file: RangeFile) -> None:
    _answering.set(request)
    try:
        if request.wants_location():
            request.give_location(*_retrying(cast("HttpFile", file).locate))
        elif request.size == 0:
            request.give_size(_retrying(file.size))
        else:
            request.give_bytes(_retrying(lambda: file.read(request.offset, request.size)))
    except BaseException as error:
        _fail(request, file, error)


def _fail(request: _core.Request, file: RangeFile, error: BaseException) -> None:
    text, cause = describe_failure(error, file.url)
    request.fail(text.encode(errors="backslashreplace"), cause)


def _stop_if_given_up() -> None:
    """Raises once nobody waits for the request that this thread answers."""
    request = _answering.get()
    if request is not None and not request.is_wanted():
        raise SourceError("the read was given up")


def _retrying(call: Callable[[], _T]) -> _T:
    for pause in _PAUSES:
        _stop_if_given_up()
        try:
            return call()
        except OSError as error:
            if isinstance(error, _LASTING):
                raise
        time.sleep(pause * _jitter.uniform(0.5, 1))
    _stop_if_given_up()
    return call()


def ask(call: Callable[[], _T], name: str, url: str, *, retry: bool = True) -> _T:
    """Call a source on this thread. Its failure is a SourceError that names it."""
    try:
        return _retrying(call) if retry else call()
    except (ImportError, MemoryError):
        raise
    except UnsupportedError as error:
        raise in_file(UnsupportedError, name, str(error)) from None
    except Exception as error:
        text, cause = describe_failure(error, url)
    raise in_file(SourceError, name, text) from cause


def in_file(kind: type[ParquetError], name: str, text: str) -> ParquetError:
    error = kind(f"{_core.printable(os.fsencode(name))}: {_printable(text)}")
    error.file = name
    return error


def _printable(text: str) -> str:
    return _core.printable(text.encode(errors="backslashreplace"))
