"""Time TPC-H in Polars and DuckDB, through parquetry and through each engine's own reader.

The folder has a file for each table, as from `tpchgen-cli parquet -s 10 -o FOLDER`. A time includes
opening the files. It fails if an answer through parquetry is not the engine's own.
"""

import argparse
import functools
import inspect
import math
import re
import statistics
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import duckdb
import polars as pl

import parquetry
import parquetry.duckdb
import parquetry.polars
import tpch_polars
import tpch_sql
from parquetry._engine import EngineFiles

TABLES = ("customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier")
Rows = list[tuple[Any, ...]]


class Benchmark:
    def __init__(self, folder: Path, device: str) -> None:
        self.paths = {table: str(folder / f"{table}.parquet") for table in TABLES}
        self.device = device
        self.scale = parquetry.Reader(self.paths["supplier"]).num_rows / 10_000
        self.connection = duckdb.connect(config={"autoinstall_known_extensions": False})

    def polars(self, query: int, ours: bool) -> Callable[[], Rows]:
        def argument(name: str) -> Any:
            if name == "scale":
                return self.scale
            if ours:
                return parquetry.polars.scan_parquet(self.paths[name], device=self.device)
            return pl.scan_parquet(self.paths[name])

        function = tpch_polars.QUERIES[query]
        frame = function(*map(argument, inspect.signature(function).parameters)).collect()
        return frame.rows  # type: ignore[no-any-return]

    def duckdb(self, query: int, ours: bool) -> Callable[[], Rows]:
        text = tpch_sql.QUERIES[query].format(scale=self.scale)
        for table, path in self.paths.items():
            if not re.search(rf"\b{table}\b", text):
                continue
            if ours:
                relation = parquetry.duckdb.read_parquet(path, self.connection, device=self.device)
            else:
                relation = self.connection.read_parquet(path)
            relation.create_view(table)
        result = self.connection.sql(text).to_arrow_table()
        return lambda: list(zip(*(column.to_pylist() for column in result.columns), strict=True))


def engine_alone(run: Callable[[], object], repeats: int) -> float:
    """The engine's milliseconds if the batches wait in host memory, which no reader can better."""
    batches = EngineFiles.batches
    ready: dict[str, list[Any]] = {}

    def replay(files: EngineFiles, *request: Any) -> Iterator[Any]:
        if (key := repr(request)) not in ready:
            ready[key] = list(batches(files, *request))
        return iter(ready[key])

    with mock.patch.object(EngineFiles, "batches", replay):
        run()
        return 1000 * min(timeit.repeat(run, number=1, repeat=repeats))


def are_equal(some: Rows, others: Rows) -> bool:
    """A sum of floats depends on their order."""
    return len(some) == len(others) and all(
        a == b or (isinstance(a, float) and math.isclose(a, b, rel_tol=1e-9))
        for row, other in zip(some, others, strict=True)
        for a, b in zip(row, other, strict=True)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--engines", nargs="+", default=["polars", "duckdb"])
    parser.add_argument("--queries", nargs="+", type=int, default=list(tpch_sql.QUERIES))
    parser.add_argument("--repeats", type=int, default=3, help="the least time counts")
    parser.add_argument("--engine-alone", action="store_true", help=engine_alone.__doc__)
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments.folder, arguments.device)
    wrong = 0
    print("engine query own_ms parquetry_ms speedup" + " engine_alone_ms" * arguments.engine_alone)
    for engine in arguments.engines:
        run = getattr(benchmark, engine)
        run(1, True)  # A process's first read starts CUDA and fills the memory pools.
        speedups = []
        for query in arguments.queries:
            times: dict[bool, list[float]] = {False: [], True: []}
            answers = []
            for ours in [False, True] * arguments.repeats:
                start = time.perf_counter()
                rows = run(query, ours)
                times[ours].append(1000 * (time.perf_counter() - start))
                answers.append(rows())
            is_right = all(are_equal(answers[0], answer) for answer in answers)
            wrong += not is_right
            own, through = min(times[False]), min(times[True])
            speedups.append(own / through)
            line = f"{engine} {query} {own:.0f} {through:.0f} {own / through:.2f}"
            if arguments.engine_alone:
                alone = engine_alone(functools.partial(run, query, True), arguments.repeats)
                line += f" {alone:.0f}"
            print(line if is_right else f"{line} WRONG")
        print(f"{engine}: geometric mean {statistics.geometric_mean(speedups):.2f}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
