"""parquetry's pool beside PyTorch's kernels, memory and graphs."""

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
    torch.cuda.empty_cache()
    parquetry.release_unused_memory()


def constant(value, size):
    return write_with_pyarrow(pa.table({"a": np.full(size // 8, value)}))


def free_memory(torch):
    return torch.cuda.mem_get_info()[0]


@pytest.mark.parametrize("then", ["read", "idle"])
def test_a_queued_kernel_still_sees_a_released_column(then, torch):
    ones, twos = constant(1, 128 * MIB), constant(2, 128 * MIB)
    parquetry.read(twos, device="cuda")
    parquetry.release_unused_memory()
    with torch.cuda.stream(side := torch.cuda.Stream()):
        tensor = torch.from_dlpack(parquetry.read(ones, device="cuda")["a"])
        address, total = tensor.data_ptr(), tensor.sum()
        side.synchronize()
        torch.cuda._sleep(2 * CYCLES if then == "idle" else CYCLES // 2)
        total = tensor.sum()
    del tensor
    assert not side.query(), "the release must not wait"
    if then == "read":
        again = torch.from_dlpack(parquetry.read(twos, device="cuda")["a"])
        assert again.data_ptr() == address, "nothing was tested unless the memory is used again"
    else:
        time.sleep(1.3)
        torch.full([128 * MIB // 8], 2, device="cuda")
    side.synchronize()
    assert total.item() == 128 * MIB // 8


def test_torch_gets_a_large_tables_memory_at_once(torch):
    data = constant(1, 256 * MIB)
    parquetry.read(data, device="cuda")
    time.sleep(1.5)
    free = free_memory(torch)
    table = parquetry.read([data] * (free // 8 // (256 * MIB)), device="cuda")
    assert free_memory(torch) < free * 0.9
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
