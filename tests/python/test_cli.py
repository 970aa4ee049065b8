"""What holds for all of the `parquetry` commands."""

import fcntl
import json
import os
import re
import shlex
import signal
import subprocess
import termios
import time
from pathlib import Path

import numpy as np
import pytest

import parquetry
from commands import AWKWARD, command, objects, records, run, terminal

NAMES = ["inspect", "cat", "check", "bench"]
ERASE = "\r\x1b[K"
READING = ["inspect", "schema", "head", "cat", "check"]
each_command = pytest.mark.parametrize("name", NAMES)


def test_exit_statuses(write, tmp_path):
    good, bad = write({"x": [1]}), tmp_path / "bad.parquet"
    bad.write_bytes(good.read_bytes()[:-1])
    for arguments, status, word in [
        ([], 2, "subcommand"),
        (["shcema", good], 2, "no subcommand 'shcema'; did you mean 'schema'?"),
        (["Cat", good], 2, "did you mean 'cat'?"),
        ([good], 2, "choose one of inspect, schema, head, cat, check, bench"),
        (["cat"], 2, "FILE"),
        (["cat", "-"], 2, "neither a pipe nor a file"),
        (["cat", good, "--format", "xml\x1b"], 2, "xml\\x1b"),
        (["cat", good, "--columns", "absent"], 2, "absent"),
        (["inspect", good, "--columns", "X1"], 2, "the nearest names are 'x'"),
        (["inspect", good, "--row-groups", 1], 2, "no row group 1"),
        (["check", good, "--device", "gpu"], 2, "gpu"),
        (["check", good, "--device", "cuda:99"], 7, "parquetry: "),
        (["bench", good, "--repeat", 0], 2, "--repeat"),
        (["cat", bad], 3, "bad.parquet"),
        (["cat", tmp_path / "absent\x1b"], 6, "absent\\x1b"),
        (["cat", good, "--device", "cuda:99"], 7, "parquetry: "),
    ]:
        output, error = run(*arguments, status=status)
        assert (output, word in error) == ("", True), error


def test_schema_is_that_of_all_files(write, tmp_path):
    wide = {f"field_{i}": 1.5 for i in range(9)}
    for folder, columns in {"k=1": {"x": np.int8([1])}, "k=2": {"x": [1], "s": [wide]}}.items():
        (tmp_path / folder).mkdir()
        write(columns, f"{folder}/0.parquet")
    struct = "struct<" + ", ".join(f"{name}: float64" for name in wide) + ">"
    types = {"x": "int64", "s": struct, "k": "dictionary<int32, int32>"}
    want = [{"column": name, "nullable": True, "type": kind} for name, kind in types.items()]
    assert objects("schema", tmp_path) == [want]
    lines = run("schema", tmp_path, "--partitioning", "none")[0].splitlines()
    assert [line.split(None, 2) for line in lines[2:]] == [
        ["x", "yes", "int64"],
        ["s", "yes", struct],
    ]


def test_head(write):
    path = write({"x": np.arange(100)})
    for options, want in [([], range(10)), (["-n", 12, "--filter", "x > 4"], range(5, 17))]:
        rows = records(run("head", path, "-f", "csv", *options)[0])
        assert [int(row["x"]) for row in rows] == list(want)


@pytest.mark.parametrize("name", READING)
def test_standard_input(write, name):
    path = write({"x": np.random.default_rng(0).integers(0, 2**62, 150_000)})
    words = {"cat": ["--skip-rows", 149_990], "check": ["-f", "json"], "inspect": ["-f", "json"]}
    start = [name, *words.get(name, [])]
    want = run(*start, path)[0].replace(str(path), "/dev/stdin").encode()
    for last in (["-"], ["/dev/stdin"], []):
        assert subprocess.check_output(command(*start, *last), input=path.read_bytes()) == want
    with open(path, "rb") as file:
        assert subprocess.check_output(command(*start, "-"), stdin=file) == want
    cut = subprocess.run(command(name), input=path.read_bytes()[:99], capture_output=True)
    assert cut.returncode == 3 and b"/dev/stdin" in cut.stdout + cut.stderr


def test_version():
    assert run("--version")[0] == f"parquetry {parquetry.__version__}\n"


@pytest.mark.parametrize("words", [[], *([name] for name in [*READING, "bench"])], ids=str)
def test_the_examples_in_the_help_work(words, write, tmp_path):
    columns = {"fare": [1, 2, 3], "pickup": [{"zone": 1}] * 3, "year": [2024] * 3}
    for folder in (".", "trips", "old"):
        (tmp_path / folder).mkdir(exist_ok=True)
        write(columns, f"{folder}/trips.parquet", row_group_size=1)
    examples = re.findall(r"^  parquetry ([^|>\n]*)", run(*words, "--help")[0], re.MULTILINE)
    assert len(examples) >= 3
    for example in examples:
        local = re.sub(r"\b(?=trips|old/)", f"{tmp_path}/", example.replace("data/*", "trips"))
        assert run(*shlex.split(local.replace("--device cuda", "--device cpu")))[0]


