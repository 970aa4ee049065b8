"""The `parquetry` command, run as a user runs it."""

import csv
import io
import json
import os
import pty
import signal
import subprocess
import sys
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetry

COMMAND = [sys.executable, "-m", "parquetry"]
AWKWARD = 'a,"b"\\\r\n\t\x1b[2J\x7f\x9b\u202eé😀'


def run(*arguments, status=0):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, timeout=120)
    assert done.returncode == status, done.stderr
    assert bool(done.stderr) == bool(status)
    return done.stdout.decode(), done.stderr.decode()


def cat(*arguments):
    return run("cat", *arguments)[0]


def records(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.fixture
def write(tmp_path):
    def write(columns, name="table.parquet", **options):
        pq.write_table(pa.table(columns), tmp_path / name, **options)
        return tmp_path / name

    return write


def test_table(write, device):
    path = write({"n": [1, None, 300], "word": ["日本語", "e\u0301", None], "l": [[1], [], None]})
    assert cat(path, "--device", device).splitlines() == [
        "   n  word    l",
        "----  ------  ----",
        "   1  日本語  [1]",
        "null  e\u0301       []",
        " 300  null    null",
    ]


def test_cat_goes_through_batches(write, device):
    path = write({"n": range(120_000)}, max_rows_per_page=1000, use_dictionary=False)
    options = [path, "--device", device, "--memory-limit", "300KiB", "--position-column", "at"]
    rows = [[str(n)] * 2 for n in range(120_000)]
    assert list(csv.reader(io.StringIO(cat(*options, "-f", "csv")))) == [["n", "at"], *rows]
    assert [line.split() for line in cat(*options).splitlines()[2:]] == rows
    assert "needs at least" in run("cat", path, "--memory-limit", "1000", status=5)[1]


def test_wide_cells_are_cut(write):
    path = write({"s": ["abcde", "abcdef", "日本語"]})
    assert cat(path, "--max-width", 5).splitlines()[2:] == ["abcde", "abcd…", "日本…"]
    assert "x" * 99 in cat(write({"s": ["x" * 99]}), "--max-width", 0)


def test_selection(write):
    path = write({"a": range(6), "s": [{"x": i, "y": -i} for i in range(6)]}, row_group_size=2)
    options = ["-c", "s.y,a", "--row-groups", "2,0", "--skip-rows", 1, "-n", 2, "-f", "jsonl"]
    assert cat(*options[:2], path, *options[2:]) == '{"s":{"y":-5},"a":5}\n{"s":{"y":0},"a":0}\n'
    assert cat(path, "-n", 0, "-f", "csv") == "a,s\n"


BIG = "-" + "9" * 70 + ".000001"
ID = "00112233-4455-6677-8899-aabbccddeeff"
JSON_OF_VALUES = [
    (pa.null(), [None], "null"),
    (pa.bool_(), [True, False], "true false"),
    (pa.int8(), [-128], "-128"),
    (pa.uint8(), [255], "255"),
    (pa.int16(), [-1], "-1"),
    (pa.uint32(), [2**32 - 1], "4294967295"),
    (pa.int64(), [-(2**63)], "-9223372036854775808"),
    (pa.uint64(), [2**64 - 1], "18446744073709551615"),
    (pa.float16(), np.array([-1.5, 2**-24, np.inf], "f2"), '-1.5 5.9604645e-08 "Infinity"'),
    (pa.float32(), [0.1, 3], "0.1 3.0"),
    (pa.float64(), [-0.0, 1e300, np.nan, -np.inf], '-0.0 1e+300 "NaN" "-Infinity"'),
    (pa.decimal32(5, 0), [-12], "-12"),
    (pa.decimal128(20, 2), [Decimal("-0.05"), 0, -(2**32)], "-0.05 0.00 -4294967296.00"),
    (pa.decimal256(76, 6), [Decimal(BIG)], BIG),
    (pa.date32(), [-1, 11016, 2**31 - 1], '"1969-12-31" "2000-02-29" "5881580-07-11"'),
    (pa.time32("ms"), [3_723_004], '"01:02:03.004"'),
    (pa.time64("ns"), [1], '"00:00:00.000000001"'),
    (pa.timestamp("ms"), [-1], '"1969-12-31T23:59:59.999"'),
    (pa.timestamp("us", "Asia/Tokyo"), [0], '"1970-01-01T00:00:00.000000Z"'),
    (pa.timestamp("ns"), [-(2**63)], '"1677-09-21T00:12:43.145224192"'),
    (pa.duration("us"), [-5], '"-5us"'),
    (pa.large_string(), ["", "x"], '"" "x"'),
    (pa.binary(), [b"\0\xff"], '"00ff"'),
    (pa.binary(2), [b"ab"], '"6162"'),
    (pa.uuid(), [uuid.UUID(ID).bytes], f'"{ID}"'),
    (pa.dictionary(pa.int8(), pa.string()), ["b", "a", "b"], '"b" "a" "b"'),
    (pa.large_list(pa.list_(pa.int8())), [[[1, None], None, []]], "[[1,null],null,[]]"),
    (pa.list_(pa.int8(), 2), [[1, 2], [3, 4]], "[1,2] [3,4]"),
    (pa.map_(pa.int8(), pa.string()), [[(1, None)]], '[{"key":1,"value":null}]'),
    (pa.struct({"a": pa.bool_(), "b": pa.string()}), [{"a": True}], '{"a":true,"b":null}'),
]


@pytest.mark.parametrize(("kind", "values", "want"), JSON_OF_VALUES, ids=str)
def test_json_of_each_type(write, kind, values, want):
    lines = cat(write({"x": pa.array([*values, None], kind)}), "-f", "jsonl", "-d", "cpu")
    assert lines.splitlines() == [f'{{"x":{value}}}' for value in [*want.split(), "null"]]


def test_json_keeps_any_text(write):
    text = cat(write({AWKWARD: ["\0" + AWKWARD]}), "-f", "jsonl")
    assert json.loads(text) == {AWKWARD: "\0" + AWKWARD}
    assert text.removesuffix("\n").isprintable()


def test_csv_keeps_any_text(write):
    path = write({AWKWARD: [AWKWARD, "", None], "l": [["a", "b"], None, []]})
    text = cat(path, "-f", "csv")
    assert text.endswith('\n"",\n,[]\n')
    assert records(text)[0] == {AWKWARD: AWKWARD, "l": '["a","b"]'}


@pytest.mark.parametrize("form", ["table", "jsonl", "csv"])
def test_a_terminal_gets_no_control_characters(write, form):
    path = write({AWKWARD: [AWKWARD], "l": [[AWKWARD]]})
    screen, terminal = pty.openpty()
    try:
        subprocess.run([*COMMAND, "cat", path, "-f", form], stdout=terminal, check=True)
        os.write(terminal, b"END")
        shown = b""
        while not shown.endswith(b"END"):
            shown += os.read(screen, 4096)
    finally:
        os.close(screen)
        os.close(terminal)
    lines = shown.decode().split("\r\n")
    assert len(lines) == {"table": 4, "jsonl": 2, "csv": 3}[form]
    assert all(line.isprintable() for line in lines)
    assert "[2J" in lines[0]


def test_a_name_that_is_not_utf8(write):
    path = write({"caf?": [1]}, store_schema=False)
    path.write_bytes(path.read_bytes().replace(b"caf?", b"caf\xe9"))
    assert cat(path).splitlines()[0] == "caf\\xe9"
    assert json.loads(cat(path, "-f", "jsonl")) == {"caf\ufffd": 1}
    assert parquetry.read(path).column_names == ["caf\\xe9"]


def test_a_closed_pipe_is_quiet(write):
    command = [*COMMAND, "cat", write({"x": np.arange(200_000)}), "-f", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"x\n"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == -signal.SIGPIPE


def test_a_full_disk_is_a_failure(write):
    with open("/dev/full", "wb") as full:
        command = [*COMMAND, "cat", write({"x": [1]})]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, b"cannot write" in done.stderr) == (1, True)


def test_exit_statuses(write, tmp_path):
    good, bad = write({"x": [1]}), tmp_path / "bad.parquet"
    bad.write_bytes(good.read_bytes()[:-1])
    for arguments, status, word in [
        ([], 2, "subcommand"),
        (["cat"], 2, "FILE"),
        (["cat", good, "--format", "xml\x1b"], 2, "xml\\x1b"),
        (["cat", good, "--columns", "absent"], 2, "absent"),
        (["bench", good, "--repeat", 0], 2, "--repeat"),
        (["cat", bad], 3, "bad.parquet"),
        (["cat", tmp_path / "absent\x1b"], 6, "absent\\x1b"),
        (["cat", good, "--device", "cuda:99"], 7, "parquetry: "),
    ]:
        output, error = run(*arguments, status=status)
        assert (output, word in error) == ("", True), error


def test_help_and_version():
    for command in ([], ["cat"], ["bench"]):
        assert "Examples:\n  parquetry " in run(*command, "--help")[0]
    assert run("--version")[0] == f"parquetry {parquetry.__version__}\n"


def test_bench_has_a_row_for_each_file_source_and_mask(write, device):
    files = [write({"x": range(1000)}, "a,1.parquet"), write({"x": range(10)}, "b.parquet")]
    options = ["--source", "device,host,file", "--level-prepass", "0,0x1ff", "--threads", 1]
    rows = records(run("bench", *options, *files, "--device", device, "--csv")[0])
    assert [(row["file"], row["rows"], row["source"], row["level_prepass"]) for row in rows] == [
        (str(file), count, source, mask)
        for file, count in zip(files, ("1000", "10"), strict=True)
        for source in ("device", "host", "file")
        for mask in ("0x000", "0x1ff")
    ]
    for row in rows:
        assert row["device"].partition(":")[0] == device
        assert float(row["median_ms"]) >= float(row["min_ms"]) > 0
        assert int(row["peak_bytes"]) >= 8 * int(row["rows"])


def test_bench_stages(write, device):
    (row,) = records(run("bench", write({"x": [1]}), "-d", device, "--stages", "--csv")[0])
    stages = [stage.split("=") for stage in row["stages_ms"].split("; ")]
    assert len(stages) == len(dict(stages)) > 0
    assert all(float(milliseconds) >= 0 for _, milliseconds in stages)


def test_bench_goes_on_after_a_failure(write, tmp_path):
    output, error = run("bench", tmp_path / "absent", write({"x": [1]}), "-d", "cpu", status=6)
    header, row = output.splitlines()
    assert "absent" in error
    assert row.split()[1:5] == ["cpu", "file", "auto", "1"]
    assert len(header) == len(row)
