#!/usr/bin/env python3
"""Times variant_fields beside a plain column and beside DuckDB, which also writes the files.

    variant.py DIR [--scale 1] [--device cuda] [--write-only] [--stages]

At scale 1, the extracted int64 field has 512 MiB.
"""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

import parquetry
from parquetry import _core
from streaming import median_ms
from verify import buffer_on

ROWS = 64 << 20
THREADS = 16
ID = "(hash(i) >> 1)::BIGINT"
EVENT = (
    f"{{'id': {ID}, 'kind': 'kind ' || i % 7, 'score': i % 1000 / 8, 'seen': i % 3 = 0}}::VARIANT"
)
# Each file's columns, and DuckDB's options beyond its defaults.
FILES = {
    "plain": (f"{ID} AS plain", ""),
    "shredded": (f"{EVENT} AS event, {ID} AS plain", ""),
    "unshredded": (f"{EVENT} AS event", ", SHREDDING {'event': 'NULL'}"),
}
ID_FIELD: dict[str, Any] = {"columns": [], "variant_fields": {"id": ("event", "$.id", "int64")}}
KIND_FIELD = {"columns": [], "variant_fields": {"kind": ("event", "$.kind", "string")}}
# For each file, the options of its reads.
JOBS: dict[str, dict[str, dict[str, Any]]] = {
    "plain": {"plain": {}},
    "shredded": {
        "plain": {"columns": ["plain"]},
        "id": ID_FIELD,
        "kind": KIND_FIELD,
        "whole, unshredded": {"columns": ["event"], "unshred_variants": True},
    },
    "unshredded": {"id": ID_FIELD, "kind": KIND_FIELD},
}


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def read_with_duckdb(engine: duckdb.DuckDBPyConnection, path: Path) -> object:
    return engine.sql(f"SELECT event.id::BIGINT FROM read_parquet({quoted(path)})").to_arrow_table()


def print_stages(source: Any, options: dict[str, Any]) -> None:
    profile = _core.ReadProfile()
    profile.detailed = True
    parquetry.read(source, _profile=profile, **options)
    for name, milliseconds in sorted(profile.stages, key=lambda stage: -stage[1])[:8]:
        print(f"    {name:40}{milliseconds:9.2f} ms")


def time_reads(path: Path, device: str, with_stages: bool) -> None:
    in_memory = buffer_on(device, path)
    for job, options in JOBS[path.stem].items():
        read = partial(parquetry.read, device=device, **options)
        times = [median_ms(partial(read, source)) for source in (in_memory, path)]
        print(f"{path.stem + ': ' + job:28}{times[0]:12.2f} ms{times[1]:12.2f} ms")
        if with_stages:
            print_stages(in_memory, {**options, "device": device})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--write-only", action="store_true")
    parser.add_argument("--stages", action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    paths = {name: arguments.folder / f"{name}.parquet" for name in FILES}
    engine = duckdb.connect(config={"threads": THREADS, "autoinstall_known_extensions": False})
    engine.sql("SET enable_progress_bar = false")
    for name, (column, options) in FILES.items():
        if not paths[name].exists():
            # Only a table is scanned by many threads.
            rows = f"range({int(ROWS * arguments.scale)}) numbers(i)"
            engine.sql(f"CREATE TABLE IF NOT EXISTS numbers AS FROM {rows}")
            query = f"SELECT {column} FROM numbers"
            engine.sql(f"COPY ({query}) TO {quoted(paths[name])} (FORMAT parquet{options})")
    if arguments.write_only:
        return

    print(f"{'':28}{'from memory':>15}{'from a file':>15}")
    for path in paths.values():
        time_reads(path, arguments.device, arguments.stages)
    want = parquetry.read(paths["plain"], device=arguments.device).to_arrow()["plain"]
    for name in ("shredded", "unshredded"):
        ours = parquetry.read(paths[name], device=arguments.device, **ID_FIELD).to_arrow()
        if not ours["id"].equals(want):
            raise SystemExit(f"the {name} field differs from the plain column")
        milliseconds = median_ms(partial(read_with_duckdb, engine, paths[name]), repeat=1)
        print(f"{name + ': id, by DuckDB':43}{milliseconds:12.2f} ms")


if __name__ == "__main__":
    main()
