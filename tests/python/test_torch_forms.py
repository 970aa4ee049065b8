"""parquetry.torch: a column has one form, whatever rows a batch has."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

torch = pytest.importorskip("torch")

from torch.utils.data import BatchSampler, DataLoader  # noqa: E402

from parquetry.torch import ParquetDataset, ParquetMapDataset, Ragged  # noqa: E402
from training import FORMS, ROWS, as_rows, expected_row, flat, row, write_files  # noqa: E402


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("dataset"))


@pytest.fixture
def load(write, device):
    """load(columns, **options) gives the only batch of a file with those columns."""

    def load(columns, **options):
        (batch,) = ParquetDataset(write(columns), batch_size=100, device=device, **options)
        return batch

    return load


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(("size", "table_bytes"), [(7, 1), (7, 2000), (64, 2000), (33, None)])
def test_forms(folder, device, size, table_bytes, shuffle):
    options = {"batch_bytes": table_bytes, "device": device, "allocator": "torch"}
    batches = list(ParquetDataset(folder, batch_size=size, shuffle=shuffle, **FORMS, **options))
    rows = sorted(flat(map(as_rows, batches)), key=lambda each: each["id"])
    assert rows == [expected_row(i) for i in range(ROWS)]
    assert (batches[0]["vector"].shape, batches[0]["vector"].device.type) == ((size, 3), device)


def test_a_lists_length_is_the_same_on_all_ranks(write):
    path = write({"v": [[1, 2]] * 300 + [[1, 2, 3]] * 300}, row_group_size=300)
    with pytest.raises(ValueError, match=r"'v' has lists of 2 and of 3 items.*`ragged`"):
        next(iter(ParquetDataset(path, batch_size=8, rank=1, world_size=2)))


def test_a_nullable_fixed_shape_tensor_keeps_its_axes(load):
    storage = pa.array([[1, 2, 3, 4, 5, 6], None], pa.list_(pa.int8(), 6))
    images = pa.ExtensionArray.from_storage(pa.fixed_shape_tensor(pa.int8(), [2, 3]), storage)
    assert as_rows(load({"t": images}, nullable=["t"])["t"]) == [[[1, 2, 3], [4, 5, 6]], None]
    assert load({"t": images}, fill={"t": -1})["t"][1].tolist() == [[-1] * 3] * 2


def test_null_items_of_fixed_size_lists(load):
    columns = {"v": pa.array([[1, None], None, [3, 4]], pa.list_(pa.int32(), 2))}
    values, validity = load(columns, nullable=["v", "v.values"])["v"]
    assert validity.tolist() == [True, False, True]
    assert values.values.tolist() == [[1, 0], [0, 0], [3, 4]]
    assert values.validity.tolist() == [[True, False], [False, False], [True, True]]
    assert load(columns, fill={"v": 9})["v"].tolist() == [[1, 9], [9, 9], [3, 4]]
    with pytest.raises(ValueError, match=r"'v\.values' has nulls"):
        load(columns, nullable=["v"])


def test_a_field_of_the_null_type(load):
    image = load({"image": [{"bytes": b"ab", "path": None}]}, shuffle=True)["image"]
    assert as_rows(image) == [{"bytes": [97, 98], "path": None}]


@pytest.mark.parametrize("shuffle", [False, True])
def test_partitions(tmp_path, device, shuffle):
    pq.write_to_dataset(
        pa.table({"x": [1, 2], "day": [3, 9], "to": ["b", "a"]}), tmp_path, ["day", "to"]
    )
    for categories, days in [((), [3, 9]), (["day"], [0, 1])]:
        options = {"categories": ["to", *categories], "device": device, "shuffle": shuffle}
        (batch,) = ParquetDataset(tmp_path, batch_size=2, **options)
        rows = sorted(tuple(each.values()) for each in as_rows(batch))
        assert rows == [(1, days[0], 1), (2, days[1], 0)]


def test_the_footer_tells_of_a_late_null_at_the_start(write):
    numbers = [*range(999), None]
    pairs = pa.array([i and [i, i] if i != 0 else [0, 0] for i in numbers], pa.list_(pa.int32(), 2))
    columns = {"id": range(1000), "x": numbers, "s": [{"a": i} for i in numbers], "v": pairs}
    path = write(columns, row_group_size=400)
    for column, name in [("x", "x"), ("s", r"s\.a"), ("v", "v")]:
        with pytest.raises(ValueError, match=f"'{name}' has nulls"):
            ParquetDataset(path, [column], batch_size=8)
    assert len(list(ParquetDataset(path, batch_size=999, filters=[("id", "<", 999)]))) == 1


def test_stack_and_fill(load):
    columns = {
        "a": pa.array([1, None], pa.int16()),
        "b": [None, 2.5],
        "s": [{"c": True}, {"c": False}],
        "v": [[7, 8], None],
        "u": pa.array([None, 3], pa.uint32()),
    }
    options = {"stack": {"m": ["b", "a", "s.c", "v"]}, "dtypes": {"m": torch.bfloat16}}
    batch = load(columns, fill={"m": 0.5, "b": -1, "u": 2**32 - 1}, **options)
    assert batch["m"].tolist() == [[-1, 1, 1, 7, 8], [2.5, 0.5, 0, 0.5, 0.5]]
    assert (list(batch), batch["m"].dtype) == (["u", "m"], torch.bfloat16)
    assert batch["u"].tolist() == [2**32 - 1, 3]


def test_a_stack_adds_its_columns_and_finds_their_type(folder):
    dataset = ParquetDataset(folder, ["flag"], batch_size=2, stack={"m": ["id", "vector"]})
    batch = next(iter(dataset))
    assert (batch["m"].tolist(), batch["m"].dtype) == (
        [[0, 0, 0, 0.5], [1, 1, -1, 0.5]],
        torch.float32,
    )


def test_ids_are_the_same_in_every_batch_and_rank(folder, device):
    names = ["kind", "name", "tokens.values"]
    options = {"categories": names, "ragged": ["tokens"], "window_bytes": 3000, "device": device}
    options |= {"batch_size": 16, "shuffle": True, "world_size": 2}
    for rank in range(2):
        dataset = ParquetDataset(folder, ["id", "kind", "name", "tokens"], rank=rank, **options)
        kinds, texts, tokens = map(dataset.categories.get, names)
        assert kinds == [None, *sorted(f"k{i}" for i in range(23))]
        for got in flat(map(as_rows, pickle.loads(pickle.dumps(dataset)))):
            want = row(got["id"])
            assert (kinds[got["kind"]], texts[got["name"]]) == (want["kind"], want["name"])
            assert [tokens[i] for i in got["tokens"]] == want["tokens"]


def test_given_categories(load):
    columns = {"c": ["b", "", "ab", "a", "é"], "n": [5, -1, 5, 7, 7]}
    batch = load(columns, categories={"c": ["é", "a", None, "b", ""], "n": [7, 5, -1]})
    assert (batch["c"].tolist(), batch["n"].tolist()) == ([3, 4, 2, 1, 0], [1, 2, 1, 0, 0])
    with pytest.raises(ValueError, match="'c' has 'ab', which its categories lack"):
        load(columns, categories={"c": ["é", "a", "b", ""]})


def test_filters_leave_categories_out(load):
    columns = {"c": ["a", "b", "c"], "n": [1, 2, 1]}
    assert load(columns, categories=["c"], filters=[("n", "=", 1)])["c"].tolist() == [0, 1]


@pytest.mark.parametrize("arrow_type", [pa.int32(), pa.uint16()])
def test_pad(load, arrow_type):
    columns = {"t": pa.array([[1], None, [2, 3, 4, 5], []], pa.list_(arrow_type)), "s": ["ab"] * 4}
    batch = load(columns, pad={"t": 3, "s": 4}, fill={"t": 9})
    assert batch["t"].values.tolist() == [[1, 9, 9], [9, 9, 9], [2, 3, 4], [9, 9, 9]]
    assert batch["t"].validity.sum(1).tolist() == [1, 0, 3, 0]
    assert batch["s"].values[0].tolist() == [97, 98, 0, 0]


@pytest.mark.parametrize(("shuffle", "window"), [(False, 3000), (True, 3000), (True, None)])
@pytest.mark.parametrize("filters", [None, [("n", "<", 30)]])
def test_pack(write, device, shuffle, window, filters):
    lengths = np.random.default_rng(0).integers(0, 40, 300)
    lengths[100] = 900
    lists = np.split(np.arange(lengths.sum()), lengths.cumsum()[:-1])
    path = write({"t": [*lists, None], "n": [*lengths, 0]}, row_group_size=70)
    want = flat(each.tolist() for each in lists if not filters or len(each) < 30)
    options = {"batch_size": 4, "shuffle": shuffle, "device": device}
    plan = ParquetDataset(
        path, pack={"t": 16}, filters=filters, window_bytes=window, **options
    ).plan
    ranks = [ParquetDataset(plan, rank=i, world_size=3, **options) for i in range(3)]
    shards = [[batch["t"] for batch in dataset] for dataset in ranks]
    assert {*map(len, shards)} == {len(ranks[0])}
    assert {batch.shape for shard in shards for batch in shard[:-2]} == {(4, 16)}
    got = torch.cat(flat(shards)).flatten().tolist()
    assert len(got) == len(set(got) & set(want)) == len(want) // 16 * 16
    assert (got == want[: len(got)]) != shuffle
    assert np.sum(np.diff(got) != 1) < 310  # A list's items stay together.

    ranks[1].set_epoch(0)
    next(iter(ranks[1]))
    ranks[1].load_state_dict(ranks[1].state_dict())
    assert [batch["t"].tolist() for batch in ranks[1]] == [each.tolist() for each in shards[1][1:]]


def test_transform(folder):
    dataset = ParquetDataset(folder, ["id"], batch_size=150, transform=lambda b: len(b["id"]))
    assert list(dataset) == [150, 51]


def test_ragged(load):
    batch = load({"s": ["é", "", "abc"], "l": [["a"], [], ["b", "c"]]}, ragged=["l"])
    strings = batch["s"]
    assert (len(strings), strings[-1].tolist()) == (3, [97, 98, 99])
    assert strings.to("cpu").strings() == ["é", "", "abc"]
    assert (strings[1:].strings(), strings[[2, 0]].strings(None)) == (
        ["", "abc"],
        [b"abc", b"\xc3\xa9"],
    )
    assert batch["l"][2].strings() == ["b", "c"]
    assert batch["l"].to("meta").values.offsets.is_meta
    values, offsets = pickle.loads(pickle.dumps(strings.to("cpu")))
    assert Ragged(values, offsets)._replace(offsets=offsets[:2]).strings() == ["é"]
    with pytest.raises(IndexError):
        strings[3]


def test_ragged_passes_through_torch_compile(load):
    def lengths(ragged):
        _, offsets = ragged
        return offsets.diff() + ragged.values.sum()

    compiled = torch.compile(lengths, backend="eager", fullgraph=True)
    assert compiled(load({"l": [[1], [], [2, 3]]}, ragged=["l"])["l"]).tolist() == [7, 6, 8]


def test_the_map_dataset(folder, device):
    dataset = pickle.loads(pickle.dumps(ParquetMapDataset(folder, device=device, **FORMS)))
    assert len(dataset) == ROWS
    assert as_rows(dataset[[7, 200, 7, -201]]) == [expected_row(i) for i in (7, 200, 7, 0)]
    assert (dataset[-2]["id"], dataset[3]["tokens"].tolist()) == (199, [0, 1, 2])
    with pytest.raises(IndexError):
        dataset[ROWS]
    batches = DataLoader(dataset, None, sampler=BatchSampler([5, 60, 2], 2, False))
    assert flat(map(as_rows, batches)) == [expected_row(i) for i in (5, 60, 2)]


def test_a_data_loader_collates_the_map_datasets_rows(folder, device):
    dataset = ParquetMapDataset(folder, ["id", "kind"], categories=["kind"], device=device)
    rows = flat(map(as_rows, DataLoader(dataset, 64, shuffle=True)))
    kinds = {each["id"]: dataset.categories["kind"][each["kind"]] for each in rows}
    assert kinds == {i: row(i)["kind"] for i in range(ROWS)}
    with pytest.raises(ValueError, match="filters"):
        ParquetMapDataset(folder, ["id"], filters=[("id", ">", 5)])


@pytest.mark.parametrize(
    "options",
    [
        {"columns": ["tokns"]},
        {"ragged": ["tokns"]},
        {"nullable": ["tokns"]},
        {"categories": ["tokns"]},
        {"fill": {"tokns": 0}},
        {"dtypes": {"tokns": torch.int8}},
        {"stack": {"m": ["tokns"]}},
        {"pad": {"tokns": 4}},
        {"pack": {"tokns": 4}},
        {"filters": [("tokns", "=", 1)]},
        {"read_dictionary": ["tokns"]},
    ],
)
def test_a_misspelt_column(folder, options):
    with pytest.raises(ValueError, match="tokns"):
        ParquetDataset(folder, batch_size=8, **options)


@pytest.mark.parametrize(
    ("columns", "options", "error", "message"),
    [
        (["name"], {}, ValueError, "'name' has nulls.*`nullable`"),
        (["tokens"], {}, ValueError, "'tokens'.*`ragged`"),
        (["tokens"], {"ragged": "tokens"}, TypeError, "list of names"),
        (["id"], {"pad": {"id": 4}}, ValueError, "'id' has no lists"),
        (["id"], {"fill": {"id": 0.5}}, ValueError, "doesn't fit"),
        (["id"], {"fill": 0}, TypeError, "dict"),
        (["name"], {"fill": {"name": 0}}, ValueError, "strings"),
        (["id", "tokens"], {"pack": {"tokens": 4}}, ValueError, "only one"),
        (["id"], {"stack": {"id": ["flag"]}}, ValueError, "name of a column"),
        (["name"], {"stack": {"m": ["name"]}, "nullable": ["name"]}, ValueError, "no tensor"),
        (["tokens"], {"categories": ["tokens"]}, ValueError, r"tokens\.values"),
        (["id"], {"categories": {"id": ["a"]}}, TypeError, "integers"),
        ([], {}, ValueError, "needs a column"),
    ],
)
def test_errors_come_at_the_start(folder, columns, options, error, message):
    with pytest.raises(error, match=message):
        ParquetDataset(folder, columns, batch_size=8, **options)
