"""Writes Parquet files page by page, well-formed or not."""

import itertools
import zlib
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

import page_streams as streams
from page_streams import varint, zigzag

BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY = range(8)
PLAIN, _, PLAIN_DICTIONARY, RLE, BIT_PACKED, DELTA, DELTA_LENGTHS, DELTA_PREFIXES = range(8)
DICTIONARY, SPLIT = 8, 9
DATA_V1, INDEX_PAGE, DICTIONARY_PAGE, DATA_V2 = range(4)
REQUIRED, OPTIONAL, REPEATED = range(3)
CODECS = {None: 0, "snappy": 1, "gzip": 2, "brotli": 4, "zstd": 6, "lz4_raw": 7}

# The nodes from the root down to a leaf.
NESTINGS = {
    "required": [("a", REQUIRED)],
    "optional": [("a", OPTIONAL)],
    "struct": [("a", OPTIONAL), ("b", OPTIONAL)],
    "list": [("a", OPTIONAL), ("list", REPEATED), ("element", OPTIONAL)],
    "lists": [("a", OPTIONAL), *[("list", REPEATED), ("element", OPTIONAL)] * 2],
}


class Long(int):
    """Thrift's i64, where a plain int is its i32."""


def thrift_type(value):
    if isinstance(value, bool):
        return 1 if value else 2
    return {int: 5, Long: 6, bytes: 8, list: 9, dict: 12}[type(value)]


def thrift(value):
    """The compact protocol. A struct is a dict by field number, in which None is absent."""
    if isinstance(value, int):
        return b"" if isinstance(value, bool) else zigzag(value)
    if isinstance(value, bytes):
        return varint(len(value)) + value
    if isinstance(value, list):
        size = varint(len(value)) if len(value) >= 15 else b""
        head = bytes([min(len(value), 15) << 4 | thrift_type(value[0])]) + size
        return head + b"".join(map(thrift, value))
    out, last = b"", 0
    for number, item in sorted(value.items()):
        if item is not None:
            out += bytes([(number - last) << 4 | thrift_type(item)]) + thrift(item)
            last = number
    return out + b"\0"


@dataclass
class Page:
    entries: int
    values: bytes
    encoding: int = PLAIN
    kind: int = DATA_V1
    # As they lie in the page: in V1, RLE levels have their length in front.
    repetitions: bytes = b""
    definitions: bytes = b""
    level_encoding: int = RLE
    rows: int = 0
    nulls: int = 0
    compressed: bool = True
    checksum: bool = False
    # Fields of the header to replace, by number.
    lies: dict = field(default_factory=dict)

    def serialize(self, codec=None):
        levels = self.repetitions + self.definitions
        front, rest = (levels, self.values) if self.kind == DATA_V2 else (b"", levels + self.values)
        body = front + (pa.compress(rest, codec, True) if codec and self.compressed else rest)
        header = {1: self.kind, 2: len(front + rest), 3: len(body)} | self.details()
        if self.checksum:
            header[4] = (zlib.crc32(body) + 2**31) % 2**32 - 2**31
        return thrift(header | self.lies) + body

    def details(self):
        if self.kind == DATA_V1:
            levels = self.level_encoding
            return {5: {1: self.entries, 2: self.encoding, 3: levels, 4: levels}}
        if self.kind == DATA_V2:
            counts = {1: self.entries, 2: self.nulls, 3: self.rows, 4: self.encoding}
            sizes = {5: len(self.definitions), 6: len(self.repetitions), 7: self.compressed}
            return {8: counts | sizes}
        return {6: {}} if self.kind == INDEX_PAGE else {7: {1: self.entries, 2: self.encoding}}


def dictionary_page(values):
    return Page(len(values), streams.plain(values), kind=DICTIONARY_PAGE)


@dataclass
class Column:
    """A leaf with its levels and its values, which are as page_streams.plain takes them."""

    nodes: list
    physical: int
    repetitions: np.ndarray
    definitions: np.ndarray
    values: object
    # More fields of the leaf's SchemaElement, by number.
    annotation: dict = field(default_factory=dict)

    def __len__(self):
        return len(self.definitions)

    @property
    def path(self):
        return ".".join(name for name, _ in self.nodes)

    @property
    def rows(self):
        return int((self.repetitions == 0).sum())

    @property
    def highest(self):
        """The highest repetition and definition levels."""
        kinds = [kind for _, kind in self.nodes]
        return kinds.count(REPEATED), len(kinds) - kinds.count(REQUIRED)

    def __getitem__(self, entries):
        present = self.definitions == self.highest[1]
        first = present[: entries.start or 0].sum()
        return replace(
            self,
            repetitions=self.repetitions[entries],
            definitions=self.definitions[entries],
            values=self.values[first : first + present[entries].sum()],
        )

    def cut(self, places, whole_rows=False):
        if whole_rows:
            starts = np.append(np.flatnonzero(self.repetitions == 0), len(self))
            places = sorted({*starts[np.searchsorted(starts, places)].tolist()} - {len(self)})
        return [self[a:b] for a, b in itertools.pairwise([0, *places, len(self)])]

    def page(self, encode=streams.plain, encoding=PLAIN, kind=DATA_V1, runs=streams.mixed_runs):
        def stream(levels, highest):
            if highest == 0:
                return b""
            encoded = runs(levels.tolist(), highest.bit_length())
            has_length = kind == DATA_V1 and runs is not streams.legacy_packed
            return streams.with_length(encoded) if has_length else encoded

        return Page(
            len(self),
            encode(self.values),
            encoding,
            kind,
            stream(self.repetitions, self.highest[0]),
            stream(self.definitions, self.highest[1]),
            BIT_PACKED if runs is streams.legacy_packed else RLE,
            self.rows,
            len(self) - len(self.values),
        )


