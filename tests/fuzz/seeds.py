"""Writes the fuzzer's first inputs into a folder for each target. targets.hpp has their forms."""

import base64
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from variant_seeds import variant_seed, variant_value_seed

import page_streams as streams
import page_writer as pw
from alp_writer import ALP
from damage import split_file
from encrypting import FORMS, with_key
from random_tables import pick, random_page_options
from reading import write_with_pyarrow
from small_files import ENCODINGS, random_pages, small_column, small_file
from wkb_writer import random_geometry

SEPARATOR = b"\xc0||\xc1"
SEEDS_PER_TARGET = 60
NOT_CONVERTED = 255
NUMBERS = [pw.INT32, pw.INT64, pw.FLOAT, pw.DOUBLE, pw.FIXED_LEN_BYTE_ARRAY]
# The types and encodings of each decoder's target, the latter in the order of main.cpp.
DECODERS = {
    "plain": ([*NUMBERS, pw.INT96], [pw.PLAIN]),
    "plain_strings": ([pw.BYTE_ARRAY], [pw.PLAIN]),
    "dictionary": (
        [pw.INT32, pw.INT64, pw.INT96, pw.BYTE_ARRAY, pw.BYTE_ARRAY, pw.FIXED_LEN_BYTE_ARRAY],
        [pw.DICTIONARY, pw.PLAIN],
    ),
    "booleans": ([pw.BOOLEAN], [pw.RLE, pw.PLAIN, pw.DICTIONARY]),
    "split": (NUMBERS, [pw.SPLIT]),
    "alp": ([pw.FLOAT, pw.DOUBLE], [ALP]),
    "delta_integers": ([pw.INT32, pw.INT64], [pw.DELTA]),
    "delta_lengths": ([pw.BYTE_ARRAY], [pw.DELTA_LENGTHS]),
    "delta_prefixes": ([pw.BYTE_ARRAY, pw.FIXED_LEN_BYTE_ARRAY], [pw.DELTA_PREFIXES]),
}


