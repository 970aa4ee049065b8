"""Ctrl-C, forks, threads and the interpreter's exit."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetry
from child_process import run_script

ROWS = 40_000
TABLE = pa.table({"n": np.arange(ROWS), "s": (np.arange(ROWS) % 1000).astype(str)})


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("processes") / "file.parquet"
    pq.write_table(TABLE, path, row_group_size=ROWS // 4)
    return path


@pytest.mark.parametrize("verb", ["read", "scan"])
def test_ctrl_c(verb, path, device):
    """Python raises KeyboardInterrupt after any call. The profile shows that it was cut short."""
    script = """
        import os, signal, sys, threading, time, parquetry
        path, verb, device = sys.argv[1:]
        # Files that differ in turn are a step each, and no row matches.
        sources, options = [path, path + ".other"], dict(filters=[("s", "=", "5x")], device=device)
        once, profile = parquetry._core.ReadProfile(), parquetry._core.ReadProfile()
        parquetry.read(sources, **options, _profile=once)
        copies, descriptors = 3000, os.listdir("/proc/self/fd")

        def interrupt():
            while verb == "read" and profile.bytes_read == 0:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)

        try:
            if verb == "read":
                threading.Thread(target=interrupt).start()
                parquetry.read(sources * copies, **options, _profile=profile)
            else:
                batches = parquetry.scan(sources * copies, **options, _profile=profile)
                threading.Timer(0.05, interrupt).start()
                next(batches)
        except KeyboardInterrupt:
            print("interrupted", profile.bytes_read < once.bytes_read * copies / 2)
        assert device != "cpu" or os.listdir("/proc/self/fd") == descriptors
        print(parquetry.read(path, device=device).num_rows)
    """
    pq.write_table(TABLE.select(["s", "n"]), f"{path}.other")
    assert run_script(script, path, verb, device).split() == ["interrupted", "True", str(ROWS)]


FORKING = """
    import os, signal, sys, threading, traceback, parquetry
    path, device = sys.argv[1:]

    def in_child(work):
        if os.fork() == 0:
            signal.alarm(60)
            try:
                work()
            except BaseException:
                traceback.print_exc()
            os._exit(0)
        assert os.wait()[1] == 0
"""


def test_a_child_reads_while_its_parent_does(path, device):
    script = """
    def read_until_done():
        while not done.is_set():
            shared[:] = [parquetry.read(path, device=device)[name] for name in "ns"]
            for _ in parquetry.scan(path, batch_rows=10_000, device=device):
                pass

    def read_too():
        shared.clear()
        assert parquetry.read(path, filters=[("n", "<", 9)], device="cpu").num_rows == 9
        assert parquetry.read([path, path], device="auto").num_rows == 80_000
        assert sum(batch.num_rows for batch in parquetry.scan(path)) == 40_000
        parquetry.release_unused_memory()

    shared, done = [], threading.Event()
    readers = [threading.Thread(target=read_until_done) for _ in range(2)]
    for reader in readers:
        reader.start()
    for _ in range(15):
        in_child(read_too)
    done.set()
    """
    run_script(FORKING + script, path, device)


def test_a_child_with_threads_of_its_own_exits_cleanly(path):
    script = """
        import os, sys, threading, time, parquetry
        parquetry.read(sys.argv[1], device="cpu")
        time.sleep(0.2)  # so that oneTBB's threads sleep
        if (child := os.fork()) == 0:
            threading.Thread(target=lambda: sorted(map(str, range(1000)))).start()
            sys.exit()
        print(os.waitpid(child, 0)[1])
    """
    assert run_script(script, path) == "0\n"


def test_a_child_says_why_it_has_no_gpu(path, device):
    script = """
    def ask_for_gpu():
        try:
            parquetry.read(path, device="cuda")
        except parquetry.DeviceError as error:
            print(error, flush=True)

    ask_for_gpu()
    in_child(ask_for_gpu)
    """
    *parent, child = run_script(FORKING + script, path, device).splitlines()
    if not parent and device == "cpu":
        pytest.skip("there is a GPU")
    assert child.startswith("no GPU can be used: ")
    assert "forked" in child if device == "cuda" else [child] == parent


def test_a_scan_stays_with_the_parent(path, device):
    script = """
    def go_on():
        try:
            next(batches.pop())
        except ValueError as error:
            print(error, flush=True)

    batches = [iter(parquetry.scan(path, batch_rows=10_000, device=device))]
    next(batches[0])
    in_child(go_on)
    in_child(batches.clear)
    print(sum(batch.num_rows for batch in batches[0]))
    """
    error, rows = run_script(FORKING + script, path, device).splitlines()
    assert "before a fork" in error
    assert rows == "30000"


@pytest.mark.parametrize(
    "ending",
    [
        "table = read(); column = table['n']; capsules = table.__arrow_c_device_array__()",
        "unstarted = scan(); batches = iter(scan()); batch = next(batches)",
        "ring = [iter(scan()), read()]; ring.append(ring); next(ring[0]); del ring",
        "in_background(read)",
        "in_background(lambda: [batch.to('cpu') for batch in scan()])",
    ],
)
def test_the_interpreter_exits_cleanly(ending, path, device):
    script = f"""
        import sys, threading, time, parquetry
        path, device = sys.argv[1:]
        read = lambda: parquetry.read(path, device=device)
        scan = lambda: parquetry.scan(path, batch_rows=10_000, device=device)

        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        def in_background(work):
            work()
            sys.modules["slow"] = SlowExit()
            threading.Thread(target=lambda: all(iter(work, None)), daemon=True).start()
            time.sleep(0.02)

        {ending}
    """
    run_script(script, path, device)


def test_threads_read_and_scan_at_once(path, device):
    def work(turn):
        want = TABLE.slice(turn * 500)
        if turn % 2:
            got = parquetry.read(path, skip_rows=turn * 500, device=device).to_arrow()
        else:
            filters = [("n", ">=", turn * 500)]
            batches = parquetry.scan(path, filters=filters, batch_rows=8000, device=device)
            got = pa.concat_tables(batch.to_arrow() for batch in batches)
        return got.equals(want)

    with ThreadPoolExecutor(24) as pool:
        assert all(pool.map(work, range(48)))
