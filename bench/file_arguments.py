"""The arguments by which the scripts here choose their Parquet files."""

from __future__ import annotations

import argparse
import re
from pathlib import Path


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, help="Parquet files, or folders of them")
    parser.add_argument("--only", default="", help="regular expression over the names")


def chosen_files(parser: argparse.ArgumentParser, args: argparse.Namespace) -> list[Path]:
    files = [
        file
        for path in args.paths
        for file in (sorted(path.glob("*.parquet")) if path.is_dir() else [path])
        if re.search(args.only, file.stem)
    ]
    if not files:
        parser.error("no Parquet file matches")
    return files
