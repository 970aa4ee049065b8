"""Variants as DuckDB writes them, against DuckDB's reading."""

import json

import numpy as np
import pyarrow as pa
import pytest

from commands import cat
from random_tables import pick
from random_variants import random_steps
from variants import extracted, path_of, values_in

duckdb = pytest.importorskip("duckdb")
# A wrong guess of DuckDB's, none, and its own choice.
SHREDDINGS = [", SHREDDING {'v': 'STRUCT(a VARCHAR, b BIGINT[])'}", ", SHREDDING {'v': 'NULL'}", ""]
KINDS = [pa.int64(), pa.int16(), pa.float64(), pa.string(), pa.bool_()]


@pytest.fixture
def connection():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as opened:
        yield opened


def random_json(rng, shape, depth=3):
    """Most have the shape that `shape` seeds, which DuckDB then shreds."""
    own = np.random.default_rng(shape if rng.random() < 0.9 else int(rng.integers(1000)))
    kind = pick(own, ["object", "object", "array", "leaf"][: 4 - (depth == 3)]) if depth else "leaf"
    if kind == "object":
        shapes = {name: int(own.integers(1000)) for name in ["b", "a", "é x", "c"]}
        return {
            name: random_json(rng, each, depth - 1)
            for name, each in shapes.items()
            if rng.random() < 0.8
        }
    if kind == "array":
        return [random_json(rng, shape + 1, depth - 1) for _ in range(rng.integers(4))]
    number = int(rng.integers(-(2**62), 2**62)) >> int(rng.integers(63))
    leaves = [-abs(number), number, rng.random(), f"é{number}" * int(rng.integers(6)), number > 0]
    return pick(own, leaves) if rng.random() < 0.9 else None


@pytest.mark.parametrize("shredding", SHREDDINGS, ids=["wrong", "unshredded", "default"])
@pytest.mark.parametrize("seed", range(3))
def test_json(connection, read, device, tmp_path, seed, shredding):
    rng = np.random.default_rng(seed)
    values = [random_json(rng, seed) for _ in range(500)]
    connection.register("texts", pa.table({"text": [json.dumps(value) for value in values]}))
    path = tmp_path / "duck.parquet"
    connection.sql(
        f"COPY (SELECT text::JSON::VARIANT AS v FROM texts) TO '{path}' (FORMAT parquet{shredding})"
    )
    theirs = connection.sql(f"SELECT v::JSON FROM '{path}'").fetchall()
    assert [json.loads(text or "null") for (text,) in theirs] == values

    data = path.read_bytes()
    whole = values_in(read(data, unshred_variants=True)["v"])
    assert [None if value is ... else value for value in whole] == values
    printed = cat(path, "-f", "jsonl", "--device", device).splitlines()
    assert [json.loads(line)["v"] for line in printed] == values
    paths = [(random_steps(rng, pick(rng, values)), kind) for kind in KINDS * 6]
    fields = {str(i): ("v", path_of(steps), kind) for i, (steps, kind) in enumerate(paths)}
    got = read(data, columns=[], variant_fields=fields)
    assert [column.chunk(0) for column in got.columns] == [
        extracted(values, *each) for each in paths
    ]
    assert any(column.null_count < len(values) for column in got.columns)


def test_a_relation_has_the_variants_that_duckdb_reads(connection, device, tmp_path):
    from parquetry.duckdb import read_parquet

    path = tmp_path / "duck.parquet"
    connection.sql(
        f"COPY (SELECT {{'a': i, 'b': [i]}}::VARIANT AS v FROM range(9) t(i)) TO '{path}'"
    )
    ours = read_parquet(path, connection, device=device, variant_fields={"a": ("v", "$.a", "int8")})
    want = connection.sql(f"SELECT v FROM '{path}' WHERE v.a::INT > 6").fetchall()
    assert ours.filter("a > 6").select("v").fetchall() == want != []


@pytest.mark.parametrize("shredding", SHREDDINGS[1:], ids=["unshredded", "default"])
def test_sql_types(connection, read, tmp_path, shredding):
    number = "(hash(i) % 2000000)::BIGINT - 1000000"
    moment = f"make_timestamp(({number}) * 1000000007)"
    makers = {
        "BOOLEAN": "i % 3 = 0",
        "TINYINT": "i % 100",
        "USMALLINT": "i",
        "BIGINT": number,
        "FLOAT": f"({number}) / 7",
        "DOUBLE": f"({number}) / 7",
        "DECIMAL(9, 2)": f"({number}) * 0.01",
        "DECIMAL(30, 5)": f"({number})::DECIMAL(24, 0) * 123456789012.345",
        "DATE": moment,
        "TIME": moment,
        "TIMESTAMP": moment,
        "TIMESTAMP_NS": moment,
        "TIMESTAMPTZ": f"to_timestamp({number})",
        "VARCHAR": "repeat('é', i % 50)",
        "BLOB": "encode(i::VARCHAR)",
    }
    items = ", ".join(
        f"'{kind}': if(i % 11 = 0, NULL, {own})::{kind}" for kind, own in makers.items()
    )
    path = tmp_path / "duck.parquet"
    connection.sql(
        f"COPY (SELECT {{{items}}}::VARIANT AS v FROM range(5000) t(i)) "
        f"TO '{path}' (ROW_GROUP_SIZE 2048{shredding})"
    )
    chosen = ", ".join(f'v."{kind}"::{kind} AS "{kind}"' for kind in makers)
    want = connection.sql(f"SELECT {chosen} FROM '{path}'").to_arrow_table()
    fields = {field.name: ("v", f'$."{field.name}"', field.type) for field in want.schema}
    assert read(path.read_bytes(), columns=[], variant_fields=fields) == want
    got = read(
        path.read_bytes(), columns=[], variant_fields=fields, filters=[("USMALLINT", ">", 4500)]
    )
    assert got == want.slice(4501).drop_null()
