"""`parquetry check`."""

import base64
import functools
import itertools
import re

import numpy as np
import pyarrow as pa
import pytest

import page_streams as streams
import page_writer as pw
import parquetry
from commands import AWKWARD, objects, run
from page_writer import Group, full_column, write_groups, write_pages

NUMBERS = np.arange(1000)


@pytest.fixture
def check(tmp_path, device):
    """check(files, *options) gives each file's faults."""

    def check(files, *options, status=3):
        paths = [tmp_path / f"{index}.parquet" for index in range(len(files))]
        for path, data in zip(paths, files, strict=True):
            path.write_bytes(data)
        results = objects("check", *paths, "-d", device, *options, status=status)
        assert [result["ok"] for result in results] == [not result["faults"] for result in results]
        return [result["faults"] for result in results]

    return check


def places(faults):
    return [(fault["row_group"], fault["column"], fault["page"]) for fault in faults]


def flat(name, values=NUMBERS, physical=pw.INT64, **more):
    levels = np.zeros(len(values), int)
    return pw.Column([(name, pw.REQUIRED)], physical, levels, levels, values, **more)


def pages_of(column, size=100, **options):
    return [part.page(**options) for part in column.cut(range(size, len(column), size))]


def cut_short(pages, *indexes):
    for index in indexes:
        pages[index].values = pages[index].values[:-1]
    return pages


def test_text(write, tmp_path, device):
    good, bad, column = write({"x": [1, 2]}), tmp_path / "bad", flat("a")
    bad.write_bytes(write_pages(column, cut_short(pages_of(column), 2, 7)))
    cause = "the value stream ends before it has the values that the levels ask for"
    assert run("check", good, "-d", device) == (f"{good}: ok, 2 rows\n", "")
    assert run("check", bad, good, "-d", device, status=3)[0].splitlines() == [
        f"{bad}: row group 0, column 'a', page 2: {cause}",
        f"{bad}: row group 0, column 'a', page 7: {cause}",
        f"{bad}: 2 faults",
        f"{good}: ok, 2 rows",
        "1 of 2 files has faults",
    ]
    capped = run("check", bad, "--max-faults", 1, "-d", device, status=3)[0]
    assert capped.splitlines()[1:] == [f"{bad}: more than 1 fault"]


def test_each_fault_of_each_group_and_column(check):
    names = ["a", AWKWARD, "a', page 1: b", "d"]
    columns = [flat(name) for name in names]
    spoiled = {(1, 0): [0, 9], (1, 2): [4, 5], (3, 1): range(10), (6, 3): [9]}
    chunks = [
        [cut_short(pages_of(each), *spoiled.get((group, i), [])) for i, each in enumerate(columns)]
        for group in range(7)
    ]
    (faults,) = check([write_groups(columns, [Group(1000, each) for each in chunks], "zstd")])
    assert places(faults) == [
        (g, names[c], page) for (g, c), all in spoiled.items() for page in all
    ]


def test_pages_of_any_nesting_that_start_inside_rows(check):
    rng, files, wanted = np.random.default_rng(1), [], []
    for nodes, kind in itertools.product(pw.NESTINGS.values(), [pw.DATA_V1, pw.DATA_V2]):
        column = pw.random_column(rng, nodes, 3000, pw.INT64, np.arange)
        spoiled = sorted(rng.choice(30, 6, replace=False).tolist())
        files.append(write_pages(column, cut_short(pages_of(column, kind=kind), *spoiled)))
        wanted.append([(0, column.path, page) for page in spoiled])
    assert [places(faults) for faults in check(files)] == wanted


def test_pages_in_the_middle_of_one_long_row(check):
    column = full_column(pw.INT64, NUMBERS, "list")
    column.repetitions[:] = ~np.isin(NUMBERS, [0, 150, 950])
    (faults,) = check([write_pages(column, cut_short(pages_of(column), 0, 5))])
    assert [fault["page"] for fault in faults] == [0, 5]


def test_a_fixed_size_list_may_go_on_in_the_next_page(check):
    column = full_column(pw.INT64, NUMBERS[:999], "list")
    column.repetitions[:] = NUMBERS[:999] % 3 != 0
    schema = pa.schema({"a": pa.list_(pa.int64(), 3)}).serialize()
    key_values = {b"ARROW:schema": base64.b64encode(schema)}
    (faults,) = check([write_pages(column, cut_short(pages_of(column), 4), None, key_values)])
    assert [fault["page"] for fault in faults] == [4]


def test_a_bad_dictionary_is_one_fault(check):
    column = flat("a")
    encode = functools.partial(streams.indices, width=10)
    files = []
    for lies, entries in [({4: 1}, 1000), ({}, 1001)]:
        dictionary = pw.dictionary_page(NUMBERS)
        dictionary.lies, dictionary.entries = lies, entries
        indexed = pages_of(column, encode=encode, encoding=pw.DICTIONARY)[:6]
        indexed[2].lies = {4: 1}
        files.append(
            write_pages(column, [dictionary, *indexed, *cut_short(pages_of(column), 8)[6:]])
        )
    assert [[fault["page"] for fault in faults] for faults in check(files)] == [[0, 3, 9]] * 2


