"""Times reads from a web server on 127.0.0.1 that adds latency and limits each connection, beside
pyarrow's and Polars's, and beside plain connections that only receive the large file."""

import argparse
import contextlib
import multiprocessing
import os
import re
import socket
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import parquetry

COLUMNS, GROUPS, SMALL_ROWS, PIECE = 12, 50, 1000, 1 << 20
# A read is not repeated once its repeats have taken this long.
MOST_SECONDS = 3
# It gives the number of rows.
Read = Callable[[], int]


class Server(ThreadingHTTPServer):
    def __init__(self, listener: socket.socket, folder: Path, arguments: argparse.Namespace):
        self.folder, self.latency, self.rate = folder, arguments.latency, arguments.rate * 1e6
        self.requests: list[str] = []
        # The size of each piece that was sent.
        self.pieces: list[int] = []
        super().__init__(listener.getsockname(), Handler, bind_and_activate=False)
        self.socket = listener

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client may hang up."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_GET(self) -> None:
        time.sleep(self.server.latency)
        with open(self.server.folder / Path(self.path).name, "rb") as file:
            begin, end = self.send_head(os.fstat(file.fileno()).st_size)
            start = time.perf_counter()
            step = PIECE if self.server.rate else max(end - begin, 1)
            for at in range(begin, end, step):
                size = min(step, end - at)
                if self.server.rate:
                    due = start + (at + size - begin) / self.server.rate
                    time.sleep(max(due - time.perf_counter(), 0))
                self.server.pieces.append(size)
                self.connection.sendfile(file, at, size)

    def do_HEAD(self) -> None:
        time.sleep(self.server.latency)
        self.send_head((self.server.folder / Path(self.path).name).stat().st_size)

    def send_head(self, size: int) -> tuple[int, int]:
        self.server.requests.append(self.path)
        begin, end = 0, size
        asked = re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", ""))
        self.send_response(206 if asked else 200)
        if asked:
            begin = int(asked[1]) if asked[1] else max(size - int(asked[2]), 0)
            end = min(int(asked[2]) + 1, size) if asked[1] and asked[2] else size
            self.send_header("Content-Range", f"bytes {begin}-{end - 1}/{size}")
        self.send_header("Content-Length", str(end - begin))
        self.send_header("ETag", '"1"')
        self.end_headers()
        return begin, end

    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve(
    listener: socket.socket, folder: Path, arguments: argparse.Namespace, pipe: Connection
) -> None:
    server = Server(listener, folder, arguments)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    pipe.send((0, 0))
    while pipe.recv():
        pipe.send((len(server.requests), sum(server.pieces)))
        server.requests.clear()
        server.pieces.clear()


class Servers:
    """Processes that share a port, so that no request waits for a reader's GIL or another's."""

    def __init__(self, folder: Path, arguments: argparse.Namespace) -> None:
        spawning = multiprocessing.get_context("spawn")
        self.port = 0
        self.pipes: list[Connection] = []
        for _ in range(min(len(os.sched_getaffinity(0)), 8)):
            listener = socket.create_server(("127.0.0.1", self.port), backlog=1024, reuse_port=True)
            self.port = listener.getsockname()[1]
            pipe, far_end = spawning.Pipe()
            given = (listener, folder, arguments, far_end)
            spawning.Process(target=serve, args=given, daemon=True).start()
            self.pipes.append(pipe)
        for pipe in self.pipes:
            pipe.recv()

    def take_counts(self) -> tuple[int, int]:
        """The requests and the bytes since the last call."""
        for pipe in self.pipes:
            pipe.send(True)
        requests, sizes = zip(*(pipe.recv() for pipe in self.pipes), strict=True)
        return sum(requests), sum(sizes)

    def close(self) -> None:
        for pipe in self.pipes:
            pipe.send(False)


