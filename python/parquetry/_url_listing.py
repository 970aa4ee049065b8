"""The files that a URL stands for. The library has the rules; this gives it fsspec's listings."""

from __future__ import annotations

import itertools
import os
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from fsspec import AbstractFileSystem
from fsspec.asyn import AsyncFileSystem

from parquetry import _core
from parquetry._core import PathKind
from parquetry._ranges import ask
from parquetry._url import UrlFile, file_at, forget_listings, fresh_info, inner_system, is_web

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
    tree = _WebTree(named) if is_web(named.system) else Tree(named)
    return [
        Listed(named if path == tree.path else tree.file(path), folders)
        for path, folders in _core.find_files(tree, os.fsencode(tree.path), lone)
    ]


class Tree:
    """One listing's view of a file system, for the library. No folder is asked for twice."""

    def __init__(self, named: UrlFile) -> None:
        self.path = named.path
        self._named = named
        self._system = named.system
        # For each folder, with no slash at its end: its entries' names, and which are folders.
        self._known: dict[str, set[tuple[str, bool]]] = {}
        self._sizes: dict[str, int] = {}

    def file(self, path: str) -> UrlFile:
        file = file_at(self._system, path, _url_of(self._named, path))
        file.likely_size = self._sizes.get(path, 0)
        return file

    def kind(self, path: str) -> PathKind:
        if path == self.path:
            return self._own_kind()
        parent, _, name = path.rstrip("/").rpartition("/")
        if parent not in self._known or name in {".", ".."}:
            return self._ask_kind(path)
        if (name, True) in self._known[parent]:
            return PathKind.folder
        return PathKind.file if (name, False) in self._known[parent] else PathKind.missing

    def is_folder(self, path: str) -> bool:
        try:
            return self.kind(path) is PathKind.folder
        except Exception:
            # The caller may have no access above the folder that it named.
            return False

    def entries(self, folder: str, levels: int | None) -> list[tuple[bytes, bool]]:
        key = folder.rstrip("/")
        if key not in self._known:
            with self._named.lock:
                if not self._known:
                    forget_listings(self._system)
                if levels != 1 and _lists_at_once(self._system):
                    self._find(key or folder, levels)
                # fsspec's find leaves out a folder that it fails to list, where this raises.
                if key not in self._known:
                    self._known[key] = self._ls(key or folder)
        return [(os.fsencode(name), is_folder) for name, is_folder in self._known[key]]

    def _own_kind(self) -> PathKind:
        try:
            return PathKind.folder if self._named.is_folder() else PathKind.file
        except FileNotFoundError:
            return PathKind.missing

    def _ask_kind(self, path: str) -> PathKind:
        try:
            with self._named.lock:
                info = fresh_info(self._system, path)
        except FileNotFoundError:
            return PathKind.missing
        return PathKind.folder if info["type"] == "directory" else PathKind.file

    def _find(self, folder: str, levels: int | None) -> None:
        found = self._system.find(folder, maxdepth=levels, withdirs=True, detail=True)
        root = folder.rstrip("/")
        prefix = root + "/" if folder else ""
        for path, info in found.items():
            if not path.startswith(prefix) or path.rstrip("/") == root:
                continue
            self._sizes[path] = info.get("size") or 0
            # An object's key may have two slashes in a row.
            names = re.split(r"(?<!/)/", path.removeprefix(prefix).rstrip("/"))
            parent, start = root, prefix
            for level, name in enumerate(names, 1):
                is_folder = level < len(names) or self._leads_to_folder(path, info)
                self._known.setdefault(parent, set()).add((name, is_folder))
                parent = start + name
                start = parent + "/"

    def _ls(self, folder: str) -> set[tuple[str, bool]]:
        try:
            listed = self._system.ls(folder, detail=True)
        except (FileNotFoundError, NotADirectoryError):
            return set()
        self._sizes |= {info["name"]: info.get("size") or 0 for info in listed}
        return {
            (path.rpartition("/")[2], self._leads_to_folder(info["name"], info))
            for info in listed
            if (path := info["name"].rstrip("/")) != folder.rstrip("/")
        }

    def _leads_to_folder(self, path: str, info: dict[str, Any]) -> bool:
        """In an object store, a key that ends with a slash marks a folder."""
        if info.get("islink") or info.get("type") == "link":
            return bool(self._system.isdir(path))
        return info.get("type") == "directory" or path.endswith("/")


class _WebTree(Tree):
    """Its paths have no host and no escapes. A folder's entries are the links of its index page."""

    def __init__(self, named: UrlFile) -> None:
        super().__init__(named)
        url = urlsplit(named.path)
        self._escaped_path = url.path or "/"
        self.path = unquote(self._escaped_path)
        origin = f"{url.scheme}://{url.netloc}"
        above = itertools.accumulate(url.path.split("/"), "{}/{}".format)
        self._urls = {unquote(path): origin + path for path in above}

    def file(self, path: str) -> UrlFile:
        return super().file(self._urls[path])

    def _own_kind(self) -> PathKind:
        # A web server doesn't tell, so the URL's form does.
        if re.search(r"[*[]", self._escaped_path):
            return PathKind.missing
        return PathKind.folder if self.path.endswith("/") else PathKind.file

    def _ask_kind(self, path: str) -> PathKind:
        parent, _, name = path.rstrip("/").rpartition("/")
        if name in {".", ".."}:
            return PathKind.missing
        self.entries(parent, 1)
        return self.kind(path)

    def _ls(self, folder: str) -> set[tuple[str, bool]]:
        folder = folder.rstrip("/")
        url = self._urls[folder] + "/"
        entries = set()
        for link in self._links(url):
            # A link with a query sorts the page. One may also lead further down, or up.
            name, slash, _ = link.removeprefix(url).partition("/")
            if link.startswith(url) and "?" not in link and name not in {"", ".", ".."}:
                entries.add((unquote(name), bool(slash)))
                self._urls[f"{folder}/{unquote(name)}"] = url + name
        return entries

    def _links(self, url: str) -> list[str]:
        try:
            listed = self._system.ls(url, detail=True)
        except FileNotFoundError:
            return []
        return [info["name"] for info in listed]


def _lists_at_once(system: Any) -> bool:
    """Whether it has a `find` of its own. fsspec's asks for each folder, hidden ones too."""
    if (inner := inner_system(system)) is not None:
        return _lists_at_once(inner)
    if system.async_impl:
        return type(system)._find is not AsyncFileSystem._find
    return type(system).find is not AbstractFileSystem.find


def _url_of(named: UrlFile, path: str) -> str:
    """A found file's, in the form that the caller used."""
    given, chained, rest = named.url.partition("::")
    stem, pattern = given.rstrip("/"), named.path.rstrip("/")
    if not stem.endswith(pattern):
        return path if "://" not in given else str(named.system.unstrip_protocol(path))
    return stem.removesuffix(pattern) + path + chained + rest