def selection(rng, rows):
    wanted = int(rng.integers(16) & rng.integers(16)) | pick(rng, [0] * 12 + [13, 14, 15]) << 4
    skip, count = rng.integers(rows + 1, size=2).tolist()
    seed = int(rng.integers(1 << 16))
    return struct.pack("<B4H", wanted, skip, count, seed, pick(rng, [rows // 3, 2000]))


def column_part(column):
    width = column.annotation.get(8, 0) // 2 or getattr(column.values, "itemsize", 0)
    converted = column.annotation.get(6, NOT_CONVERTED)
    head = struct.pack("<3BH", column.physical, width, converted, column.rows)
    return head + bytes(kind for _, kind in column.nodes)


def page_parts(page, encodings):
    packed = page.level_encoding == pw.BIT_PACKED
    form = 4 if page.kind == pw.DICTIONARY_PAGE else encodings.index(page.encoding) << 3
    form |= (page.kind == pw.DATA_V2) | packed << 1
    length = 4 if page.kind == pw.DATA_V1 and not packed else 0
    levels = [page.repetitions[length:], page.definitions[length:]]
    return [struct.pack("<BH", form, page.entries), *levels, page.values]


def decoder_seed(rng, types, encodings):
    column = small_column(rng, pick(rng, types), pick(rng, [1, 9, 40, 40, 130, 300, 1100, 2100]))
    pages = random_pages(rng, column, encodings)
    parts = [part for page in pages for part in page_parts(page, encodings)]
    return [selection(rng, column.rows), column_part(column), *parts]


def page_headers_seed(rng):
    physical = pick(rng, list(ENCODINGS))
    column = small_column(rng, physical, pick(rng, [3, 30, 90]))
    pages = random_pages(rng, column, list(ENCODINGS[physical]), most=pick(rng, [2, 5, 30]))
    codec = pick(rng, [*pw.CODECS, None, None, None])
    for page in pages:
        page.checksum = rng.random() < 0.05
    head = struct.pack("<H2B", len(column), pw.CODECS[codec], len(pages))
    chunk = b"".join(page.serialize(codec) for page in pages)
    return [selection(rng, column.rows), column_part(column), head, chunk]


def footer_seed(rng):
    return [split_file(small_file(rng, store_schema=False))[1]]


def arrow_schema_seed(rng):
    written = pq.read_metadata(pa.BufferReader(small_file(rng, store_schema=True, rows=1)))
    empty = pa.BufferOutputStream()
    pq.ParquetWriter(empty, written.schema.to_arrow_schema(), store_schema=False).close()
    message = base64.b64decode(written.metadata[b"ARROW:schema"])
    return [split_file(empty.getvalue().to_pybytes())[1], message]


def read_seed(rng):
    data = small_file(rng)
    pages, footer = split_file(data)
    form = pick(rng, [0, 0, 0, 1, 2])
    wanted = int(rng.integers(256) & rng.integers(256))
    more = bytes([form, wanted]) + rng.choice([0, 0, 0, 1, 2, 6], 30).astype("u1").tobytes()
    rows = pq.read_metadata(pa.BufferReader(data)).num_rows
    return [selection(rng, rows), more, pages, footer, *[footer] * (form >> 1)]


def encrypted_seed(rng):
    """Changed pages get past CTR, and on to the decoders."""
    table = pa.table({"c0": pa.array(rng.integers(9, size=40), mask=rng.random(40) < 0.2)})
    options = random_page_options(rng, 2000) | {"max_rows_per_page": 15, "write_page_index": True}
    data = write_with_pyarrow(table, **options, **with_key(**pick(rng, FORMS)))
    return [selection(rng, table.num_rows), rng.bytes(1), data]


def plain_bytes(rng):
    """Page bodies, and at times a long stretch of repeats."""
    entries = pick(rng, [5, 30, 30, 100, 100, 400, 1500])
    column = small_column(rng, pick(rng, [pw.INT32, pw.DOUBLE, pw.BYTE_ARRAY]), entries)
    plain = streams.plain(column.values) + b"end"
    if rng.random() < 0.2:
        plain += plain[: rng.integers(1, 300)] * pick(rng, [10, 100]) + plain[::-1]
    if rng.random() < 0.05:
        plain += rng.integers(4, size=40_000, dtype="u1").tobytes()
    return plain[:135_000]


def compressed(rng, codec, plain):
    if codec != "gzip":
        level = None if codec == "snappy" else pick(rng, [1, 3, 9, 12])
        return pa.Codec(codec, level).compress(plain, asbytes=True)
    strategy = pick(rng, [zlib.Z_DEFAULT_STRATEGY] * 3 + [zlib.Z_FIXED, zlib.Z_RLE])
    deflate = zlib.compressobj(pick(rng, [0, 1, 6, 9]), wbits=-15, strategy=strategy)
    cut = int(rng.integers(len(plain)))
    front = deflate.compress(plain[:cut]) + deflate.flush(pick(rng, [0, 0, zlib.Z_SYNC_FLUSH]))
    return front + deflate.compress(plain[cut:]) + deflate.flush()


def codec_seed(rng, codec):
    plains = [plain_bytes(rng) for _ in range(pick(rng, [1, 1, 1, 1, 2]))]
    heads = [bytes([rng.integers(16)]) + (len(each) - 1).to_bytes(3, "little") for each in plains]
    return [head + compressed(rng, codec, each) for head, each in zip(heads, plains, strict=True)]


TARGETS = {
    "footer": footer_seed,
    "arrow_schema": arrow_schema_seed,
    "page_headers": page_headers_seed,
    **{name: lambda rng, of=of: decoder_seed(rng, *of) for name, of in DECODERS.items()},
    "snappy": lambda rng: codec_seed(rng, "snappy"),
    "lz4": lambda rng: codec_seed(rng, "lz4_raw"),
    "zstd": lambda rng: codec_seed(rng, "zstd"),
    "gzip": lambda rng: codec_seed(rng, "gzip"),
    "variant_value": variant_value_seed,
    "variant": lambda rng: [selection(rng, 8), *variant_seed(rng)],
    "read": read_seed,
    "encrypted": encrypted_seed,
    "wkb": lambda rng: [rng.bytes(4), random_geometry(rng, np.zeros(2))[0]],
}


def main(root):
    for name, make in TARGETS.items():
        folder = root / name
        folder.mkdir(parents=True, exist_ok=True)
        for seed in range(SEEDS_PER_TARGET * (4 if name == "read" else 1)):
            rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
            (folder / f"seed-{seed}").write_bytes(SEPARATOR.join(make(rng)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