def write_files(folder: Path, arguments: argparse.Namespace) -> None:
    rows = arguments.rows
    noise = np.random.default_rng(0).random((COLUMNS - 1, rows))
    table = pa.table({"id": np.arange(rows), **{f"c{i}": row for i, row in enumerate(noise)}})
    options = {"use_dictionary": False, "write_page_index": True}
    groups = {"row_group_size": rows // GROUPS, "data_page_size": 32768}
    pq.write_table(table, folder / "table", **options, **groups)
    (folder / "large").symlink_to((arguments.large or folder / "table").resolve())
    for index in range(arguments.files):
        part = table.slice(index * SMALL_ROWS % rows, SMALL_ROWS)
        pq.write_table(part, folder / f"small{index}", **options)


def receive_plainly(port: int, size: int, connections: int) -> int:
    def receive(index: int) -> None:
        begin, end = (size * part // connections for part in (index, index + 1))
        connection, buffer = HTTPConnection("127.0.0.1", port), bytearray(PIECE)
        connection.request("GET", "/large", headers={"Range": f"bytes={begin}-{end - 1}"})
        reply = connection.getresponse()
        while reply.readinto(buffer):
            pass
        connection.close()

    with ThreadPoolExecutor(connections) as pool:
        return len(list(pool.map(receive, range(connections))))


def cases(root: str, arguments: argparse.Namespace) -> dict[str, dict[str, Read]]:
    web = fsspec.filesystem("http", cache_type="none")  # so that pyarrow gets only what it asks for
    table, small = root + "table", [f"{root}small{index}" for index in range(arguments.files)]

    def polars_scan(source: Any) -> Any:
        import polars

        return polars.scan_parquet(source)

    def reads(source: Any, columns: Any = None, below: Any = None) -> dict[str, Read]:
        options: dict[str, Any] = {"columns": columns}
        if below:
            options["filters"] = [(below[0], "<", below[1])]

        def polars_read() -> int:
            import polars

            frame = polars_scan(source).select(columns or polars.all())
            return len(
                (frame.filter(polars.col(below[0]) < below[1]) if below else frame).collect()
            )

        return {
            "parquetry": lambda: (
                parquetry.read(source, device=arguments.device, **options).num_rows
            ),
            "pyarrow": lambda: pq.read_table(source, filesystem=web, **options).num_rows,
            "polars": polars_read,
        }

    def our_scan() -> int:
        batches = parquetry.scan(table, batch_rows=8192, device=arguments.device)
        return sum(batch.num_rows for batch in batches)

    def pyarrow_scan() -> int:
        with pq.ParquetFile(table, filesystem=web, pre_buffer=True) as file:
            return sum(batch.num_rows for batch in file.iter_batches(8192))

    return {
        "all columns": reads(root + "large"),
        "2 of 12 columns": reads(table, ["c2", "c8"]),
        "one row, by a filter": reads(table, below=("id", 1)),
        "half the rows, by a filter": reads(table, below=("c0", 0.5)),
        "batches of 8,192 rows": {
            "parquetry": our_scan,
            "pyarrow": pyarrow_scan,
            "polars": lambda: sum(map(len, polars_scan(table).collect_batches(chunk_size=8192))),
        },
        "one small file": reads(small[0]),
        f"{len(small):,} small files": reads(small),
    }


def measure(name: str, reader: str, read: Read, repeat: int, servers: Servers) -> int:
    times: list[float] = []
    while len(times) < repeat and sum(times) < MOST_SECONDS:
        start = time.perf_counter()
        rows = read()
        times.append(time.perf_counter() - start)
        requests, size = servers.take_counts()
    seconds = statistics.median(times)
    figures = f"{times[0] * 1000:.0f} | {seconds * 1000:.0f} | {requests} | {size / 1e6:.1f}"
    figures += f" | {size / seconds / 1e9:.2f}"
    print(f"| {name} | {reader} | {figures} |", flush=True)
    return rows


def compare(folder: Path, arguments: argparse.Namespace, servers: Servers) -> None:
    port, size = servers.port, (folder / "large").stat().st_size
    print("| read | by | first, ms | median, ms | requests | MB | GB/s |")
    print("|---|---|--:|--:|--:|--:|--:|")
    measure(
        "the large file's bytes",
        f"{arguments.connections} plain connections",
        lambda: receive_plainly(port, size, arguments.connections),
        arguments.repeat,
        servers,
    )
    for name, reads in cases(f"http://127.0.0.1:{port}/", arguments).items():
        if not re.search(arguments.only, name):
            continue
        rows = {measure(name, by, reads[by], arguments.repeat, servers) for by in arguments.readers}
        if len(rows) != 1:
            sys.exit(f"{name}: the readers disagree on the number of rows")


def main() -> None:
    readers = ["parquetry", "pyarrow", "polars"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=0.03, help="seconds for each request")
    parser.add_argument("--rate", type=float, default=100, help="MB/s for each connection, or 0")
    parser.add_argument("--connections", type=int, default=8, help="how many plain ones")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of 96 bytes")
    parser.add_argument("--files", type=int, default=1000, help="how many small ones")
    parser.add_argument("--large", type=Path, help="a file of your own, for the whole read")
    parser.add_argument("--only", default="", help="regular expression over the reads' names")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--readers", nargs="+", choices=readers, default=readers)
    parser.add_argument("--repeat", type=int, default=3)
    arguments = parser.parse_args()
    os.environ["no_proxy"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as name:
        write_files(Path(name), arguments)
        with contextlib.closing(Servers(Path(name), arguments)) as servers:
            compare(Path(name), arguments, servers)


if __name__ == "__main__":
    main()
