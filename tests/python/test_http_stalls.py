"""Giving up a read while a web server stalls."""

import contextlib
import signal
import subprocess
import sys
import threading
import time

import pytest

import parquetry
from commands import command, terminal

pytest.importorskip("fsspec")
pytest.importorskip("aiohttp")


def test_a_long_fetch_shows_progress(url, stalled):
    with terminal() as screen:
        child = subprocess.Popen(command("cat", url), stderr=screen.device)
        try:
            screen.read_until(b"0.3 MB fetched")
        finally:
            child.kill()
            child.wait()


@pytest.fixture
def stalled(server):
    """An event that is set once a request for pages has come. None of them is answered."""
    asked, over = threading.Event(), threading.Event()
    server.fault = lambda request: request.number and (asked.set(), over.wait(60))
    yield asked
    over.set()


@contextlib.contextmanager
def running(arguments):
    pipe = subprocess.PIPE
    with subprocess.Popen(arguments, stdin=pipe, stderr=pipe, text=True) as child:
        try:
            yield child
        finally:
            child.kill()


def test_a_scan_is_closed_by_another_thread_while_the_server_stalls(url, stalled):
    before = set(threading.enumerate())
    batches = parquetry.scan(url)
    (dispatcher,) = (t for t in set(threading.enumerate()) - before if t.name == "parquetry")
    taken = []
    taker = threading.Thread(target=lambda: taken.extend(batches))
    taker.start()
    assert stalled.wait(20)
    started = time.monotonic()
    batches.close()
    taker.join(20)
    assert (taker.is_alive(), taken) == (False, [])
    dispatcher.join(20)
    assert not dispatcher.is_alive()
    assert time.monotonic() - started < 30, "it waited for the server"


@pytest.mark.parametrize(
    "call",
    [
        "parquetry.read(url)",
        "parquetry.read(url, ['a'])",
        "next(parquetry.scan(url, batch_rows=10))",
        "parquetry.plan([url] * 3)",
        "parquetry.metadata(url), parquetry.metadata(url)",
    ],
)
def test_ctrl_c_while_the_server_stalls(url, stalled, call):
    script = f"import signal, parquetry; signal.signal(2, signal.default_int_handler); {call}"
    with running([sys.executable, "-c", f"url = {url!r}; {script}"]) as child:
        assert stalled.wait(30)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=30)[1].rstrip().endswith("KeyboardInterrupt")


@pytest.mark.parametrize(
    "start",
    [
        "threading.Thread(target=next, args=[parquetry.scan(url)], daemon=True).start()",
        "threading.Thread(target=parquetry.read, args=[url], daemon=True).start()",
    ],
)
def test_the_interpreter_exits_while_the_server_stalls(url, stalled, start):
    script = f"import threading, parquetry; url = {url!r}; {start}; input()"
    with running([sys.executable, "-c", script]) as child:
        assert stalled.wait(30)
        assert (child.communicate("\n", timeout=30)[1], child.returncode) == ("", 0)