@pytest.mark.parametrize(
    "words",
    [
        ["schema"],
        ["schema", "-f", "json"],
        ["cat"],
        ["cat", "-f", "jsonl"],
        ["cat", "-f", "csv"],
        ["inspect", "-l", "pages"],
        ["inspect", "-f", "json"],
        ["check"],
        ["check", "-f", "json"],
        ["bench"],
    ],
    ids=" ".join,
)
def test_a_terminal_gets_no_control_characters(write, words):
    path = write({AWKWARD: [AWKWARD], "l": [[AWKWARD]]}, AWKWARD, store_schema=False)
    with terminal() as screen:
        subprocess.run(command(*words, path), stdout=screen.device, check=True)
        shown = screen.rest()
    assert all(line.isprintable() for line in shown.split("\r\n"))
    assert "[2J" in shown


@each_command
def test_a_full_disk_is_a_failure(write, name):
    for last in (write({"x": [1]}), "--help"):
        with open("/dev/full", "wb") as full:
            done = subprocess.run(command(name, last), stdout=full, stderr=subprocess.PIPE)
        assert (done.returncode, b"cannot write" in done.stderr) == (1, True)


@pytest.fixture
def start(write):
    """Starts work that can't end until its output is read, and waits for the first of that."""
    path = write({"x": np.arange(1000)})
    processes = []

    def start(name, stderr, long=True):
        ours, theirs = os.pipe()
        fcntl.fcntl(theirs, fcntl.F_SETPIPE_SZ, 4096)
        options = {"inspect": [], "bench": ["-d", "cpu", "--repeat", 1]}.get(name, ["-d", "cpu"])
        process = subprocess.Popen(
            command(name, *[path] * 400, *options),
            stdout=theirs,
            stderr=stderr,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(theirs)
        process.stdout = open(ours, "rb", buffering=0)  # noqa: SIM115
        processes.append(process)
        process.stdout.read(1)
        time.sleep(0.6 if long else 0)
        return process

    yield start
    for process in processes:
        with process:
            process.kill()


@each_command
def test_a_closed_pipe_is_quiet(start, name):
    process = start(name, subprocess.PIPE, long=False)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGPIPE)


@each_command
def test_an_interrupt_is_quiet(start, name):
    process = start(name, subprocess.PIPE, long=False)
    process.send_signal(signal.SIGINT)
    assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGINT)


@each_command
def test_long_work_shows_progress_and_then_erases_it(start, name):
    with terminal() as screen:
        process = start(name, screen.device)
        assert b"\x1b" not in process.stdout.read()
        assert process.wait() == 0
        shown = screen.rest()
    assert re.search(r"\[[# ]+\] +\d+% (\d+ rows|file \d+ of 400), \d+:\d\d left", shown)
    assert shown.endswith(ERASE)


def test_an_interrupt_erases_the_progress(write):
    endless = command("bench", write({"x": [1]}), "-d", "cpu", "--repeat", 10**7)
    with (
        terminal() as screen,
        subprocess.Popen(endless, stdout=subprocess.DEVNULL, stderr=screen.device) as process,
    ):
        screen.read_until(b"file 1 of 1")
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
        assert screen.rest().endswith(ERASE)


def test_only_a_terminal_gets_progress(start):
    assert start("cat", subprocess.PIPE).communicate()[1] == b""


def test_a_pager_keeps_its_screen(start):
    with terminal() as screen:
        modes = termios.tcgetattr(screen.device)
        modes[3] &= ~termios.ICANON
        termios.tcsetattr(screen.device, termios.TCSANOW, modes)
        start("cat", screen.device).communicate()
        assert screen.rest() == ""


def test_the_corpus_goes_through_each_command(device):
    corpus = os.environ.get("PARQUETRY_CORPUS")
    if not corpus:
        pytest.skip("set PARQUETRY_CORPUS to the corpus's folder")
    paths = [path for path in Path(corpus).glob("*/*.parquet*") if "large_string" not in path.name]
    checked = objects("check", *paths, "-d", device, status=3)
    inspected = objects("inspect", *paths, "-l", "pages", status=4)
    for path, check, facts in zip(paths, checked, inspected, strict=True):
        kinds = {"corrupt"} if "corrupt" in path.name else set()
        kinds |= {"unsupported"} if "encrypted" in path.name else set()
        # Its unencrypted INT96 column is beyond nanoseconds.
        kinds |= {"limit"} if "plaintext_footer" in path.name else set()
        assert {fault["kind"] for fault in check["faults"]} == kinds, path
        if check["ok"]:
            assert (facts["num_rows"], facts["faults"]) == (check["rows"], []), path
            values = sum(page["values"] or 0 for page in facts["pages"] if "DATA" in page["type"])
            assert values == sum(column["values"] for column in facts["columns"]), path


def test_cat_prints_the_rows_of_the_corpus_alike_as_json_and_csv():
    corpus = os.environ.get("PARQUETRY_CORPUS")
    if not corpus:
        pytest.skip("set PARQUETRY_CORPUS to the corpus's folder")
    for name in ["nullable.impala", "nested_structs.rust", "byte_stream_split_extended.gzip"]:
        path = Path(corpus) / "parquet-testing" / f"{name}.parquet"
        lines = run("cat", path, "-f", "jsonl", "-d", "cpu")[0].splitlines()
        rows = records(run("cat", path, "-f", "csv", "-d", "cpu")[0])
        for line, row in zip(lines, rows, strict=True):
            for key, value in json.loads(line).items():
                assert value == (
                    row[key] if isinstance(value, str) else json.loads(row[key] or "null")
                )
