"""Variants that break the format's rules."""

import numpy as np
import pyarrow as pa
import pytest

import parquetry
from commands import cat, run
from random_tables import pick
from random_variants import TYPES, random_shredding, random_steps, random_value
from variants import column_of, encode, path_of, raw_column, storage_type, variant_file

NAMES = b"\x01\x01\x00\x01a"
Corrupt = parquetry.CorruptFileError


def holding(item, field_id=0, offset=0, size=None):
    """{"a": item}"""
    return bytes([2, 1, field_id, offset, len(item) if size is None else size]) + item


GOOD = holding(b"\x05x")
DAMAGED = [
    (b"", GOOD, Corrupt, "names lie outside its metadata"),
    (b"\x02\x01\x00\x01a", GOOD, parquetry.UnsupportedError, "another version than 1"),
    (b"\xc1\xff\xff\xff\xff", GOOD, Corrupt, "names lie outside its metadata"),
    (b"\x01\x01\x00\x02a", GOOD, Corrupt, "names lie outside its metadata"),
    (b"\x01\x01\x01\x00a", GOOD, Corrupt, "names lie outside its metadata"),
    (NAMES, b"", Corrupt, "cut short"),
    (NAMES, b"\x42\xff\xff\xff\xff\x00", Corrupt, "cut short"),
    (NAMES, holding(b"\x05x", field_id=1), Corrupt, "a field ID that its metadata lacks"),
    (NAMES, holding(b"\x05x", offset=2), Corrupt, "offset lies outside"),
    (NAMES, holding(b"\x05x", size=3), Corrupt, "cut short"),
    (NAMES, holding(b"\x09x"), Corrupt, "cut short"),
    (NAMES, holding(b"\x18\x00"), Corrupt, "cut short"),
    (NAMES, holding(b"\x40\xff\xff\xff\xffx"), Corrupt, "cut short"),
    (NAMES, holding(b"\x20\x27\x00\x00\x00\x00"), Corrupt, "scale above 38"),
    (NAMES, holding(b"\x05\xc3"), Corrupt, "not UTF-8"),
    (NAMES, holding(b"\x11abc\xe2"), Corrupt, "not UTF-8"),
    (NAMES, holding(b"\x0d\xed\xa0\x80"), Corrupt, "not UTF-8"),
]


def among_good_rows(metadata, value):
    rows = [(NAMES, GOOD)] * 130 + [(metadata, value)] * 2
    return variant_file({"v": raw_column(rows)}, row_group_size=100)


@pytest.mark.parametrize(("metadata", "value", "kind", "cause"), DAMAGED)
def test_a_damaged_value_is_an_error_with_its_place(read, metadata, value, kind, cause):
    data = among_good_rows(metadata, value)
    fields = {"a": ("v", "$.a", pa.string())}
    for options in [{}, {"row_mask": np.arange(132) % 2 == 0}]:
        with pytest.raises(kind, match=f"at the file's row 130, .*{cause}") as raised:
            read(data, variant_fields=fields, **options)
        assert (raised.value.row_group, raised.value.column) == (1, "v")
    assert read(data, variant_fields=fields, num_rows=130)["a"].to_pylist() == ["x"] * 130


def nested(depth, copies):
    """Arrays whose items all start at the same byte."""
    value = b"\x00"
    for _ in range(depth):
        value = bytes([7, copies]) + bytes(2 * copies) + len(value).to_bytes(2, "little") + value
    return value


