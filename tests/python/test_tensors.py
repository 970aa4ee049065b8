"""Columns and their parts as tensors, in NumPy, PyTorch, CuPy and JAX."""

import ctypes
import os
from datetime import date
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import parquetry
from child_process import run_script
from consumers import capsule_pointer, on_gpu
from reading import write_with_pyarrow as encode

# Else JAX takes most of the GPU for itself.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


@pytest.fixture
def column(device):
    def read(values, **options):
        return parquetry.read(encode(pa.table({"x": values})), device=device, **options)["x"]

    return read


def on_host(column):
    return np.from_dlpack(column, device="cpu")


def assert_same(got, want):
    np.testing.assert_array_equal(got, want, strict=True)


def address_of(column):
    capsule = column.__dlpack__()
    return ctypes.c_void_p.from_address(capsule_pointer(capsule, b"dltensor")).value


CUBE = np.arange(60, dtype="float32").reshape(5, 4, 3)
BOOLS = np.random.default_rng(0).random(1001) < 0.5
NUMBERS = [f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)] + ["f2", "f4", "f8"]
TENSORS = [
    *[(np.arange(-3, 4).astype(dtype),) * 2 for dtype in NUMBERS],
    (BOOLS, BOOLS),
    (pa.array([date(1970, 1, 3)]), np.array([2], "int32")),
    (pa.array([7], pa.timestamp("us", "UTC")), np.array([7], "int64")),
    (pa.array([b"ab", b"cd"], pa.binary(2)), np.array([[97, 98], [99, 100]], "uint8")),
    (pa.array([], pa.int16()), np.array([], "int16")),
    (pa.array([], pa.bool_()), np.array([], "bool")),
    *[
        (pa.array(CUBE.tolist(), kind), CUBE)
        for kind in (
            pa.list_(pa.list_(pa.float32())),
            pa.list_(pa.list_(pa.float32(), 3), 4),
            pa.large_list(pa.list_(pa.float32(), 3)),
            pa.list_(pa.large_list(pa.float32()), 4),
        )
    ],
    (pa.FixedShapeTensorArray.from_numpy_ndarray(CUBE), CUBE),
    (pa.array([[True, False, True]] * 5), np.array([[True, False, True]] * 5)),
    (pa.array([[], []], pa.list_(pa.int8())), np.zeros((2, 0), "int8")),
    (pa.array([], pa.list_(pa.int8())), np.zeros((0, 0), "int8")),
    (pa.array([], pa.list_(pa.int8(), 3)), np.zeros((0, 3), "int8")),
]


@pytest.mark.parametrize(("values", "want"), TENSORS)
def test_tensors(column, values, want):
    assert_same(on_host(column(values)), want)


@pytest.mark.parametrize("first", [0, 1, 1023, 49_998])
def test_two_rows_that_make_up_for_each_other_are_ragged(column, first):
    offsets = np.arange(50_001, dtype="int32") * 2
    items = np.arange(100_000, dtype="int32")
    assert on_host(column(pa.ListArray.from_arrays(offsets, items))).shape == (50_000, 2)
    offsets[first + 1] += 1
    lists = column(pa.ListArray.from_arrays(offsets, items))
    with pytest.raises(BufferError, match="different lengths"):
        lists.__dlpack__()
    assert_same(on_host(lists.offsets), offsets)
    assert_same(on_host(lists.values), items)


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        ([1, None], r"'x' has nulls \(1\).* \.values and \.validity"),
        ([[1], None, [2]], r"'x' has nulls.* \.values and \.validity"),
        ([[1, None]], r"'x.values' has nulls"),
        ([[1], [2, 3]], r"\.values and \.offsets"),
        ([[[1], [2, 3]]], r"'x.values' has lists"),
        (["a", None], r"\.values and \.offsets.*\.validity"),
        (pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())), "maps"),
        ([{"a": 1}], r"\.field"),
        ([Decimal(1)], "unscaled"),
        (pa.array(["a"]).dictionary_encode(), r"\.indices"),
        (pa.nulls(2), "only nulls"),
    ],
)
def test_a_refusal_names_the_parts_to_take(column, values, advice):
    with pytest.raises(BufferError, match=advice):
        column(values).__dlpack__()


