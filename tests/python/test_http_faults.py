"""What a web server's odd replies and failures do to a read."""

import io
import threading
import time

import pyarrow.parquet as pq
import pytest

import parquetry
from comparison import assert_same
from web_files import (
    DATA,
    GROUPS,
    ROWS,
    TABLE,
    file_of,
    refuse_briefly,
)

pytest.importorskip("fsspec")
pytest.importorskip("aiohttp")


def shorten(request):
    request.give(request.first, request.first + min(len(request.body), 50_000))


def start_early(request):
    request.give(max(request.first - 100, 0), request.first + len(request.body))


def hang_up(request):
    request.cut = 50_000


def fail_twice(request):
    if request.number in {0, 3}:
        request.refuse(503)
    elif request.number in {1, 4}:
        request.cut = 0


def ignore_ranges(request):
    request.give()


def ignore_ranges_from_the_end(request):
    if request.asked["Range"].startswith("bytes=-"):
        request.give()


def ignore_later_ranges(request):
    if request.number > 0:
        request.give()


@pytest.mark.parametrize(
    "fault",
    [
        *(shorten, start_early, hang_up, fail_twice),
        *(ignore_ranges, ignore_ranges_from_the_end, ignore_later_ranges),
    ],
)
def test_odd_replies_give_the_right_values(server, url, device, fault):
    server.fault = fault
    got = parquetry.read(url, ["a"], row_groups=[3, 19], device=device).to_arrow()
    assert_same(got, pq.ParquetFile(io.BytesIO(DATA)).read_row_groups([3, 19], ["a"]))
    assert fault is not ignore_ranges or len(server.requests) == 2


@pytest.mark.parametrize("status", [400, 404, 416, 501])
def test_a_server_that_refuses_ranges_from_the_end(server, url, status):
    server.fault = lambda request: "=-" in request.asked["Range"] and request.refuse(status)
    assert_same(parquetry.read(url, ["id"]).to_arrow(), TABLE.select(["id"]))


@pytest.mark.parametrize(
    ("status", "tries", "kind"),
    [(503, 4, ConnectionError), (429, 9, ConnectionError), (403, 2, PermissionError)],
)
def test_failures_name_the_range_and_keep_their_cause(server, url, status, tries, kind):
    server.fault = lambda request: request.number and refuse_briefly(request, status)
    place = f"{url}: bytes 4-{3 + parquetry.metadata(DATA).row_groups[0].chunks[0].compressed_size}"
    with pytest.raises(parquetry.SourceError, match=f"^{place}: .*answered {status}") as raised:
        parquetry.read(url, ["id"], row_groups=[0])
    assert isinstance(raised.value.__cause__, kind)
    assert len(server.requests) == 1 + tries
    server.reset()
    with pytest.raises(parquetry.SourceError, match=f"answered {status}") as raised:
        list(parquetry.scan(url))
    assert isinstance(raised.value.__cause__, kind)


@pytest.mark.parametrize("change", ["tag", "time", "size", "place", "untold", "whole"])
def test_other_bytes_are_an_error(server, url, change):
    def fault(request):
        if change == "time":
            request.headers["Last-Modified"] = str(request.number == 0)
        if change in {"time", "size"}:
            del request.headers["ETag"]
        if request.number == 0:
            return
        if change == "size":
            request.headers["Content-Range"] += "0"
        elif change == "place":
            request.give(request.first + 8, request.first + 8 + len(request.body))
        elif change == "untold":
            del request.headers["Content-Range"]
        elif change != "time":
            request.headers["ETag"] = '"new"'
        if change == "whole":
            request.give()

    server.fault = fault
    cause = {"place": "sent bytes from", "untold": "doesn't say"}.get(change, "has changed while")
    with pytest.raises(parquetry.SourceError, match=cause):
        parquetry.read(url, ["a"])


def test_missing_empty_and_small_files(server):
    with pytest.raises(parquetry.SourceError, match=r"none: the server answered 404"):
        parquetry.read(server.url("none"))
    with pytest.raises(parquetry.CorruptFileError, match=r"empty: .* only 0 bytes"):
        parquetry.read(server.put("empty", b""))
    server.fault = ignore_ranges
    server.reset()
    assert parquetry.read(server.put("small", file_of(TABLE.slice(0, 5)))).num_rows == 5
    assert len(server.requests) == 1


def test_a_file_is_copied_once_and_for_the_read_alone(server, url, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    server.fault = ignore_later_ranges
    with parquetry.scan(url, ["a"], batch_rows=1000) as batches:
        assert_same(next(batches).to_arrow(), TABLE.select(["a"]).slice(0, 1000))
        assert [copy.stat().st_size for copy in tmp_path.iterdir()] == [len(DATA)]
    deadline = time.monotonic() + 20
    while any(tmp_path.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not any(tmp_path.iterdir())


def test_connections_are_kept_and_the_version_is_pinned(server, url):
    for _ in range(3):
        parquetry.read(url, ["a"], row_groups=[0])
    assert len({request.client for request in server.requests}) == 1
    tags = [request.asked["If-Match"] for request in server.requests]
    assert tags == [None, server.files["a.parquet"][1]] * 3
    server.reset()
    server.fault = lambda request: request.number and request.refuse(412)
    with pytest.raises(parquetry.SourceError, match="has changed while"):
        parquetry.read(url)


def test_a_server_that_asks_for_a_pause_gets_it(server, url):
    times = []

    def slow_down(request):
        times.append(time.monotonic())
        if request.number < 5:
            refuse_briefly(request, 503, int(request.number == 0))
            request.body = b"<Error><Code>SlowDown</Code></Error>"

    server.fault = slow_down
    assert parquetry.metadata(url).num_rows == ROWS
    assert times[1] - times[0] >= 1


def test_a_straggler_is_sent_again(server, url):
    over = threading.Event()
    server.fault = lambda request: request.number == 1 and over.wait(50)
    got = parquetry.read(url, ["a"], row_groups=[0]).to_arrow()
    assert server.active == 1, "it waited for the straggler"
    over.set()
    assert_same(got, TABLE.select(["a"]).slice(0, ROWS // GROUPS))


def test_the_rest_of_a_reply_that_trickles_is_asked_for_again(server, url):
    server.fault = lambda request: setattr(request, "trickles", request.number == 1)
    got = parquetry.read(url, ["a"], row_groups=[0]).to_arrow()
    _, slow, rest = server.requests
    assert slow.first < rest.first < slow.first + len(slow.body)
    assert_same(got, TABLE.select(["a"]).slice(0, ROWS // GROUPS))