def random_column(rng, nodes, entries, physical, make_values, **more):
    """Valid levels with nulls and empty lists at each depth. make_values takes a count."""
    kinds = [kind for _, kind in nodes if kind != REQUIRED]
    # The definition level from which each list has an item.
    item_levels = [0] + [level + 1 for level, kind in enumerate(kinds) if kind == REPEATED]
    repetitions, definitions = np.zeros((2, entries), int)
    open_lists = 0
    for entry, (goes_on, depth, present, level) in enumerate(rng.random((entries, 4)).tolist()):
        repetition = 1 + int(depth * open_lists) if open_lists and goes_on < 0.8 else 0
        least = item_levels[repetition]
        definition = len(kinds) if present < 0.7 else least + int(level * (len(kinds) + 1 - least))
        open_lists = sum(definition >= each for each in item_levels[1:])
        repetitions[entry], definitions[entry] = repetition, definition
    values = make_values(int((definitions == len(kinds)).sum()))
    return Column(nodes, physical, repetitions, definitions, values, **more)


def full_column(physical, values, nesting="required", **more):
    """A value in each row."""
    nodes = NESTINGS[nesting]
    definitions = np.full(len(values), sum(kind != REQUIRED for _, kind in nodes))
    return Column(nodes, physical, np.zeros(len(values), int), definitions, values, **more)


def schema_elements(columns, depth=0):
    """The nodes at one depth, each followed by those under it."""
    for (name, kind), same in itertools.groupby(columns, lambda column: column.nodes[depth]):
        first, *_ = below = list(same)
        element = {3: kind, 4: name.encode()}
        if len(first.nodes) == depth + 1:
            fixed = first.physical == FIXED_LEN_BYTE_ARRAY
            width = first.values.itemsize if fixed else None
            yield element | {1: first.physical, 2: width} | first.annotation
        else:
            children = len({column.nodes[depth + 1] for column in below})
            is_list = first.nodes[depth + 1] == ("list", REPEATED)
            yield element | {5: children, 6: 3 if is_list else None}
            yield from schema_elements(below, depth + 1)


@dataclass
class Group:
    """A row group: each column's pages. The footer's counts are true unless given."""

    rows: int
    chunks: list
    entries: int | None = None


def write_groups(columns, groups, codec=None, key_values=None):
    file, described = bytearray(b"PAR1"), []
    for group in groups:
        chunks, group_start = [], len(file)
        for column, pages in zip(columns, group.chunks, strict=True):
            start, stored = len(file), [page.serialize(codec) for page in pages]
            file += b"".join(stored)
            dictionary = len(stored[0]) if pages[0].kind == DICTIONARY_PAGE else 0
            entries = sum(page.entries for page in pages if page.kind in (DATA_V1, DATA_V2))
            chunk = {
                1: column.physical,
                2: sorted({page.encoding for page in pages}),
                3: [name.encode() for name, _ in column.nodes],
                4: CODECS[codec],
                5: Long(entries if group.entries is None else group.entries),
                6: Long(sum(len(page.serialize()) for page in pages)),
                7: Long(len(file) - start),
                9: Long(start + dictionary),
                11: Long(start) if dictionary else None,
            }
            chunks.append({2: Long(0), 3: chunk})
        described.append({1: chunks, 2: Long(len(file) - group_start), 3: Long(group.rows)})
    root = {4: b"schema", 5: len({column.nodes[0] for column in columns})}
    rows = Long(sum(group.rows for group in groups))
    pairs = key_values and [{1: key, 2: value} for key, value in key_values.items()]
    footer = thrift({1: 1, 2: [root, *schema_elements(columns)], 3: rows, 4: described, 5: pairs})
    return bytes(file + footer + len(footer).to_bytes(4, "little") + b"PAR1")


def write_pages(column, pages, codec=None, key_values=None):
    return write_groups([column], [Group(column.rows, [pages])], codec, key_values)
