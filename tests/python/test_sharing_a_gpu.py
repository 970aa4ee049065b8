"""parquetry's pool beside PyTorch's kernels, memory and graphs."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import parquetry
from child_process import run_script
from reading import write_with_pyarrow

pytestmark = pytest.mark.parametrize("device", ["cuda"], indirect=True)

MIB = 1 << 20
# Of torch.cuda._sleep: about a second.
CYCLES = 2_000_000_000


@pytest.fixture
def torch(device):
    torch = pytest.importorskip("torch")
    torch.zeros(1, device=device)
    yield torch
    parquetry.release_unused_memory()
    torch.cuda.empty_cache()


def constant(value, size):
    return write_with_pyarrow(pa.table({"a": np.full(size // 8, value)}))


def free_memory(torch):
    return torch.cuda.mem_get_info()[0]


def export(table):
    return table["a"].__dlpack__()


@pytest.mark.parametrize("allocator", [None, "torch"])
@pytest.mark.parametrize("then", ["read", "idle"])
def test_a_kernel_on_any_stream_still_sees_a_released_column(then, allocator, torch):
    """The kernel is not on the stream that DLPack was given."""
    ones, twos = constant(1, 256 * MIB), constant(2, 256 * MIB)
    parquetry.read(twos, device="cuda")
    parquetry.release_unused_memory()
    tensor = torch.from_dlpack(parquetry.read(ones, device="cuda", allocator=allocator)["a"])
    with torch.cuda.stream(side := torch.cuda.Stream()):
        tensor.sum()
        side.synchronize()
        torch.cuda._sleep(2 * CYCLES if then == "idle" else CYCLES // 2)
        total = tensor.sum()
    del tensor
    assert not side.query(), "the release must not wait"
    if then == "read":
        while not side.query():  # which takes the reads past their budget
            export(parquetry.read(twos, device="cuda", allocator=allocator))
    else:
        time.sleep(1.3)
        torch.full([256 * MIB // 8], 2, device="cuda")
    side.synchronize()
    assert total.item() == 256 * MIB // 8


def test_exported_memory_is_used_again(torch):
    data, free = constant(1, 256 * MIB), free_memory(torch)
    for _ in range(free // 4 // (256 * MIB)):
        export(parquetry.read(data, device="cuda"))
    assert free_memory(torch) > free * 7 / 8


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.parametrize(
    ("busy", "allocator"), [("default", None), ("side", None), ("side", "torch")]
)
def test_reads_scans_and_releases_wait_for_no_other_stream(busy, allocator, exported, torch):
    data, use = constant(1, 32 * MIB), export if exported else len

    def work():
        for _ in range(3):
            use(parquetry.read(data, device="cuda", allocator=allocator))
        for batch in parquetry.scan(data, batch_rows=MIB, device="cuda", allocator=allocator):
            use(batch)
        parquetry.read(data, device="cuda", allocator=allocator).to("cpu")

    work()  # Loading a kernel may wait.
    stream = torch.cuda.default_stream() if busy == "default" else torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(CYCLES // 2)
    work()
    assert not stream.query()
    stream.synchronize()


@pytest.mark.parametrize("allocator", [None, "torch"])
def test_graphs_are_captured_while_another_thread_reads(allocator, torch):
    data, stop = constant(1, 256 * MIB), threading.Event()
    counter, stream = torch.zeros(1, device="cuda"), torch.cuda.Stream()
    counter += 1
    torch.cuda.synchronize()

    def work():
        """It exports enough that memory must be reclaimed, twice."""
        try:
            for _ in range(free_memory_at_first // 16 // (512 * MIB) + 1):
                for batch in parquetry.scan(data, device="cuda", allocator=allocator):
                    export(batch)
                export(table := parquetry.read(data, device="cuda", allocator=allocator))
            table.to("cpu")
            table._native.for_engine([])  # This pins host memory.
            del table
            parquetry.release_unused_memory()
        finally:
            stop.set()

    free_memory_at_first, captures = free_memory(torch), 0
    with ThreadPoolExecutor(1) as pool, torch.cuda.stream(stream):
        reading = pool.submit(work)
        while not stop.is_set():
            graph = torch.cuda.CUDAGraph()
            graph.capture_begin()
            counter += 1
            time.sleep(0.002)
            graph.capture_end()
            graph.replay()
            captures += 1
        reading.result()
        assert counter.item() == 1 + captures


def test_the_per_thread_stream_is_the_calling_threads(torch):
    data = constant(7, 8 * MIB)
    contents = torch.frombuffer(bytearray(data), dtype=torch.uint8).cuda()
    for call in (parquetry.read, lambda *args, **options: next(parquetry.scan(*args, **options))):
        buffer = torch.zeros_like(contents)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(CYCLES // 20)
            buffer.copy_(contents)
            table = call([buffer] * 8, stream=2)
        assert torch.from_dlpack(table["a"]).eq(7).all()


def test_a_tensor_on_another_gpu_is_a_source(torch):
    last = torch.device("cuda", torch.cuda.device_count() - 1)
    buffer = torch.frombuffer(bytearray(constant(7, MIB)), dtype=torch.uint8).to(last)
    assert parquetry.read(buffer).device == str(last)
    assert torch.cuda.current_device() == 0


@pytest.mark.parametrize("use", [len, export])
def test_torch_gets_a_large_tables_memory_at_once(use, torch):
    data = constant(1, 256 * MIB)
    parquetry.read(data, device="cuda")
    time.sleep(1.5)
    free = free_memory(torch)
    table = parquetry.read([data] * (free // 8 // (256 * MIB)), device="cuda")
    assert free_memory(torch) < free * 0.9
    use(table)
    del table
    torch.empty(int(free * 0.95), dtype=torch.uint8, device="cuda")


def test_idle_memory_goes_back_without_spoiling_a_graph(torch):
    data = constant(1, 512 * MIB)
    counter, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
    counter += 1
    for _ in range(3):
        parquetry.read(data, device="cuda")
    pooled = free_memory(torch)
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        counter += 1
        time.sleep(1.5)
        graph.capture_end()
    assert free_memory(torch) > pooled + 400 * MIB
    graph.replay()
    assert counter.item() == 2


def test_threads_read_on_their_own_streams(torch):
    files = [constant(value, 8 * MIB) for value in range(8)]

    def work(value):
        with torch.cuda.stream(stream := torch.cuda.Stream()):
            sums = [
                torch.from_dlpack(parquetry.read(files[value], stream=stream)["a"]).sum()
                for _ in range(20)
            ]
            return {total.item() for total in sums}

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [{value * MIB} for value in range(8)]


def test_a_read_touches_only_its_own_gpu(device, tmp_path):
    """With one GPU, only a GPU that isn't there can be asked for."""
    script = """
        import ctypes, sys, parquetry
        cuda = ctypes.CDLL("libcuda.so.1")

        def answer(call, kind, *before):
            result = kind()
            assert call(*before, ctypes.byref(result)) == 0
            return result.value

        def active():
            state, flags = cuda.cuDevicePrimaryCtxGetState, ctypes.byref(ctypes.c_uint())
            return [gpu for gpu in range(count) if answer(state, ctypes.c_int, gpu, flags)]

        cuda.cuInit(0)
        count = answer(cuda.cuDeviceGetCount, ctypes.c_int)
        try:
            parquetry.read(sys.argv[1], device=f"cuda:{count}")
        except parquetry.DeviceError:
            assert active() == []
        last = f"cuda:{count - 1}"
        parquetry.read(sys.argv[1], device=last).to("cpu")
        list(parquetry.scan(sys.argv[1], device=last))
        parquetry.release_unused_memory()
        assert active() == [count - 1]
        assert answer(cuda.cuCtxGetCurrent, ctypes.c_void_p) is None
    """
    (tmp_path / "file").write_bytes(constant(1, MIB))
    run_script(script, tmp_path / "file")