@pytest.mark.parametrize(("kind", "offset"), [(pa.string(), "int32"), (pa.large_string(), "int64")])
def test_strings(column, kind, offset):
    strings = column(pa.array(["ab", None, "", "é"], kind))
    assert on_host(strings.values).tobytes() == "abé".encode()
    assert_same(on_host(strings.offsets), np.array([0, 2, 2, 2, 4], offset))
    assert on_host(strings.validity).tolist() == [True, False, True, True]
    none = column(pa.array(["a"], kind), num_rows=0)
    assert_same(on_host(none.offsets), np.zeros(1, offset))
    assert on_host(none.values).size == on_host(none.validity).size == 0


def test_values_and_validity(column):
    numbers = column(pa.array(np.arange(1, 1002), mask=BOOLS))
    assert_same(on_host(numbers.values), np.where(BOOLS, 0, np.arange(1, 1002)))
    assert_same(on_host(numbers.validity), ~BOOLS)
    assert on_host(column([True, None]).values).tolist() == [True, False]
    assert on_host(column(range(33)).validity).tolist() == [True] * 33
    assert on_host(column(pa.nulls(3)).validity).tolist() == [False] * 3
    for lacking in ("offsets", "indices", "dictionary", "field_names"):
        assert not hasattr(numbers, lacking)


def test_decimals(column):
    prices = [Decimal("1.25"), Decimal("-0.01")]
    assert on_host(column(pa.array(prices, pa.decimal64(9, 2))).values).tolist() == [125, -1]
    assert on_host(column(prices).values).tolist() == [[125, 0], [-1, -1]]


def test_a_dictionary(column):
    words = column(["b", None, "a", "b"], read_dictionary=["x"])
    assert words.dictionary.to_arrow().to_pylist() == ["b", "a"]
    assert words.indices.to_arrow().to_pylist() == [0, None, 1, 0]
    assert on_host(words.indices.values).tolist() == [0, 0, 1, 0]
    assert on_host(words.dictionary.values).tobytes() == b"ba"


def test_a_field_is_null_where_its_struct_is(device):
    rows = [None if i % 3 == 0 else {"a": i, "b": i if i % 2 else None} for i in range(70)]
    files = [
        encode(pa.table({"x": pa.array(rows, pa.struct([a, ("b", pa.int64())]))}))
        for a in (pa.field("a", pa.int64(), nullable=False), pa.field("a", pa.int64()))
    ]
    for source, copies in [(files[0], 1), (files, 2)]:
        struct = parquetry.read(source, device=device)["x"]
        assert struct.field_names == ["a", "b"]
        for key, name in [("a", "a"), (-1, "b")]:
            want = [row and row[name] for row in rows] * copies
            field = struct.field(key)
            assert (field.name, field.null_count) == (f"x.{name}", want.count(None))
            assert field.to_arrow().to_pylist() == want
    with pytest.raises(KeyError, match="c"):
        struct.field("c")


def test_a_map(column):
    maps = column(pa.array([[(1, 2.0), (3, 4.0)], []], pa.map_(pa.int8(), pa.float64())))
    assert on_host(maps.offsets).tolist() == [0, 2, 2]
    assert [on_host(maps.values.field(i)).tolist() for i in (0, 1)] == [[1, 3], [2.0, 4.0]]


def test_a_permuted_tensor_stays_flat(column):
    kind = pa.fixed_shape_tensor(pa.int8(), [2, 3], permutation=[1, 0])
    storage = pa.array([range(6)], kind.storage_type)
    assert on_host(column(pa.ExtensionArray.from_storage(kind, storage))).shape == (1, 6)


def test_versions_and_copies(column):
    numbers, bools = column([1, 2]), column([True])

    def copied(column, **arguments):
        capsule = column.__dlpack__(max_version=(1, 3), **arguments)
        header = (ctypes.c_uint32 * 7).from_address(capsule_pointer(capsule, b"dltensor_versioned"))
        assert header[0] == 1
        return header[6] == 2

    assert '"dltensor"' in repr(numbers.__dlpack__(max_version=(0, 8)))
    own = numbers.__dlpack_device__()
    assert not copied(numbers, copy=False, dl_device=own, stream=-1)
    assert [copied(numbers), copied(numbers, copy=True), copied(bools)] == [False, True, True]
    assert copied(numbers, dl_device=(1, 0)) == (own != (1, 0))
    for refused, arguments in [
        (bools, {"copy": False}),
        (numbers, {"copy": False, "dl_device": (3 - own[0], 0)}),
        (numbers, {"dl_device": (4, 0)}),
    ]:
        with pytest.raises(BufferError):
            refused.__dlpack__(**arguments)
    with pytest.raises(ValueError, match="stream"):
        numbers.__dlpack__(stream=-2)


