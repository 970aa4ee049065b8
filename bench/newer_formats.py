#!/usr/bin/env python3
"""Write the workloads of ALP, encryption and bounding boxes, and time each beside its yardstick.

    newer_formats.py DIR [--only REGEX] [--scale 0.02] [--device cuda]

alp        from the device's memory (a GPU needs CuPy), beside type-float_split
encrypted  lineitem from a cached file, beside pyarrow and beside the same file in plain
box        a filter that no statistics help, from the device's memory, beside the whole read

At scale 1 each file decodes to about 512 MiB. Results are checked before they are timed.
"""

from __future__ import annotations

import argparse
import importlib
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe

import parquetry
import workloads
from python_reads import warm
from verify import buffer_on

sys.path.append(str(Path(__file__).parent.parent / "tests/python"))
alp_writer, page_writer, thrift_places = map(
    importlib.import_module, ["alp_writer", "page_writer", "thrift_places"]
)

KEY = bytes(range(32))
COLUMNS, GROUP_ROWS, PAGE_ROWS = 64, 1 << 20, 20_000
# The type, and the share of values that are no short decimals.
ALP = {"alp-float": ("f4", 0.0), "alp-double": ("f8", 0.0), "alp-float_exceptions10": ("f4", 0.1)}
ENCRYPTED = {"encrypted-lineitem_gcm": "AES_GCM_V1", "encrypted-lineitem_ctr": "AES_GCM_CTR_V1"}
# The points of each geometry.
BOXES = {"box-points": 1, "box-lines": 16, "box-long_lines": 1000}
BOX = (0.0, 0.0, 10.0, 10.0)


def prices(name: str, column: int, rows: int) -> pa.Array:
    """With type-float_split's share of nulls."""
    dtype, odd = ALP[name]
    rng = np.random.default_rng(column)
    values = rng.standard_normal(rows) * 100
    values = np.where(rng.random(rows) < odd, values, values.round(2)).astype(dtype)
    return workloads.with_nulls(rng, pa.array(values), 0.01)


