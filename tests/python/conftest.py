import collections
import functools
import io
import os
import signal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetry
from range_server import RangeServer

# A shell's background job ignores Ctrl-C, and so would the children that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The tests' own servers are reached directly, whatever proxy is set.
os.environ["no_proxy"] = "127.0.0.1"
pytest.register_assert_rewrite("commands", "comparison", "reading")


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        file = io.BytesIO()
        pq.write_table(pa.table({"a": [1]}), file)
        try:
            parquetry.read(file.getvalue(), device="cuda")
        except parquetry.DeviceError as error:
            # Any other DeviceError is a GPU that failed, which must not pass for a missing one.
            if "no GPU can be used" not in str(error):
                raise
            pytest.skip(str(error))
    return request.param


@pytest.fixture
def read(device, tmp_path):
    """read(data, **options): see reading.read_every_way."""
    from reading import read_every_way

    return functools.partial(read_every_way, device=device, path=tmp_path / "file.parquet")


@pytest.fixture
def write(tmp_path):
    """write(columns, name, **options) has pyarrow write a file, and gives its path."""

    def write(columns, name="table.parquet", **options):
        pq.write_table(pa.table(columns), tmp_path / name, **options)
        return tmp_path / name

    return write


def pytest_terminal_summary(terminalreporter):
    """Sums what tests have recorded as "counts", over all of xdist's workers."""
    counts = collections.Counter()
    for report in terminalreporter.getreports("passed"):
        counts.update(dict(report.user_properties).get("counts", {}))
    for name, count in sorted(counts.items()):
        terminalreporter.write_line(f"{count:8} {name}")


@pytest.fixture
def server():
    with RangeServer() as server:
        yield server


@pytest.fixture
def url(server):
    from web_files import DATA

    return server.put("a.parquet", DATA)