def test_a_broken_header_hides_only_the_rest_of_its_chunk(check):
    columns = [flat("a"), flat("b")]
    chunks = [cut_short(pages_of(column), 1, 8) for column in columns]
    chunks[0][4].lies = {3: -1}
    (faults,) = check([write_groups(columns, [Group(1000, chunks)])])
    assert places(faults) == [(0, "a", 1), (0, "a", 4), (0, "b", 1), (0, "b", 8)]


def test_faults_of_whole_chunks_and_between_siblings(check):
    def leaf(name, definitions):
        nodes = [("s", pw.OPTIONAL), (name, pw.REQUIRED)]
        return pw.Column(nodes, pw.INT64, NUMBERS * 0, definitions, NUMBERS[definitions == 1])

    x, y, other_y = leaf("x", NUMBERS % 2), leaf("y", NUMBERS % 2), leaf("y", 1 - NUMBERS % 2)
    groups = [
        Group(1000, [cut_short(pages_of(x), 3), cut_short(pages_of(y), 2)]),
        Group(1000, [pages_of(x), pages_of(other_y)]),
        Group(999, [pages_of(x), pages_of(y)]),
    ]
    (faults,) = check([write_groups([x, y], groups)])
    assert places(faults) == [
        *[(0, "s.x", 3), (0, "s.y", 2)],
        (1, "s.y", 0),
        *[(2, "s.x", None), (2, "s.y", None)],
    ]


def test_a_column_without_a_type_does_not_hide_the_others(check):
    columns = [flat("a", physical=99), flat("b")]
    data = write_groups(columns, [Group(1000, [cut_short(pages_of(c), 3) for c in columns])])
    (faults,) = check([data])
    assert places(faults) == [(None, "a", None), (0, "b", 3)]
    assert [fault["kind"] for fault in faults] == ["unsupported", "corrupt"]


def test_a_chunk_larger_than_the_memory_limit(check):
    column = flat("a", np.arange(400_000))
    good = write_pages(column, pages_of(column, 2000))
    bad = write_pages(column, cut_short(pages_of(column, 2000), 70, 71, 199))
    assert [places(faults) for faults in check([good, bad], "--memory-limit", "500KiB")] == [
        [],
        [(0, "a", 70), (0, "a", 71), (0, "a", 199)],
    ]
    (faults,) = check([write_pages(column, [column.page()])], "--memory-limit", "1MB", status=5)
    assert {fault["kind"] for fault in faults} == {"limit"}


def test_it_agrees_with_read_on_damaged_files(check, write, device):
    rng, files = np.random.default_rng(2), []
    rows = [{"n": i % 7 or None, "s": [f"w{j}" for j in range(i % 4)]} for i in range(400)]
    for codec in ("none", "snappy"):
        options = {"row_group_size": 150, "max_rows_per_page": 40, "compression": codec}
        sound = write({"r": rows, "l": [[row] for row in rows]}, **options).read_bytes()
        for _ in range(100):
            data = np.frombuffer(sound, np.uint8).copy()
            data[rng.integers(0, len(data) * 3 // 4, 3)] = rng.integers(0, 256, 3)
            files.append(data.tobytes())
    for data, faults in zip(files, check(files), strict=True):
        try:
            parquetry.read(data, device=device)
        except parquetry.ParquetError as error:
            column = re.search(r"column '[a-z.]+'|$", str(error))[0]
            assert any(column in fault["message"] for fault in faults), (error, faults)
        else:
            assert faults == []
        assert {fault["kind"] for fault in faults} <= {"corrupt", "unsupported"}


def test_folders_globs_and_the_status_of_several_faults(write, tmp_path):
    (tmp_path / "in/k=1").mkdir(parents=True)
    good = [write({"x": [1]}, "in/a.parquet"), write({"x": ["other"]}, "in/k=1/b.parquet")]
    (tmp_path / "in/_SUCCESS").touch()
    (tmp_path / "cut").write_bytes(good[0].read_bytes()[:-1])
    for argument in (tmp_path / "in", tmp_path / "**/*.parquet"):
        assert [(each["file"], each["rows"]) for each in objects("check", argument)] == [
            (str(path), 1) for path in good
        ]
    absent = [tmp_path / "absent", tmp_path / "none*"]
    run("check", *absent, *good, status=6)
    results = objects("check", *absent, tmp_path / "cut", *good, status=3)
    kinds = [[fault["kind"] for fault in result["faults"]] for result in results]
    assert kinds == [["unreadable"], ["unreadable"], ["corrupt"], [], []]


@pytest.mark.parametrize("nesting", ["required", "list"])
def test_strings_that_are_not_utf8(check, nesting):
    words = [b"\xff" if i in (100, 450, 999) else "é".encode() for i in range(1000)]
    column = full_column(pw.BYTE_ARRAY, words, nesting, annotation={6: 0})
    # In a list, the bad word of page 1 belongs to a row of page 0, and that of page 4 to page 2.
    if nesting == "list":
        column.repetitions[:] = ~np.isin(NUMBERS, [0, 90, 250, 600])
    data = write_pages(column, pages_of(column))
    (faults,) = check([data])
    assert places(faults) == [(0, column.path, page) for page in (1, 4, 9)]
    assert all("UTF-8; name the column in --read-binary" in fault["message"] for fault in faults)
    assert check([data], "--read-binary", column.path, status=0) == [[]]
    pages = cut_short(pages_of(column), 6)
    (faults,) = check([write_pages(column, pages)], "--read-binary", "a")
    assert places(faults) == [(0, column.path, 6)]