def definition_levels(part: pa.Array, values_size: int) -> bytes:
    """As pyarrow writes them, so that only the values differ from the yardstick's."""
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"a": part}), sink, compression="none", use_dictionary=False)
    data: bytes = sink.getvalue().to_pybytes()
    end = 4 + pq.read_metadata(pa.BufferReader(data)).row_group(0).column(0).total_compressed_size
    # The header's second number is twice the body's size.
    return data[end - thrift_places.read_varint(data, 7)[0] // 2 : end - values_size]


def alp_chunks(name: str, rows: int, column: int) -> list[list[Any]]:
    array = prices(name, column, rows)
    sample = array[:1024].drop_null().to_numpy()
    pairs = [(e, f) for e in range(11 if sample.itemsize == 4 else 19) for f in range(e + 1)]
    best = min(pairs, key=lambda pair: len(alp_writer.vector(sample, *pair)))

    def page(part: pa.Array) -> Any:
        values = part.drop_null().to_numpy()
        stream = alp_writer.stream(values, 10, lambda some: alp_writer.vector(some, *best))
        levels = definition_levels(part, values.nbytes)
        return page_writer.Page(len(part), stream, alp_writer.ALP, definitions=levels)

    groups = [array[at : at + GROUP_ROWS] for at in range(0, rows, GROUP_ROWS)]
    return [[page(g[at : at + PAGE_ROWS]) for at in range(0, len(g), PAGE_ROWS)] for g in groups]


def write_alp(path: Path, size: int, pool: ProcessPoolExecutor) -> None:
    width = np.dtype(ALP[path.stem][0]).itemsize
    rows = int(size / COLUMNS / (width + 1 / 8))
    physical = page_writer.FLOAT if width == 4 else page_writer.DOUBLE
    nodes = [[(f"c{i}", page_writer.OPTIONAL)] for i in range(COLUMNS)]
    columns = [page_writer.Column(own, physical, None, None, None) for own in nodes]
    by_column = pool.map(partial(alp_chunks, path.stem, rows), range(COLUMNS))
    groups = [
        page_writer.Group(sum(page.entries for page in chunks[0]), chunks)
        for chunks in zip(*by_column, strict=True)
    ]
    path.write_bytes(page_writer.write_groups(columns, groups))


def write_encrypted(path: Path, size: int) -> None:
    table = workloads.lineitem(np.random.default_rng(0), size)
    options = {"compression": "snappy", "max_rows_per_page": PAGE_ROWS}
    properties = pe.create_encryption_properties(KEY, encryption_algorithm=ENCRYPTED[path.stem])
    pq.write_table(table, path, encryption_properties=properties, **options)
    pq.write_table(table, path.with_suffix(".plain"), **options)


def write_geometries(path: Path, size: int) -> None:
    """The column `inside` is the filter's right answer."""
    points, rng = BOXES[path.stem], np.random.default_rng(0)
    head = b"\1\1\0\0\0" if points == 1 else b"\1\2\0\0\0" + points.to_bytes(4, "little")
    layout = np.dtype([("head", f"S{len(head)}"), ("points", "f8", (points, 2))])
    rows = np.empty(size // (layout.itemsize + 4), layout)
    rows["head"] = head
    rows["points"] = rng.uniform(-80, 80, (len(rows), 1, 2)) + rng.random((points, 2))
    reaches = (rows["points"].max(1) >= BOX[:2]) & (rows["points"].min(1) <= BOX[2:])
    buffers = [None, pa.py_buffer(rows.view("u1"))]
    wkb = pa.Array.from_buffers(pa.binary(layout.itemsize), len(rows), buffers).cast("binary")
    table = pa.table({"inside": reaches.all(1), "geometry": wkb})
    pq.write_table(table, path, compression="none", use_dictionary=False, write_statistics=False)


def time_alp(path: Path, device: str) -> dict[str, float]:
    read = partial(parquetry.read, device=device)
    table = read(path).to_arrow()
    for column in (0, COLUMNS - 1):
        assert table[column].chunk(0).equals(prices(path.stem, column, table.num_rows))
    split = path.with_stem("type-float_split")
    return {
        "parquetry": warm(read, buffer_on(device, path), 25),
        split.stem: warm(read, buffer_on(device, split), 25),
    }


def time_encrypted(path: Path, device: str) -> dict[str, float]:
    ours = partial(parquetry.read, keys=KEY, device=device)
    theirs = partial(pq.read_table, decryption_properties=pe.create_decryption_properties(KEY))
    assert ours(path).to_arrow().equals(theirs(path))
    return {
        "parquetry": warm(ours, path),
        "pyarrow": warm(theirs, path, 5),
        "not encrypted": warm(ours, path.with_suffix(".plain")),
    }


def time_box(path: Path, device: str) -> dict[str, float]:
    whole = partial(parquetry.read, device=device)
    filtered = partial(whole, filters=[("geometry", "intersects", BOX)])
    inside = pq.read_table(path, columns=["inside"])["inside"].to_numpy()
    found = filtered(path, columns=[], position_column="row").to_arrow()["row"]
    assert np.array_equal(found, np.flatnonzero(inside))
    buffer = buffer_on(device, path)
    return {"parquetry": warm(filtered, buffer), "no filter": warm(whole, buffer)}


def write_missing(paths: list[Path], scale: float) -> None:
    size, folder = int(workloads.FULL_SIZE * scale), paths[0].parent
    missing = [path for path in paths if not path.exists()]
    with ProcessPoolExecutor() as pool:
        jobs: list[Any] = [
            pool.submit(write_geometries if path.stem in BOXES else write_encrypted, path, size)
            for path in missing
            if path.stem not in ALP
        ]
        if alp := [path for path in missing if path.stem in ALP]:
            jobs.append(pool.submit(workloads.write, "type-float_split", folder, scale, 0))
        for path in alp:
            write_alp(path, size, pool)
        for job in jobs:
            job.result()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="files that are there already are kept")
    parser.add_argument("--only", default="", help="regular expression over the names")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()
    names = [name for name in [*ALP, *ENCRYPTED, *BOXES] if re.search(args.only, name)]
    if not names:
        parser.error("no workload matches")
    paths = [args.folder / f"{name}.parquet" for name in names]
    args.folder.mkdir(parents=True, exist_ok=True)
    write_missing(paths, args.scale)
    for path in paths:
        timer = time_alp if path.stem in ALP else time_box if path.stem in BOXES else time_encrypted
        times = ", ".join(f"{who} {ms:.2f} ms" for who, ms in timer(path, args.device).items())
        print(f"{path.stem} ({path.stat().st_size >> 20} MiB): {times}", flush=True)


if __name__ == "__main__":
    main()
