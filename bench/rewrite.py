#!/usr/bin/env python3
"""Write a file again as DuckDB or Polars does, at its defaults and uncompressed.

rewrite.py FILE DIR --writers duckdb polars
"""

from __future__ import annotations

import argparse
from pathlib import Path


def with_duckdb(source: Path, default: Path, uncompressed: Path) -> None:
    import duckdb

    rows = duckdb.read_parquet(str(source))
    rows.write_parquet(str(default))
    rows.write_parquet(str(uncompressed), compression="uncompressed")


def with_polars(source: Path, default: Path, uncompressed: Path) -> None:
    import polars

    rows = polars.read_parquet(source)
    rows.write_parquet(default)
    rows.write_parquet(uncompressed, compression="uncompressed")


WRITERS = {"duckdb": with_duckdb, "polars": with_polars}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("file", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--writers", nargs="+", choices=WRITERS, default=list(WRITERS))
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for writer in args.writers:
        stem = args.folder / f"{args.file.stem}-{writer}"
        WRITERS[writer](args.file, Path(f"{stem}.parquet"), Path(f"{stem}_none.parquet"))


if __name__ == "__main__":
    main()
