"""Files on web servers, through fsspec's session. Its own reads don't show a reply's headers, which
alone tell what bytes came, and of which version of the file."""

from __future__ import annotations

import os
import re
import tempfile
from typing import IO, TYPE_CHECKING, Any

import aiohttp
from fsspec.asyn import sync

from parquetry._errors import SourceError
from parquetry._url import UrlFile

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    from parquetry._url import Version

# As much as the library's first read takes.
_TAIL_SIZE = 64 << 10
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=30, sock_read=60)
_PASSING_STATUSES = {408, 425, 429, 500, 502, 503, 504}
_LASTING_ERRORS = {401: PermissionError, 403: PermissionError, 404: FileNotFoundError}


class HttpFile(UrlFile):
    def __init__(self, system: Any, path: str, url: str, version: Version | None) -> None:
        super().__init__(system, path, url, version)
        # What came with the size, until it has been read.
        self._tail: tuple[int, bytes] | None = None
        # The whole file, from a server that ignores ranges.
        self._copy: IO[bytes] | None = None

    def size(self) -> int:
        if not self._seen:
            self._get(f"-{_TAIL_SIZE}", self._take_tail)
        assert self.version is not None
        return self.version[0]

    def read(self, offset: int, size: int) -> bytes:
        tail, self._tail = self._tail, None
        if tail is not None and 0 <= offset - tail[0] < len(tail[1]):
            return tail[1][offset - tail[0] :][:size]
        if self._copy is None:
            part: tuple[int, bytes] | None = self._get(
                f"{offset}-{offset + size - 1}", self._take_part
            )
            if part is not None:
                if not part[0] <= offset < part[0] + len(part[1]):
                    raise SourceError(f"the server sent bytes from {part[0]} on instead")
                return part[1][offset - part[0] :][:size]
        assert self._copy is not None
        return os.pread(self._copy.fileno(), size, offset)

    def _get(self, span: str, take: Callable[[aiohttp.ClientResponse], Awaitable[Any]]) -> Any:
        return sync(self.system.loop, self._request, span, take)

    async def _request(
        self, span: str, take: Callable[[aiohttp.ClientResponse], Awaitable[Any]]
    ) -> Any:
        options = dict(self.system.kwargs)
        if "timeout" not in self.system.client_kwargs:
            options.setdefault("timeout", _TIMEOUT)
        ours = {"Range": f"bytes={span}", "Accept-Encoding": "identity"}
        options["headers"] = {**options.get("headers", {}), **ours}
        session = await self.system.set_session()
        try:
            async with session.get(self.system.encode_url(self.path), **options) as reply:
                _check_status(reply)
                return await take(reply)
        except (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError) as error:
            if isinstance(error, OSError):
                raise
            raise ConnectionError(str(error)) from error

    async def _take_tail(self, reply: aiohttp.ClientResponse) -> None:
        # Some servers take ranges, but none that counts from the end.
        if reply.status == 200 and (_plain_length(reply) or 0) > _TAIL_SIZE:
            self._see((reply.content_length or 0, _validator(reply)))
            reply.close()
        elif reply.status == 416:
            self._see((0, ""))
        else:
            self._tail = await self._take_part(reply)

    async def _take_part(self, reply: aiohttp.ClientResponse) -> tuple[int, bytes] | None:
        """Where its bytes start, and as many as came. None if the whole file came."""
        if reply.status == 200:
            await self._take_whole(reply)
            return None
        if reply.status == 416:
            raise SourceError(f"the file has changed {self._change}")
        told = re.fullmatch(r"bytes (\d+)-(\d+)/(\d+)", reply.headers.get("Content-Range", ""))
        if told is None or reply.headers.get("Content-Encoding", "identity") != "identity":
            raise SourceError("the server's reply doesn't say which of the file's bytes it has")
        first, last, size = map(int, told.groups())
        self._see((size, _validator(reply)))
        body = await _what_arrives(reply)
        if len(body) > last + 1 - first:
            raise SourceError("the server's reply is longer than it says")
        return first, body

    async def _take_whole(self, reply: aiohttp.ClientResponse) -> None:
        if (length := _plain_length(reply)) is not None:
            self._see((length, _validator(reply)))
        copy = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as self)
        async for piece in reply.content.iter_any():
            copy.write(piece)
        copy.flush()
        self._see((copy.tell(), _validator(reply)))
        self._copy = self._copy or copy


def _check_status(reply: aiohttp.ClientResponse) -> None:
    if reply.status in {200, 206, 416}:
        return
    passing = reply.status in _PASSING_STATUSES
    kind = ConnectionError if passing else _LASTING_ERRORS.get(reply.status, SourceError)
    raise kind(f"the server answered {reply.status} {reply.reason}")


def _validator(reply: aiohttp.ClientResponse) -> str:
    return reply.headers.get("ETag") or reply.headers.get("Last-Modified") or ""


def _plain_length(reply: aiohttp.ClientResponse) -> int | None:
    plain = reply.headers.get("Content-Encoding", "identity") == "identity"
    return reply.content_length if plain else None


async def _what_arrives(reply: aiohttp.ClientResponse) -> bytes:
    """The body, or its front if the connection breaks."""
    pieces: list[bytes] = []
    try:
        async for piece in reply.content.iter_any():
            pieces.append(piece)
    except (aiohttp.ClientPayloadError, aiohttp.ClientConnectionError):
        if not pieces:
            raise
    if not pieces:
        raise ConnectionError("the server's reply is empty")
    return b"".join(pieces)
