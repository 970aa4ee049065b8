"""gs:// and az://, from stand-ins on 127.0.0.1. scripts/test-stores runs them."""

import base64
import json
import os
import time
from unittest import mock
from urllib.parse import parse_qsl, urlsplit
from xml.sax.saxutils import escape

import pyarrow as pa
import pytest

import parquetry
from comparison import assert_same
from range_server import RangeServer, self_signed
from web_files import DATA, GROUPS, TABLE, TAIL, file_of, stored_bytes

pytestmark = pytest.mark.filterwarnings("error:.*fetches its bytes itself")
ODD_NAME = "odd/a b+c&d=é%20.parquet"
FILES = {"a": DATA, ODD_NAME: file_of(pa.table({"n": [7]}))}
FILES |= {f"sales/k={k}/0.parquet": file_of(pa.table({"n": [k]})) for k in range(3)}
ACCOUNT_KEY = base64.b64encode(b"test key").decode()


@pytest.fixture(autouse=True)
def own_variables(monkeypatch):
    """No key of the user's is used, and no metadata server is looked for."""
    for name in [name for name in os.environ if name.startswith(("AZURE_", "GOOGLE_", "GCE_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("GCSFS_NO_TELEMETRY", "true")


def query_of(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def listed(query):
    """The files and the folders that a listing with this prefix and delimiter has."""
    prefix = query.get("prefix", "")
    names = [name for name in sorted(FILES) if name.startswith(prefix)]
    below = [name for name in names if query.get("delimiter") and "/" in name[len(prefix) :]]
    folders = {name[: name.index("/", len(prefix)) + 1] for name in below}
    return [name for name in names if name not in below], sorted(folders)


def ours(server):
    return [request for request in server.requests if request.asked["User-Agent"] == "parquetry"]


def check_reads(server, root, system):
    options = {"filesystem": system, "device": "cpu"}
    with mock.patch.object(system, "info", wraps=system.info) as info:
        assert_same(parquetry.read(f"{root}/a", ["a"], **options).to_arrow(), TABLE.select(["a"]))
    # gcsfs races two lookups for each, so the number of its requests varies.
    assert info.call_count == 1
    assert len(ours(server)) == 1 + GROUPS
    assert sum(request.sent for request in ours(server)) == TAIL + stored_bytes(DATA, 1)
    assert server.bytes_sent - sum(request.sent for request in ours(server)) < 1000
    assert parquetry.read(f"{root}/{ODD_NAME}", **options).to_arrow()["n"].to_pylist() == [7]
    server.reset()
    got = parquetry.read(f"{root}/sales", **options).to_arrow()
    assert got.to_pydict() == {"n": [0, 1, 2], "k": [0, 1, 2]}
    assert len(ours(server)) == 3


def serve_as_google(server, tokens):
    """The JSON API. An object's generation is its tag, less the quotes."""

    def described(name):
        return {"kind": "storage#object", "name": name, "size": str(len(FILES[name]))}

    def answer(request):
        name = request.name.partition("/o/")[2]
        if request.asked["Authorization"] != f"Bearer {tokens[-1]}":
            request.refuse(401)
        elif query_of(request).get("userProject") != "payer":
            request.refuse(400)
        elif query_of(request).get("alt") == "media":
            request.headers["x-goog-generation"] = request.headers["ETag"].strip('"')
            request.headers["ETag"] = f"CKih16GjycICEA{request.number}="
        elif request.name == "storage/v1/b/lake/o":
            files, folders = listed(query_of(request))
            request.refuse(200)
            listing = {"items": [*map(described, files)], "prefixes": folders}
            request.body = json.dumps(listing).encode()
        elif name in FILES:
            request.refuse(200)
            request.body = json.dumps(described(name)).encode()

    for name, data in FILES.items():
        server.put(f"download/storage/v1/b/lake/o/{name}", data)
    server.fault = answer


def test_google_with_a_token_that_expires(server):
    gcsfs = pytest.importorskip("gcsfs")
    from google.auth.credentials import Credentials

    tokens = ["first"]

    class Renewed(Credentials):
        valid = property(lambda self: self.token == tokens[-1])

        def refresh(self, request):
            self.token = tokens[-1]

    serve_as_google(server, tokens)
    options = {"project": "test", "requester_pays": "payer", "skip_instance_cache": True}
    system = gcsfs.GCSFileSystem(token=Renewed(), endpoint_url=server.url()[:-1], **options)
    check_reads(server, "gs://lake", system)
    reader = parquetry.Reader("gs://lake/a", filesystem=system)
    assert reader.num_rows == len(TABLE)
    tokens.append("second")
    assert_same(reader.read(device="cpu").to_arrow(), TABLE)
    server.files["download/storage/v1/b/lake/o/a"] = (memoryview(DATA), '"2"')
    with pytest.raises(parquetry.SourceError, match="has changed while"):
        reader.read()


def serve_as_azure(server, is_allowed):
    def described(name):
        facts = f"<Content-Length>{len(FILES[name])}</Content-Length><BlobType>BlockBlob</BlobType>"
        return f"<Blob><Name>{escape(name)}</Name><Properties>{facts}</Properties></Blob>"

    def answer(request):
        if not is_allowed(request):
            request.refuse(403)
        elif query_of(request).get("comp") == "list":
            files, folders = listed(query_of(request))
            entries = [f"<BlobPrefix><Name>{escape(name)}</Name></BlobPrefix>" for name in folders]
            blobs = "".join([*map(described, files), *entries])
            request.refuse(200)
            request.headers["Content-Type"] = "application/xml"
            start = '<EnumerationResults ContainerName="lake">'
            request.body = f"{start}<Blobs>{blobs}</Blobs></EnumerationResults>".encode()
        elif request.name not in server.files:
            request.refuse(404)
        elif "=-" in request.asked.get("Range", ""):
            request.give()

    for name, data in FILES.items():
        server.put(f"account/lake/{name}", data)
    server.fault = answer


def azure_at(server, secret):
    adlfs = pytest.importorskip("adlfs")
    place = f"AccountName=account;BlobEndpoint={server.url('account')}"
    return adlfs.AzureBlobFileSystem(
        connection_string=f"{place};{secret}", skip_instance_cache=True
    )


def test_azure_with_the_accounts_key(server):
    system = azure_at(server, f"AccountKey={ACCOUNT_KEY}")
    from azure.storage.blob import generate_blob_sas

    def is_allowed(request):
        if "sig" not in (query := query_of(request)):
            return request.asked.get("Authorization", "").startswith("SharedKey account:")
        terms = {"account_key": ACCOUNT_KEY, "permission": "r", "expiry": query["se"]}
        return query == dict(parse_qsl(generate_blob_sas(*request.name.split("/", 2), **terms)))

    serve_as_azure(server, is_allowed)
    check_reads(server, "az://lake", system)


def test_azure_with_the_callers_signature(server):
    system = azure_at(server, "SharedAccessSignature=sv=2025-01-05&sig=ses%2Bame")
    serve_as_azure(server, lambda request: query_of(request).get("sig") == "ses+ame")
    check_reads(server, "az://lake", system)


@pytest.mark.parametrize("size", [100, 300_000])
def test_a_file_that_has_changed_since_the_listing_is_read(server, size):
    system = azure_at(server, f"AccountKey={ACCOUNT_KEY}")
    serve_as_azure(server, lambda request: True)
    table = TABLE.slice(0, size)
    server.put("account/lake/a", file_of(table))
    server.put(f"account/lake/{ODD_NAME}", file_of(table))
    for source in ["az://lake/a*", "az://lake/odd/"]:
        assert_same(parquetry.read(source, filesystem=system).to_arrow(), table)


def test_azure_with_a_token_that_expires(tmp_path, monkeypatch):
    pytest.importorskip("adlfs")
    from azure.core.credentials import AccessToken
    from azure.storage.blob.aio import BlobServiceClient

    tokens = ["first"]

    class Identity:
        async def get_token(self, *scopes, **options):
            assert scopes == ("https://storage.azure.com/.default",)
            return AccessToken(tokens[-1], int(time.time()) + 3600)

    def is_allowed(request):
        has_version = "x-ms-version" in request.asked
        return has_version and request.asked["Authorization"] == f"Bearer {tokens[-1]}"

    context, certificate = self_signed(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    with RangeServer(context) as server:
        serve_as_azure(server, is_allowed)
        system = azure_at(server, f"AccountKey={ACCOUNT_KEY}")
        # adlfs has no option for a certificate.
        system.service_client = BlobServiceClient(
            server.url("account"), Identity(), connection_verify=certificate
        )
        reader = parquetry.Reader("az://lake/a", filesystem=system)
        assert reader.num_rows == len(TABLE)
        tokens.append("second")
        assert_same(reader.read(device="cpu").to_arrow(), TABLE)
