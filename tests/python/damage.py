"""Sound files, and ways to damage them that leave the rest of their structure true."""

import base64
from dataclasses import replace

import page_streams as streams
import page_writer as pw
import small_files
from random_tables import pick
from thrift_places import BINARY, LIST, find_places, read_varint, with_values

SCHEMA, KEY_VALUE_TEXT, CHUNK = 2, (5, 2), (4, 1)
# Where a chunk gives the offset and the length of its offset index, column index and bloom filter.
INDEXES = {(*CHUNK, 4): (*CHUNK, 5), (*CHUNK, 6): (*CHUNK, 7), (*CHUNK, 3, 14): (*CHUNK, 3, 15)}
SMALL_LIES = [0, 1, 2, 7, 8, 31, 32, 33, 64, 65, 127, 128, 255, 1023, 1024, 1025, 65536]
HUGE_LIES = [-1, -(2**31), 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**32 + 1, 2**63 - 1, -(2**63)]


def lie(rng, truth, huge=True):
    """A huge width or row count can be a sound claim on gigabytes, so some lies must be small."""
    near = [truth + 1, truth - 1, truth + 1, truth - 1, truth * 2, truth // 2, truth + 8, truth - 8]
    told = pick(rng, pick(rng, [near, near, range(12), SMALL_LIES, HUGE_LIES if huge else [-1]]))
    return told if told != truth else truth + 1


def some(rng):
    return range(pick(rng, [1, 1, 1, 2, 3]))


def spliced(data, start, end, new):
    return data[:start] + new + data[end:]


def with_a_byte_changed(rng, data, at):
    choices = [0, 0xFF, data[at] ^ 1 << rng.integers(8), data[at] + 1, rng.integers(256)]
    return spliced(data, at, at + 1, bytes([pick(rng, choices) % 256]))


def lies_among(rng, places):
    """Each field is as likely as any other, however often it comes."""
    fields = list(dict.fromkeys((place.path, place.wire) for place in places))
    # A false length seldom gets past the parser.
    numbers = [field for field in fields if field[1] not in (BINARY, LIST)]
    lies = {}
    for _ in some(rng):
        field = pick(rng, numbers if numbers and rng.random() < 0.85 else fields)
        place = pick(rng, [each for each in places if (each.path, each.wire) == field])
        lies[place] = lie(rng, place.value, huge=place.path[0] != SCHEMA or place.path[-1] != 2)
    return lies


def split_file(data):
    """What lies between the magic and the footer, and the footer."""
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    return data[4:start], data[start:-8]


def join_file(body, footer):
    return b"PAR1" + body + footer + len(footer).to_bytes(4, "little") + b"PAR1"


class WrittenFile:
    """A file from pyarrow, damaged as bytes."""

    def __init__(self, rng):
        self.sound = small_files.small_file(rng)
        self.body, self.footer = split_file(self.sound)
        self.places = find_places(self.footer)
        self.indexes = [
            (offset, length)
            for offset, length in zip(self.places, self.places[1:], strict=False)
            if INDEXES.get(offset.path) == length.path
        ]
        self.ways = [self.footer_numbers] * 4 + [self.page_bytes] * 2 + [self.lost_bytes]
        self.ways += [self.footer_bytes] + [self.index_numbers] * 4 * bool(self.indexes)
        self.ways += [self.arrow_schema] * (b"ARROW:schema" in self.footer)

    def footer_numbers(self, rng):
        return join_file(self.body, with_values(self.footer, lies_among(rng, self.places)))

    def footer_bytes(self, rng):
        """Names, statistics and the writer's version."""
        text = pick(rng, [place for place in self.places if place.wire == BINARY and place.value])
        at = text.end + int(rng.integers(text.value))
        return join_file(self.body, with_a_byte_changed(rng, self.footer, at))

    def index_numbers(self, rng):
        """The false index goes last, where its size may differ."""
        offset, length = pick(rng, self.indexes)
        index = self.body[offset.value - 4 :][: length.value]
        index = with_values(index, lies_among(rng, find_places(index)))
        moved = {offset: len(self.body) + 4, length: len(index)}
        return join_file(self.body + index, with_values(self.footer, moved))

    def arrow_schema(self, rng):
        text = [place for place in self.places if place.path == KEY_VALUE_TEXT][-1]
        start, end = text.end, text.end + text.value
        message = bytearray(base64.b64decode(self.footer[start:end]))
        at = pick(rng, [at for at, byte in enumerate(message) if byte])
        message[at] = lie(rng, message[at], huge=False) % 256
        return join_file(self.body, spliced(self.footer, start, end, base64.b64encode(message)))

    def page_bytes(self, rng):
        body = self.body
        for _ in some(rng):
            body = with_a_byte_changed(rng, body, int(rng.integers(len(body))))
        return join_file(body, self.footer)

    def lost_bytes(self, rng):
        start = int(rng.integers(len(self.body)))
        end = min(start + pick(rng, [1, 4, 64, 4096]), len(self.body))
        hole = pick(rng, [b"", bytes(end - start)])
        return join_file(spliced(self.body, start, end, hole), self.footer)


class MadeFile:
    """Two sibling leaves from page_writer, damaged before their pages are compressed and sized."""

    def __init__(self, rng):
        entries = pick(rng, [2, 9, 40, 40, 130, 300, 1100, 2100])
        first = small_files.small_column(rng, pick(rng, list(small_files.ENCODINGS)), entries)
        in_struct = len(first.nodes) > 1 and rng.random() < 0.7
        if in_struct:
            first = replace(first, nodes=[*first.nodes, ("leaf", pw.REQUIRED)])
        self.columns = [first, small_files.sibling_of(rng, first)] if in_struct else [first]
        self.chunks = [self.pages_of(rng, column) for column in self.columns]
        self.codec = pick(rng, list(pw.CODECS))
        self.sound = self.write(self.chunks)
        self.ways = [self.header_numbers, self.stream_numbers, self.stream_numbers, self.counts]
        self.ways += [self.stream_sizes, self.page_order] + [self.levels] * 2 * (
            first.highest[1] > 0
        )

    @staticmethod
    def pages_of(rng, column):
        encodings = rng.permutation(small_files.ENCODINGS[column.physical]).tolist()
        return small_files.random_pages(rng, column, encodings)

    def write(self, chunks, more_rows=0):
        group = pw.Group(self.columns[0].rows + more_rows, chunks)
        return pw.write_groups(self.columns, [group], self.codec)

    def with_page(self, rng, change):
        chunks = [list(pages) for pages in self.chunks]
        pages = pick(rng, chunks)
        at = rng.integers(len(pages))
        pages[at] = change(pages[at])
        return chunks

    def with_stream(self, rng, change):
        def change_page(page):
            names = [name for name in ("repetitions", "definitions") if getattr(page, name)]
            name = pick(rng, [*names, "values", "values"])
            return replace(page, **{name: change(getattr(page, name) or b"\0")})

        return self.write(self.with_page(rng, change_page))

    def header_numbers(self, rng):
        def change(page):
            ((number, details),) = page.details().items()
            size = len(page.repetitions + page.definitions + page.values)
            if rng.random() < 0.35:
                field, truth = pick(rng, [(1, page.kind), (2, size), (3, size)])
                return replace(page, lies={field: lie(rng, truth)})
            field = pick(rng, list(details))
            truth = details[field]
            told = not truth if isinstance(truth, bool) else lie(rng, truth)
            return replace(page, lies={number: details | {field: told}})

        return self.write(self.with_page(rng, change))

    def counts(self, rng):
        """The header, the chunk and maybe the row group agree on a count that the streams lack."""
        chunks = self.with_page(
            rng, lambda page: replace(page, entries=lie(rng, page.entries, huge=False))
        )
        more = sum(page.entries for pages in chunks for page in pages)
        more -= sum(page.entries for pages in self.chunks for page in pages)
        return self.write(chunks, pick(rng, [0, more, more]))

    def stream_numbers(self, rng):
        """Bit widths, run headers, delta headers and lengths, which are mostly at the front."""

        def change(stream):
            at = min(int(rng.integers(pick(rng, [1, 6, 12, len(stream)]))), len(stream) - 1)
            if rng.random() < 0.4:
                truth, end = read_varint(stream + b"\0", at)
                return spliced(stream, at, end, streams.varint(lie(rng, truth % 2**64) % 2**64))
            size = pick(rng, [1, 1, 4])
            told = lie(rng, int.from_bytes(stream[at : at + size], "little")) % 256**size
            return spliced(stream, at, at + size, told.to_bytes(size, "little"))

        return self.with_stream(rng, change)

    def stream_sizes(self, rng):
        def change(stream):
            at = int(rng.integers(len(stream)))
            return pick(rng, [stream[:at], stream[:-1], stream[at:], stream + stream[at:]])

        return self.with_stream(rng, change)

    def page_order(self, rng):
        chunks = [list(pages) for pages in self.chunks]
        pages = pick(rng, chunks)
        page = pick(rng, pick(rng, chunks))
        if page in pages and len(pages) > 1 and rng.random() < 0.7:
            pages.remove(page)
        if rng.random() < 0.6:
            pages.insert(rng.integers(len(pages) + 1), page)
        return self.write(chunks)

    def levels(self, rng):
        """One leaf's levels change, in a well-formed stream, and its sibling's don't."""
        which = rng.integers(len(self.columns))
        column = self.columns[which]
        kind = pick(rng, [0, 1]) if column.highest[0] else 1
        levels = [column.repetitions.copy(), column.definitions.copy()]
        at, other = rng.integers(len(column), size=2)
        if rng.random() < 0.4:  # every count stays true
            for each in levels:
                each[[at, other]] = each[[other, at]]
        else:
            levels[kind][at] = rng.integers(2 ** column.highest[kind].bit_length())
        changed = replace(column, repetitions=levels[0], definitions=levels[1])
        page = changed.page(kind=pick(rng, [pw.DATA_V1, pw.DATA_V2]), runs=streams.one_packed_run)
        return self.write([[page] if i == which else each for i, each in enumerate(self.chunks)])
