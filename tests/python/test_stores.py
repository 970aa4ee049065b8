"""Object stores on 127.0.0.1: SeaweedFS for S3, and stand-ins. scripts/test-stores runs them."""

import io
import json
import os
import pickle
import random
import shutil
import socket
import subprocess
import time
from datetime import datetime, timedelta, timezone

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetry
from commands import cat, objects, records, run
from comparison import assert_same
from range_server import RangeServer

pytestmark = pytest.mark.filterwarnings("error:.*fetches its bytes itself")
KEY, SECRET = "test-key", "test/secret+1"
TABLE = pa.table({"n": np.random.default_rng(0).integers(0, 2**62, 1_200_000)})
ODD_NAME = "odd/a b+c&d=é%20<.parquet"


def file_of(table):
    file = io.BytesIO()
    pq.write_table(pa.table(table), file, use_dictionary=False, row_group_size=300_000)
    return file.getvalue()


@pytest.fixture(scope="module", autouse=True)
def own_variables():
    """No key, endpoint or file of the user's is used, and no default endpoint."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "HF_"))]:
            patch.delenv(name)
        for name, value in {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }.items():
            patch.setenv(name, value)
        with RangeServer() as empty:
            patch.setenv("AWS_ENDPOINT_URL", empty.url())
            patch.setenv("HF_ENDPOINT", empty.url().rstrip("/"))
            yield patch


def is_free(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.fixture(scope="module")
def s3(tmp_path_factory, own_variables):
    s3fs = pytest.importorskip("s3fs")
    if shutil.which("weed") is None:
        pytest.skip("SeaweedFS is not installed: run scripts/test-stores")
    home = tmp_path_factory.mktemp("seaweedfs")
    keys = [{"accessKey": KEY, "secretKey": SECRET}]
    users = [{"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}]
    (home / "s3.json").write_text(json.dumps({"identities": users}))
    # Each service also takes the port 10,000 above its own. All lie below the ephemeral ones.
    port = random.SystemRandom().randrange(12_000, 20_000)
    services = ["master", "volume", "filer", "s3"]
    command = ["weed", "server", "-s3", f"-dir={home}", f"-s3.config={home}/s3.json"]
    command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=32", "-s3.port.iceberg=0"]
    command += ["-master.peers=none", "-volume.minFreeSpace=0"]
    command += [f"-{name}.port={port + index}" for index, name in enumerate(services)]
    with open(home / "log", "w") as log:
        server = subprocess.Popen(command, cwd=home, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while is_free(port + 3):
            assert server.poll() is None and time.monotonic() < deadline, (home / "log").read_text()
            time.sleep(0.1)
        own_variables.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port + 3}")
        system = s3fs.S3FileSystem(
            key=KEY, secret=SECRET, endpoint_url=os.environ["AWS_ENDPOINT_URL"]
        )
        system.mkdir("lake")
        system.pipe("lake/large.parquet", file_of(TABLE))
        system.pipe(f"lake/{ODD_NAME}", file_of({"n": [7]}))
        system.pipe({f"lake/sales/k={k}/0.parquet": file_of({"n": [k]}) for k in range(3)})
        system.pipe({"lake/sales/_SUCCESS": b"", "lake/sales-old.parquet": file_of({"n": [9]})})
        system.pipe({"lake/delta/_delta_log/0.json": b"{}", "lake/delta/0": file_of({"n": [1]})})
        yield system
    finally:
        server.kill()
        server.wait()


def test_the_command_reads_objects_folders_and_globs(s3):
    assert objects("check", "s3://lake/large.parquet")[0]["rows"] == len(TABLE)
    for source in [f"s3://lake/{ODD_NAME}", "s3://lake/odd", "s3://lake/odd/a b*"]:
        assert [row["n"] for row in records(cat(source, "-f", "csv"))] == ["7"]
    want = [{"n": str(k), "k": str(k)} for k in range(3)]
    for source in ["sales", "sales/", "sales/*/*.parquet", "s*/**/0.parquet"]:
        assert records(cat(f"s3://lake/{source}", "-f", "csv")) == want
    files = ["s3://lake/sales/k=1/0.parquet", "s3://lake/sales/k=2"]
    assert records(cat(*files, "-f", "csv")) == want[1:]
    assert [found["file"] for found in objects("check", "s3://lake/sales")] == [
        f"s3://lake/sales/k={k}/0.parquet" for k in range(3)
    ]


def test_the_command_names_what_s3_refuses(s3, monkeypatch):
    assert "none: the server answered 404 NoSuchKey" in run("cat", "s3://lake/none", status=6)[1]
    assert "a Delta table" in run("cat", "s3://lake/delta", status=4)[1]
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    for source in ["s3://lake/large.parquet", "s3://lake/sales/"]:
        error = run("cat", source, status=6)[1]
        assert error == f"parquetry: {source}: the server answered 403 SignatureDoesNotMatch\n"


def test_python_takes_only_keys_and_listings_from_s3fs(s3, device, monkeypatch):
    monkeypatch.setattr(s3, "cat_file", None)
    options = {"filesystem": s3, "device": device}
    assert_same(parquetry.read("lake/large.parquet", **options).to_arrow(), TABLE)
    assert parquetry.read(f"lake/{ODD_NAME}", **options).to_arrow()["n"].to_pylist() == [7]
    got = parquetry.read("s3://lake/sales", **options).to_arrow()
    assert got.to_pydict() == {"n": [0, 1, 2], "k": [0, 1, 2]}


def test_a_replaced_object_is_an_error(s3):
    s3.pipe("lake/changing", file_of(TABLE))
    split = pickle.loads(pickle.dumps(parquetry.plan("lake/changing", filesystem=s3)))[1]
    assert_same(parquetry.read(split).to_arrow(), TABLE.slice(300_000, 300_000))
    reader = parquetry.Reader("lake/changing", filesystem=s3)
    assert reader.num_rows == len(TABLE)
    s3.pipe("lake/changing", file_of({"n": TABLE["n"].to_numpy()[::-1]}))
    with pytest.raises(parquetry.SourceError, match="has changed while"):
        reader.read()
    with pytest.raises(parquetry.SourceError, match="has changed since the plan"):
        parquetry.read(split)


def test_s3fs_fetches_what_our_client_is_refused(s3, monkeypatch):
    monkeypatch.setattr("parquetry._locations._ask_botocore", None)
    with pytest.warns(RuntimeWarning, match="fetches its bytes itself"):
        (split,) = parquetry.plan(f"lake/{ODD_NAME}", filesystem=s3)
    assert parquetry.read(split).to_arrow()["n"].to_pylist() == [7]


def test_a_listing_of_many_pages_in_another_region(monkeypatch):
    def answer(request):
        if "/eu-north-1/s3/" not in request.asked["Authorization"]:
            request.refuse(400)
            request.headers["x-amz-bucket-region"] = "eu-north-1"
        elif "list-type=2" in request.path:
            last = "continuation-token=a%2Fb%3D&" in request.path
            page = f"<Contents><Key>{'b&amp;' if last else 'a&#39;'}</Key></Contents>"
            page += f"<IsTruncated>{str(not last).lower()}</IsTruncated>"
            page += "<NextContinuationToken>a/b=</NextContinuationToken>"
            request.refuse(200)
            request.body = f"<ListBucketResult>{page}</ListBucketResult>".encode()

    with RangeServer() as server:
        server.put("data/a'", file_of({"n": [1]}))
        server.put("data/b&", file_of({"n": [2]}))
        server.fault = answer
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url())
        monkeypatch.setenv("AWS_SESSION_TOKEN", "session")
        assert cat("s3://data", "-f", "csv").split() == ["n", "1", "2"]
        assert all(request.path.startswith("/data/") for request in server.requests)
        assert {request.asked["x-amz-security-token"] for request in server.requests} == {"session"}


def test_keys_that_expire_in_a_scan_are_renewed(server, tmp_path, monkeypatch):
    s3fs = pytest.importorskip("s3fs")
    keys, config = tmp_path / "keys.json", tmp_path / "config"
    valid = []

    def issue(token):
        # botocore asks its source again whenever keys have under 10 minutes left.
        end = (datetime.now(timezone.utc) + timedelta(minutes=5)).isoformat()
        names = {"Version": 1, "AccessKeyId": KEY, "SecretAccessKey": SECRET}
        (tmp_path / "new").write_text(
            json.dumps(names | {"SessionToken": token, "Expiration": end})
        )
        (tmp_path / "new").replace(keys)
        valid[:] = [token]

    def answer(request):
        request.token = request.asked["x-amz-security-token"]
        if request.token not in valid:
            request.refuse(400)
            request.body = f"<Error><Code>ExpiredToken</Code>{request.token}</Error>".encode()

    config.write_text(f"[default]\ncredential_process = cat {keys}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(config))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    table = pa.concat_tables([TABLE] * 4)
    server.put("lake/a", file_of(table))
    server.fault = answer
    system = s3fs.S3FileSystem(endpoint_url=server.url(), skip_instance_cache=True)

    def started_scan():
        issue("first-token")
        batches = parquetry.scan("lake/a", filesystem=system, device="cpu", memory_limit=16 << 20)
        return next(batches), batches

    first, rest = started_scan()
    issue("second-token")
    assert pa.concat_tables(batch.to_arrow() for batch in [first, *rest]).equals(table)
    assert {request.token for request in server.requests} == {"first-token", "second-token"}
    _, rest = started_scan()
    valid.clear()
    with pytest.raises(parquetry.SourceError, match=r"answered 400 ExpiredToken$"):
        list(rest)


def test_the_hub_is_asked_a_few_times_and_keeps_its_token():
    hub_module = pytest.importorskip("huggingface_hub")
    data = file_of(TABLE)
    entry = {"type": "file", "path": "a.parquet", "size": len(data), "oid": "0"}

    def answer(request):
        request.refuse(200)
        if "/resolve/" in request.path:
            request.refuse(302)
            request.headers["Location"] = content + "?signature=1"
        elif "/tree/" in request.path or "/paths-info/" in request.path:
            request.body = json.dumps([entry]).encode()
        else:
            request.body = b'{"id": "me/data"}'

    with RangeServer() as hub, RangeServer() as cdn:
        content, hub.fault = cdn.put("blob", data), answer
        system = hub_module.HfFileSystem(endpoint=hub.url().rstrip("/"), token="hf_secret")
        got = parquetry.read("hf://datasets/me/data/a.parquet", filesystem=system)
    assert_same(got.to_arrow(), TABLE)
    (resolve,) = (request for request in hub.requests if "/resolve/" in request.path)
    assert resolve.asked["Authorization"] == "Bearer hf_secret"
    assert len(hub.requests) <= 4
    assert not any("Authorization" in request.asked for request in cdn.requests)
    assert cdn.bytes_sent <= len(data)
