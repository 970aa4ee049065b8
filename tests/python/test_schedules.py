"""The level_prepass mask chooses each family's schedule, and nothing else."""

import numpy as np
import pyarrow as pa
import pytest

import parquetry
from reading import write_with_pyarrow

ROWS_PER_PAGE = 1500
# In the order of the mask's bits.
NESTINGS = {
    "flat": (lambda values: values, ""),
    "struct": (lambda values: pa.StructArray.from_arrays([values], ["x"]), ".x"),
    "list": (
        lambda values: pa.ListArray.from_arrays(np.arange(len(values) + 1), values),
        ".list.element",
    ),
}
ENCODINGS = ["PLAIN", "BYTE_STREAM_SPLIT", "DELTA_BINARY_PACKED"]
# Family i has i + 1 columns, so that no two families have as many pages.
PAGES = [2 * (family + 1) for family in range(9)]


@pytest.fixture(scope="module")
def all_families():
    numbers = np.arange(2 * ROWS_PER_PAGE)
    values = pa.array(numbers, mask=numbers % 7 == 0)
    columns, encodings = {}, {}
    families = [(nesting, encoding) for nesting in NESTINGS.values() for encoding in ENCODINGS]
    for family, ((nest, path), encoding) in enumerate(families):
        for copy in range(family + 1):
            name = f"c{family}_{copy}"
            columns[name] = nest(values)
            encodings[name + path] = encoding
    table = pa.table(columns)
    options = {"column_encoding": encodings, "max_rows_per_page": ROWS_PER_PAGE}
    return table, write_with_pyarrow(table, use_dictionary=False, **options)


def read_counting(data, **options):
    profile = parquetry._core.ReadProfile()
    profile.detailed = True
    table = parquetry.read(data, _profile=profile, **options).to_arrow()
    return table, list(profile.pages_by_prepass), list(profile.pages_by_page)


def pages_in(mask):
    return [pages if mask >> bit & 1 else 0 for bit, pages in enumerate(PAGES)]


@pytest.mark.parametrize("mask", [0, 0x1FF, *(1 << bit for bit in range(9)), 0x0AA])
def test_each_bit_moves_its_own_family(all_families, device, mask):
    table, data = all_families
    assert read_counting(data, device=device, level_prepass=mask) == (
        table,
        pages_in(mask),
        pages_in(~mask),
    )


@pytest.mark.parametrize("text", ["0x41", "65"])
def test_the_variable_counts_unless_the_option_is_given(all_families, device, monkeypatch, text):
    monkeypatch.setenv("PARQUETRY_LEVEL_PREPASS", text)
    _, data = all_families
    assert read_counting(data, device=device)[1] == pages_in(0x41)
    assert read_counting(data, device=device, level_prepass=2)[1] == pages_in(2)


@pytest.mark.parametrize("mask", [-1, 0x200])
def test_an_option_out_of_range(all_families, mask):
    with pytest.raises(ValueError, match="level_prepass must be a number from 0 to 0x1ff"):
        parquetry.read(all_families[1], device="cpu", level_prepass=mask)


@pytest.mark.parametrize("text", ["", "all", "0x", "1 ", "-1", "512", "0x200", "4294967296"])
def test_a_malformed_variable(all_families, monkeypatch, text):
    monkeypatch.setenv("PARQUETRY_LEVEL_PREPASS", text)
    with pytest.raises(ValueError, match=f"PARQUETRY_LEVEL_PREPASS must be .* not '{text}'"):
        parquetry.read(all_families[1], device="cpu")
