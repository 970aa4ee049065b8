"""The files that a URL stands for, by the rules for local folders and globs."""

from __future__ import annotations

import fnmatch
import posixpath
import re
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote, urlsplit

from parquetry._errors import SourceError
from parquetry._ranges import ask
from parquetry._url import UrlFile, file_at, is_web

if TYPE_CHECKING:
    from collections.abc import Iterable

_MOST_AT_ONCE = 32


class Listed(NamedTuple):
    file: UrlFile
    # The part of its path that may name partitions.
    folders: str


def list_each(named: list[UrlFile], lone: bool) -> list[list[Listed]]:
    """A file gives itself. As in pyarrow, a `lone` folder's own name is no partition."""

    def list_one(one: UrlFile) -> list[Listed]:
        return ask(lambda: _list(one, lone), one.name, one.url)

    if len(named) == 1 or all(is_web(one.system) for one in named):
        return [list_one(one) for one in named]
    pool = ThreadPoolExecutor(_MOST_AT_ONCE)
    try:
        return list(pool.map(list_one, named))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _list(named: UrlFile, lone: bool) -> list[Listed]:
    kind = _kind_of(named)
    if kind == "file":
        return [Listed(named, _folders(named, named.path, ""))]
    with named.lock:
        named.system.invalidate_cache()
        paths = _files_under(named, named.path) if kind == "folder" else _matches(named)
    if not paths and kind == "folder":
        raise SourceError("the folder holds no file, other than hidden ones")
    if not paths:
        raise SourceError("no file has this name or matches it")
    root = named.path if lone and kind == "folder" else ""
    return [
        Listed(file_at(named.system, path, _url_of(named, path)), _folders(named, path, root))
        for path in sorted(paths)
    ]


def _kind_of(named: UrlFile) -> str:
    if is_web(named.system):
        # A web server doesn't tell, so the URL's form does.
        path = urlsplit(named.path).path
        return "glob" if re.search(r"[*[]", path) else "folder" if path.endswith("/") else "file"
    try:
        return "folder" if named.is_folder() else "file"
    except FileNotFoundError:
        if not re.search(r"[*?[]", named.path):
            raise
        return "glob"


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_"))


def _files(named: UrlFile, entries: Iterable[tuple[str, dict[str, Any]]]) -> list[str]:
    """Without folders, their markers in object stores, and a web index's links that sort it."""
    web = is_web(named.system)
    return [
        path
        for path, info in entries
        if info["type"] != "directory" and not path.endswith("/") and not (web and "?" in path)
    ]


def _files_under(named: UrlFile, folder: str) -> set[str]:
    found = _files(named, named.system.find(folder, detail=True).items())
    return {
        path
        for path in found
        if path.rstrip("/") != folder.rstrip("/")
        and not any(map(_is_hidden, path.removeprefix(folder).split("/")))
    }


def _matches(named: UrlFile) -> set[str]:
    parts = named.path.split("/")

    def is_shown(name: str) -> bool:
        spelled_out = (part[:1] == name[0] and fnmatch.fnmatchcase(name, part) for part in parts)
        return not _is_hidden(name) or any(spelled_out)

    entries = [
        (path, info)
        for path, info in named.system.glob(named.path, detail=True).items()
        if all(map(is_shown, path.split("/")))
    ]
    paths = set(_files(named, entries))
    for path, info in entries:
        if info["type"] == "directory" and parts[-1] != "**":
            paths |= _files_under(named, path)
    return paths


def _folders(named: UrlFile, path: str, root: str) -> str:
    if is_web(named.system):
        path, root = (unquote(urlsplit(each).path) for each in (path, root))
    return posixpath.dirname(path.removeprefix(root))


def _url_of(named: UrlFile, path: str) -> str:
    """A found file's, in the form that the caller used."""
    given, chained, rest = named.url.partition("::")
    stem, pattern = given.rstrip("/"), named.path.rstrip("/")
    if not stem.endswith(pattern):
        return path if "://" not in given else str(named.system.unstrip_protocol(path))
    return stem.removesuffix(pattern) + path + chained + rest
