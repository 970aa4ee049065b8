"""A small dataset with every form of column, for the tests of parquetry.torch."""

import itertools
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

from parquetry.torch import Masked, Ragged

# Each file's row groups.
GROUPS = [[40, 3, 17], [1], [90, 50]]
ROWS = sum(map(sum, GROUPS))


def row(i):
    return {
        "id": i,
        "flag": i % 3 == 0,
        "vector": [i, -i, 0.5],
        "tokens": list(range(i % 4)),
        "name": None if i % 5 == 0 else "é" * (i % 3) + str(i),
        "kind": None if i % 7 == 0 or i == 60 else f"k{i // 9}",
        "size": None if i % 6 == 0 else {"w": i, "tags": [[i], []] if i % 2 else None},
        "pair": None if i % 4 == 0 else [i, i + 1],
        "price": Decimal(i) / 4,
    }


SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "flag": pa.bool_(),
        "vector": pa.list_(pa.float32()),
        "tokens": pa.list_(pa.int32()),
        "name": pa.string(),
        "kind": pa.dictionary(pa.int32(), pa.string()),
        "size": pa.struct({"w": pa.int16(), "tags": pa.list_(pa.list_(pa.int64()))}),
        "pair": pa.list_(pa.int32(), 2),
        "price": pa.decimal64(9, 2),
    }
)


def write_files(folder):
    numbers = itertools.count()
    for file, groups in enumerate(GROUPS):
        with pq.ParquetWriter(folder / f"{file}.parquet", SCHEMA) as writer:
            for rows in groups:
                writer.write(
                    pa.Table.from_pylist([row(next(numbers)) for _ in range(rows)], SCHEMA)
                )
    return folder


def ids_of(batches):
    return [batch["id"].tolist() for batch in batches]


def flat(lists):
    return list(itertools.chain.from_iterable(lists))


def as_rows(tensors):
    if isinstance(tensors, dict):
        columns = zip(*map(as_rows, tensors.values()), strict=True)
        return [dict(zip(tensors, values, strict=True)) for values in columns]
    if isinstance(tensors, Masked):
        pairs = zip(as_rows(tensors.values), tensors.validity.tolist(), strict=True)
        return [value if valid else None for value, valid in pairs]
    if isinstance(tensors, Ragged):
        items, offsets = as_rows(tensors.values), tensors.offsets.tolist()
        assert (offsets[0], offsets[-1]) == (0, len(items))
        return [items[begin:end] for begin, end in itertools.pairwise(offsets)]
    return tensors.tolist()


def expected_row(i):
    want = row(i)
    want |= {name: want[name] and list(want[name].encode()) for name in ("name", "kind")}
    return want | {"size": want["size"] or {"w": None, "tags": None}, "price": i * 25}


FORMS = {"ragged": ["tokens", "size.tags.values"], "nullable": ["name", "kind", "size", "pair"]}