def test_workers_of_a_data_loader_read_on_the_cpu(torch, tmp_path):
    script = """
        import sys, torch, parquetry

        def read(path):
            table = parquetry.read(path)
            return table.device, table.num_rows

        for first in [lambda: torch.zeros(1, device="cuda"), lambda: read(sys.argv[1])]:
            first()
            print(*torch.utils.data.DataLoader(
                sys.argv[1:] * 2, None, num_workers=2, collate_fn=read,
                multiprocessing_context="fork"
            ))
    """
    (tmp_path / "file").write_bytes(constant(1, 8 * MIB))
    assert run_script(script, tmp_path / "file").count(f"('cpu', {MIB})") == 4


def test_a_release_lets_a_streams_python_callback_run(device):
    """Freeing waits for the callback, which needs the GIL."""
    pytest.importorskip("cupy")
    script = """
        import io, os, time
        os.environ["PARQUETRY_POOL"] = "0"
        import cupy, parquetry, pyarrow, pyarrow.parquet
        pyarrow.parquet.write_table(pyarrow.table({"a": [1]}), file := io.BytesIO())
        table = parquetry.read(file.getvalue(), device="cuda")
        stream, ran = cupy.cuda.Stream(non_blocking=True), []
        stream.launch_host_func(lambda _: ran.append(time.sleep(0.3)), None)
        del table
        print(len(ran))
    """
    assert run_script(script) == "1\n"