def test_numpy_asarray(column):
    cube = column(pa.array(CUBE.tolist(), pa.list_(pa.list_(pa.float32())))).to("cpu")
    assert np.asarray(cube, copy=False).ctypes.data == address_of(cube)
    assert_same(np.asarray(cube, "f8"), CUBE.astype("f8"))
    np.array(cube)[:] = np.from_dlpack(cube, copy=True)[:] = 0
    assert_same(np.asarray(cube), CUBE)
    for dtype in ("M8[D]", "M8[ms]", "m8[ns]"):
        times = np.array([-5, 7], dtype)
        assert_same(np.asarray(column(times).to("cpu")), times)
    with pytest.raises(ValueError, match="copy"):
        np.asarray(column([True]).to("cpu"), copy=False)


def by_torch(column):
    tensor = pytest.importorskip("torch").from_dlpack(column)
    assert str(tensor.device) == column.device
    return tensor.cpu().numpy(), tensor.data_ptr()


def by_cupy(column):
    array = pytest.importorskip("cupy").from_dlpack(column)
    return array.get(), array.data.ptr


def by_jax(column):
    jax = pytest.importorskip("jax")
    with jax.enable_x64():
        array = jax.dlpack.from_dlpack(column, copy=False)
        return np.asarray(array), array.unsafe_buffer_pointer()


@pytest.mark.parametrize(
    ("take", "device"),
    [(by_torch, "cpu"), (by_torch, "cuda"), (by_cupy, "cuda"), (by_jax, "cpu"), (by_jax, "cuda")],
    indirect=["device"],
)
def test_libraries_share_the_memory(take, device):
    for values, want in TENSORS:
        data = encode(pa.table({"x": values}))
        # Two files of one schema are decoded together, and of two schemas, joined.
        other = encode(pa.table({"x": values, "y": values}))
        for source, copies in [(data, 1), ([data, other], 2)]:
            column = parquetry.read(source, ["x"], device=device)["x"]
            if want.dtype == bool and take is by_jax:
                got, address = np.asarray(pytest.importorskip("jax").dlpack.from_dlpack(column)), 0
            else:
                got, address = take(column)
            assert_same(got, np.concatenate([want] * copies))
            assert address == address_of(column) or want.dtype == bool or not want.size
    strings = parquetry.read(encode(pa.table({"x": ["abc", None]})), device=device)["x"]
    assert [take(part)[1] for part in (strings.values, strings.offsets)] == [
        address_of(strings.values),
        address_of(strings.offsets),
    ]


@on_gpu
def test_torch_on_its_own_stream(column):
    torch = pytest.importorskip("torch")
    numbers, busy = column(np.arange(1000)), torch.zeros(1 << 27, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        shared = torch.from_dlpack(numbers)
        for _ in range(100):
            busy += 1
        shared += 1
        stream = torch.cuda.current_stream().cuda_stream
        copy = torch.from_dlpack(numbers.__dlpack__(stream=stream, copy=True))
        assert copy.data_ptr() != shared.data_ptr()
        assert copy.tolist() == list(range(1, 1001))
    moved = torch.from_dlpack(numbers.to("cpu").__dlpack__(dl_device=(2, 0)))
    assert (moved.is_cuda, moved.tolist()) == (True, list(range(1, 1001)))


@on_gpu
def test_cupy_on_its_own_stream(column):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        cube = cupy.from_dlpack(column(pa.array(CUBE.tolist())))
        assert (cube * 2).tolist() == (CUBE * 2).tolist()
        assert cupy.from_dlpack(column(BOOLS)).tolist() == BOOLS.tolist()


def test_python_exits_with_tensors_alive(tmp_path):
    path = tmp_path / "file.parquet"
    path.write_bytes(encode(pa.table({"x": [1]})))
    run_script(
        """
        import sys, parquetry
        import numpy as np
        column = parquetry.read(sys.argv[1], device="cpu")["x"]
        kept = [np.from_dlpack(column), column.__dlpack__(), column.__dlpack__(max_version=(1, 0))]
        kept.append(kept)
        """,
        path,
    )