@pytest.mark.parametrize(
    ("value", "status", "cause"),
    [
        (holding(b"\x05x", field_id=1), 3, "a field ID that its metadata lacks"),
        (holding(b"\x05\xc3"), 3, "not UTF-8"),
        (holding(b"\xfc"), 4, "an unknown type"),
        (nested(100, 2), 3, "values overlap"),
        (nested(1001, 1), 5, "nested more than 1000 deep"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_cat_and_check_refuse_it(tmp_path, value, status, cause):
    path = tmp_path / "v.parquet"
    path.write_bytes(among_good_rows(NAMES, value))
    for command in (["cat", "-f", "jsonl"], ["check"]):
        told = "".join(run(*command, path, status=status))
        assert cause in told
        assert "column 'v'" in told
        assert str(path) in told
    assert "row group 1" in told


def test_the_deepest_value_prints(tmp_path):
    (tmp_path / "v").write_bytes(variant_file({"v": raw_column([(NAMES, nested(1000, 1))])}))
    assert cat(tmp_path / "v", "-f", "jsonl") == '{"v":' + "[" * 1000 + "null" + "]" * 1000 + "}\n"


def test_a_type_from_a_later_format_is_null(read):
    data = variant_file({"v": raw_column([(NAMES, holding(b"\xfc"))])})
    assert read(data, variant_fields={"a": ("v", "$.a", "int8")})["a"].to_pylist() == [None]


def test_shredded_fields_that_break_the_rules(read):
    def file(metadata, item):
        rows = [
            {"metadata": NAMES, "typed_value": {"a": {"typed_value": [{"typed_value": 1}] * 3}}}
        ]
        rows.append({"metadata": metadata, "typed_value": {"a": {"typed_value": [item]}}})
        return variant_file({"v": pa.array(rows, storage_type({"a": [pa.int8()]}))})

    both = file(NAMES, {"value": encode(2, {}), "typed_value": 1})
    for options in [{}, {"columns": [], "variant_fields": {"x": ("v", "$.a[0]", "int8")}}]:
        with pytest.raises(Corrupt, match=r"row 1, .* both a value and a typed_value"):
            read(both, **options)
    with pytest.raises(Corrupt, match=r"row 1, .* lacks the name of a shredded field"):
        read(file(b"\x01\x00\x00", {"typed_value": 1}), unshred_variants=True)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"value": b"", "other": b""}, "must have metadata"),
        ({"metadata": b"", "other": b""}, "a value or a typed_value"),
        ({"metadata": 1, "value": b""}, "must be binary"),
        ({"metadata": b"", "typed_value": {"a": 1}}, "a value or a typed_value"),
    ],
)
def test_groups_that_are_no_variants(read, row, cause):
    data = variant_file({"n": [1], "v": [row]})
    with pytest.raises(Corrupt, match=cause):
        read(data)
    assert read(data, columns=["n"]).num_rows == 1


def damage(rng, row):
    """Changes one of the binary values in a row's dicts and lists."""
    places, parents = [], [row]
    while parents:
        parent = parents.pop()
        for key, own in parent.items() if isinstance(parent, dict) else enumerate(parent):
            if isinstance(own, (dict, list)):
                parents.append(own)
            elif own and key in ("metadata", "value"):
                places.append((parent, key))
    parent, key = pick(rng, places)
    data = bytearray(parent[key])
    at = int(rng.integers(min(len(data), pick(rng, [2, 10, 1000]))))
    data[at:] = pick(rng, [b"", rng.bytes(1) + data[at + 1 :], b"\xff" + data[at + 1 :]])
    parent[key] = bytes(data)


@pytest.mark.parametrize("seed", range(4))
def test_random_damage_gives_valid_columns_or_an_error(read, seed):
    rng = np.random.default_rng(seed)
    shredding = {"a": pa.string(), "b": [{"c": pa.int16()}]} if seed % 2 else None
    outcomes = set()
    for _ in range(25):
        values = [random_value(rng, shredding or random_shredding(rng)) for _ in range(3)]
        rows = column_of(values, shredding).to_pylist()
        damage(rng, rows[1])
        data = variant_file({"v": pa.array(rows, storage_type(shredding))})
        kinds = [pa.string(), pa.binary(), pick(rng, TYPES), pick(rng, TYPES)]
        fields = {
            str(i): ("v", path_of(random_steps(rng, values[1])), kind)
            for i, kind in enumerate(kinds)
        }
        try:
            read(data, variant_fields=fields, unshred_variants=True).validate(full=True)
            outcomes.add("a table")
        except (Corrupt, parquetry.UnsupportedError) as error:
            assert "row 1, " in str(error)
            outcomes.add("an error")
    assert len(outcomes) == 2
