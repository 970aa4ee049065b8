"""parquetry under Polars and DuckDB, against each engine's own reader."""

import datetime as dt
import functools
import math
import operator
import os
import threading
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetry
from child_process import run_script
from filtering import COMPARISONS
from random_tables import pick

pl = pytest.importorskip("polars")
duckdb = pytest.importorskip("duckdb")

from parquetry.duckdb import read_parquet  # noqa: E402
from parquetry.polars import scan_parquet  # noqa: E402

PREDICATES = int(os.environ.get("PARQUETRY_PREDICATES", "120"))
NOON = dt.datetime(2024, 3, 31, 12)
MOMENTS = [NOON, NOON + dt.timedelta(milliseconds=1), dt.datetime(1969, 12, 31, 23, 59, 59)]
INSTANTS = [moment.replace(tzinfo=dt.timezone.utc) for moment in MOMENTS]
FLOATS = [0.0, -0.0, 0.1, 1.0, -2.5, math.nan, -math.nan, math.inf]
WORDS = ["", "a", "A", "ab", "a%", "a_b", "é", "b\\", "a\nb", "a.b"]
COLUMNS = {
    "i8": (pa.int8(), [-128, 0, 1, 5]),
    "i64": (pa.int64(), [-1, 1, 5, 2**53 + 1]),
    "u64": (pa.uint64(), [0, 5, 2**64 - 1]),
    "f32": (pa.float32(), FLOATS),
    "f64": (pa.float64(), FLOATS),
    "cents": (pa.decimal128(9, 2), [Decimal("0.10"), Decimal("1.00"), Decimal("-2.50")]),
    "mills": (pa.decimal128(20, 3), [Decimal("0.101"), Decimal("1.000")]),
    "word": (pa.string(), WORDS),
    "label": (pa.dictionary(pa.int32(), pa.string()), WORDS),
    "blob": (pa.binary(), [b"", b"a", b"\xff"]),
    "flag": (pa.bool_(), [True, False]),
    "day": (pa.date32(), [NOON.date(), dt.date(1969, 12, 31)]),
    "ms": (pa.timestamp("ms"), MOMENTS),
    "ns": (pa.timestamp("ns"), [0, 1, 1711886400000000000, 1711886400000000001]),
    "zoned": (pa.timestamp("us", "UTC"), INSTANTS),
    "clock": (pa.time64("us"), [dt.time(0), dt.time(9, 30, 0, 1)]),
    "items": (pa.list_(pa.int32()), [[], [None], [1]]),
    "pair": (pa.struct({"k": pa.int32()}), [{"k": 1}, {"k": None}, {"k": 5}]),
}
# Columns, and literals that they may be compared with.
GROUPS = [
    (["i8", "i64", "u64", "pair.k"], [-129, 0, 1, 5, 1.5, 2**53, 2.0**53]),
    (["f32", "f64", "i64"], [*FLOATS, 1]),
    (["cents", "mills", "i8"], [Decimal("0.1"), Decimal("0.1005"), Decimal("-2.5"), 1, 0.1]),
    (["word", "label"], WORDS),
    (["blob"], [b"a", b"\x80"]),
    (["flag"], [True, False]),
    (["day", "ms", "ns"], [*MOMENTS, NOON + dt.timedelta(microseconds=1), NOON.date()]),
    (["zoned"], [*INSTANTS, INSTANTS[0] + dt.timedelta(microseconds=1)]),
    (["clock"], [dt.time(9, 30), dt.time(9, 30, 0, 1)]),
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """Without statistics, by which the engines' own readers lose NaNs."""
    rng = np.random.default_rng(0)
    columns = {"row": pa.array(range(400))}
    for name, (kind, values) in COLUMNS.items():
        columns[name] = pa.array([pick(rng, [*values, None]) for _ in range(400)], kind)
    path = tmp_path_factory.mktemp("engines") / "mixed.parquet"
    pq.write_table(pa.table(columns), path, row_group_size=150, write_statistics=False)
    return str(path)


@pytest.fixture
def connection():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        yield connection


@pytest.fixture
def scans(monkeypatch):
    """For each scan that an engine asks for: its columns, and the rows that leave the device."""
    found = []
    scan = parquetry.Reader.scan

    def recording(reader, columns, **options):
        found.append((sorted(columns), sum(map(len, scan(reader, columns, **options)))))
        return scan(reader, columns, **options)

    monkeypatch.setattr(parquetry.Reader, "scan", recording)
    return found


def polars_column(name):
    return pl.col("pair").struct.field("k") if name == "pair.k" else pl.col(name)


def sql_literal(value):
    if isinstance(value, float):
        return f"'{value}'::double"
    if isinstance(value, bytes):
        return f"from_hex('{value.hex()}')"
    if isinstance(value, dt.datetime):
        return f"timestamp{'tz' if value.tzinfo else ''} '{value}'"
    if isinstance(value, dt.date | dt.time):
        return f"{type(value).__name__} '{value}'"
    return f"'{value}'" if isinstance(value, str) else "null" if value is None else str(value)


def random_test(rng):
    """For Polars and in SQL."""
    names, values = pick(rng, GROUPS)
    name, other, sign = pick(rng, names), pick(rng, names), pick(rng, list(COMPARISONS))
    a, b = pick(rng, values), pick(rng, [*values, None])
    column, text = polars_column(name), pick(rng, WORDS)
    match rng.integers(9):
        case 0:
            return COMPARISONS[sign](column, polars_column(other)), f"{name} {sign} {other}"
        case 1:
            both = column.is_between(pl.lit(a), pl.lit(b), pick(rng, ["both", "left", "none"]))
            return both, f"{name} between {sql_literal(a)} and {sql_literal(b)}"
        case 2:
            listed = column.is_in([a, b if type(b) is type(a) else None])
            return listed, f"{name} in ({sql_literal(a)}, {sql_literal(b)})"
        case 3:
            name = pick(rng, [*COLUMNS, "pair.k"])
            return polars_column(name).is_null(), f"{name} is null"
        case 4:
            words = pl.col("word").str
            test = pick(rng, [words.starts_with, words.ends_with, words.contains])
            return test(text.removesuffix("\\")), f"word like '{text}%'"
        case 5:
            return pick(rng, [
                (pl.col("f32").is_nan(), "isnan(f32)"),
                (pl.col("flag"), "flag"),
                (pl.col("i8") % 2 == 0, "i8 % 2 = 0"),
                (pl.col("i8").eq_missing(1), "i8 is not distinct from 1"),
                (pl.col("i64").cast(pl.Int8, strict=False) > 0, "try_cast(i64 as int1) > 0"),
                (pl.col("word").str.contains("\\", literal=True), "word collate nocase = 'A'"),
                (pl.col("f64").cast(pl.Float32) == 0.1, "day < 'infinity'::date"),
            ])  # fmt: skip
        case 6:
            return COMPARISONS[sign](pl.lit(b), column), f"{sql_literal(b)} {sign} {name}"
    return COMPARISONS[sign](column, pl.lit(a)), f"{name} {sign} {sql_literal(a)}"


def random_predicate(rng, depth):
    if depth == 0:
        return random_test(rng)
    (left, some), (right, other) = (random_predicate(rng, rng.integers(depth)) for _ in range(2))
    return pick(rng, [
        (left & right, f"({some}) and ({other})"),
        (left | right, f"({some}) or ({other})"),
        (~left, f"not ({some})"),
    ])  # fmt: skip


def test_random_predicates_in_polars(path, device, scans):
    rng = np.random.default_rng(1)
    own, ours = pl.scan_parquet(path), scan_parquet(path, device=device)
    for _ in range(PREDICATES):
        predicate = random_predicate(rng, rng.integers(4))[0]
        try:
            want = own.filter(predicate).select("row").collect()
        except pl.exceptions.PolarsError:
            continue
        assert ours.filter(predicate).select("row").collect().equals(want), str(predicate)
    assert sum(rows < 400 for _, rows in scans) > PREDICATES / 3


def test_random_predicates_in_duckdb(path, device, connection, scans):
    rng = np.random.default_rng(2)
    own, ours = connection.read_parquet(path), read_parquet(path, connection, device=device)
    for _ in range(PREDICATES):
        text = random_predicate(rng, rng.integers(4))[1]
        try:
            want = own.filter(text).select("row").fetchall()
        except duckdb.Error:
            continue
        assert ours.filter(text).select("row").fetchall() == want, text
    assert sum(rows < 400 for _, rows in scans) > PREDICATES / 5


def test_all_columns_are_the_engines_own(path, device, connection):
    options = {"device": device, "batch_rows": 7}
    assert scan_parquet(path, **options).collect().equals(pl.read_parquet(path))
    ours, own = read_parquet(path, connection, **options), connection.read_parquet(path)
    assert ours.types == own.types
    as_text = "columns(*)::varchar"
    assert ours.select(as_text).fetchall() == own.select(as_text).fetchall()
    assert ours.count("*").fetchall() == [(400,)]


@pytest.mark.parametrize(
    "predicate",
    [
        pl.col("cents").is_between(Decimal("0.05"), Decimal("0.5")),
        (pl.col("f32") > 0.1) | ~pl.col("word").is_in(["a", "é"]),
        (pl.col("i8") < pl.col("i64")) & pl.col("items").is_not_null(),
        pl.col("word").str.contains("%") | (pl.col("zoned") > INSTANTS[0]),
        functools.reduce(operator.or_, (pl.col("row") == row for row in range(0, 200, 2))),
    ],
)
def test_polars_takes_only_the_matching_rows(path, scans, predicate):
    rows = scan_parquet(path).filter(predicate).select("row").collect().height
    assert scans == [(sorted({"row", *predicate.meta.root_names()}), rows)]


@pytest.mark.parametrize(
    "text", ["cents between 0.05 and 0.5", "f32 > 0.5 and word in ('a', 'é')", "pair.k = 5"]
)
def test_duckdb_takes_only_the_matching_rows(path, connection, scans, text):
    rows = read_parquet(path, connection).filter(text).select("row").fetchall()
    assert scans == [(["row"], len(rows))]


def test_duckdb_keeps_its_collation(path, connection):
    connection.execute("set default_collation = nocase")
    found = read_parquet(path, connection).filter("word = 'a'").select("word").fetchall()
    assert set(found) == {("a",), ("A",)}


def test_a_limit_before_a_predicate(path, scans):
    odd = pl.col("row") > 6
    assert scan_parquet(path).head(9).filter(odd).collect()["row"].to_list() == [7, 8]
    assert scans[0][1] == 9
    assert scan_parquet(path).filter(odd).head(2).collect()["row"].to_list() == [7, 8]


def test_polars_gets_frames_for_all_its_threads(tmp_path):
    pq.write_table(pa.table({"n": np.arange(300_000)}), tmp_path / "n.parquet")
    sizes = []
    noting = pl.col("n").map_batches(
        lambda part: sizes.append(len(part)) or part, pl.Int64, is_elementwise=True
    )
    scan_parquet(tmp_path).select(noting).collect(engine="streaming")
    assert sum(sizes) == 300_000
    assert max(sizes) <= 100_000


def test_an_enum_keeps_its_order(tmp_path):
    sizes = pl.Series("size", ["small", "large"], pl.Enum(["small", "large"]))
    sizes.to_frame().write_parquet(tmp_path / "sizes.parquet")
    found = scan_parquet(tmp_path).filter(pl.col("size") > "small").collect()
    assert found["size"].equals(sizes[1:], check_dtypes=True)


def test_partitions_and_origins(tmp_path, device, connection):
    """The files that a filter leaves have a narrower type than all together, and a column fewer."""
    for city, columns in {
        "bern": {"n": pa.array([1, 2], pa.int32())},
        "rome": {"n": [2**40], "note": ["far"]},
    }.items():
        (tmp_path / f"city={city}" / "year=2024").mkdir(parents=True)
        pq.write_table(pa.table(columns), tmp_path / f"city={city}" / "year=2024" / "0.parquet")
    options = {"device": device, "position_column": "place"}
    frame = scan_parquet(tmp_path, **options).filter(pl.col("city") < "c", pl.col("place") > 0)
    assert frame.collect().rows() == [(2, None, "bern", 2024, 1)]
    assert frame.select(pl.col("city").str.to_uppercase()).collect().rows() == [("BERN",)]
    relation = read_parquet(tmp_path, connection, **options).filter("city < 'c' and place > 0")
    assert relation.fetchall() == [(2, None, "bern", 2024, 1)]
    assert relation.select("place").fetchall() == [(1,)]


def test_repeating_strings_whose_files_differ(tmp_path, device, connection):
    """They reach DuckDB as dictionaries."""
    pq.write_table(pa.table({"word": ["a", "b", None] * 300}), tmp_path / "0.parquet")
    pq.write_table(pa.table({"word": pa.array(["c"], pa.large_string())}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"n": [1]}), tmp_path / "2.parquet")
    relation = read_parquet(tmp_path, connection, device=device, batch_rows=500)
    counts = relation.aggregate("word, count(*)").order("word").fetchall()
    assert counts == [("a", 300), ("b", 300), ("c", 1), (None, 301)]


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.binary()])
@pytest.mark.parametrize("batch_rows", [1, 7, 5000])
def test_string_views_of_every_size(kind, batch_rows, write, device):
    """Arrow's validator also checks each view's prefix, and the zeros after a short string."""
    sizes = [*range(18), None, 300, *range(17, -1, -1)] * (1 + batch_rows // 40)
    words = [size and "".join(chr(97 + (size + i) % 26) for i in range(size)) for size in sizes]
    words = pa.array(["" if word == 0 else word for word in words]).cast(kind)
    views = pa.binary_view() if kind == pa.binary() else pa.string_view()
    path = write({"word": words, "none": pa.nulls(len(words), kind)})
    batches = [
        pa.record_batch(parquetry.Table(batch._native.for_engine([0, 1])))
        for batch in parquetry.scan(path, device=device, batch_rows=batch_rows)
    ]
    table = pa.Table.from_batches(batches)
    table.validate(full=True)
    assert table.schema.types == [views, views]
    expected = {"word": words.to_pylist(), "none": [None] * len(words)}
    assert table.to_pydict() == expected
    frame = scan_parquet(path, device=device, batch_rows=batch_rows).collect()
    assert frame.to_dict(as_series=False) == expected


def test_a_forked_child_keeps_its_rows_while_the_parent_goes_on(write, device):
    """A GPU writes an engine's batches to pinned memory, which it uses again."""
    script = """
        import os, sys
        from parquetry.polars import scan_parquet

        def numbers(path):
            return scan_parquet(path, device=sys.argv[1]).collect().to_arrow()["n"].chunks

        ones = numbers(sys.argv[2])
        go_on, done = os.pipe()
        if (child := os.fork()) == 0:
            os.read(go_on, 1)
            os._exit(any((chunk.to_numpy() != 1).any() for chunk in ones))
        del ones
        assert all((chunk.to_numpy() == 2).all() for chunk in numbers(sys.argv[3]))
        os.write(done, b".")
        print(os.waitpid(child, 0)[1])
    """
    paths = [write({"n": np.full(100_000, n)}, f"{n}.parquet") for n in (1, 2)]
    assert run_script(script, device, *paths) == "0\n"


def test_only_the_variant_fields_in_use_are_read(tmp_path, device, connection):
    path = tmp_path / "events.parquet"
    values = "{'a': i, 'b': 4}::VARIANT as v, i::VARIANT as damaged"
    connection.sql(f"copy (select {values} from range(9) t(i)) to '{path}'")
    data = bytearray(path.read_bytes())
    for chunk in pq.read_metadata(path).row_group(0).to_dict()["columns"]:
        if chunk["path_in_schema"].startswith("damaged"):
            data[chunk["data_page_offset"]] = 0xFF
    path.write_bytes(data)
    fields = {name: ("v", f"$.{name}", "int64") for name in "ab"} | {"c": ("damaged", "$", "int64")}
    options = {"device": device, "variant_fields": fields}
    frame = scan_parquet(path, **options).filter(pl.col("a") > pl.col("b"))
    assert frame.select(pl.len()).collect().item() == 4
    relation = read_parquet(path, connection, **options)
    assert relation.filter("a > 6").aggregate("sum(b)").fetchall() == [(8,)]
    with pytest.raises(Exception, match="damaged"):
        relation.select("c").fetchall()


def test_a_delta_table(tmp_path, device, connection):
    deltalake = pytest.importorskip("deltalake")
    rows = pa.table({"n": range(900), "word": ["a", "b", "c"] * 300, "part": ["x", "y"] * 450})
    deltalake.write_deltalake(tmp_path, rows, partition_by=["part"])
    deltalake.DeltaTable(tmp_path).delete("n > 8")
    frame = scan_parquet(tmp_path, device=device).filter(word="a", part="x")
    assert sorted(frame.collect().rows()) == [(0, "a", "x"), (6, "a", "x")]
    relation = read_parquet(tmp_path, connection, device=device).filter("word = 'a' and part = 'x'")
    assert sorted(relation.fetchall()) == [(0, "a", "x"), (6, "a", "x")]


def test_a_query_that_ends_early_leaves_no_thread(path, device, connection):
    before = set(threading.enumerate())
    assert read_parquet(path, connection, device=device, batch_rows=1).limit(1).fetchall()
    # Python lists a thread of DuckDB's as a dummy, once that has called it.
    names = [thread.name for thread in set(threading.enumerate()) - before]
    assert [name for name in names if not name.startswith("Dummy")] == []


def test_a_bad_page_fails_the_query(tmp_path, device, connection):
    path = tmp_path / "bad.parquet"
    pq.write_table(pa.table({"n": range(1000)}), path, write_page_checksum=True)
    data = bytearray(path.read_bytes())
    data[500] ^= 1
    path.write_bytes(data)
    with pytest.raises(Exception, match=r"bad\.parquet.*checksum"):
        scan_parquet(path, device=device).collect()
    with pytest.raises(Exception, match=r"bad\.parquet.*checksum"):
        read_parquet(path, connection, device=device).fetchall()


def test_the_query_chooses_columns_and_filters(path):
    with pytest.raises(TypeError, match="filters is no option here"):
        scan_parquet(path, filters="row > 1")
