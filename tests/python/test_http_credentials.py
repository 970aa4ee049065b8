"""Where a URL's credentials go, and which servers are trusted."""

import traceback

import pytest

import parquetry
from commands import cat, objects, run
from comparison import assert_same
from range_server import RangeServer, self_signed
from web_files import (
    DATA,
    GROUPS,
    ROWS,
    TABLE,
    file_of,
    refuse_briefly,
)

pytest.importorskip("fsspec")
pytest.importorskip("aiohttp")


def test_credentials_stay_out_of_names_and_errors(server, url):
    secret = url.replace("://", "://me:hunter2@") + "?signature=ses/ame"
    table = parquetry.read(secret, ["id"], num_rows=1, file_column="file")
    assert table.to_arrow()["file"].to_pylist() == [url]
    assert parquetry.plan(secret)[0].row_groups == [(url, 0)]
    assert "Authorization" in server.requests[0].asked
    assert "signature=ses" in server.requests[0].path

    def circle(request):
        request.refuse(302)
        request.headers["Location"] = request.path

    server.put("bad.parquet", b"no Parquet file")
    for source, fault in [
        (secret, circle),
        (secret, lambda request: refuse_briefly(request, 500)),
        (secret.replace("a.parquet", "bad.parquet"), lambda request: None),
        (secret.replace("a.parquet", "*.csv"), lambda request: None),
        (secret.replace("/a.parquet", "x/a.parquet"), lambda request: None),
    ]:
        server.fault = fault
        with pytest.raises(parquetry.ParquetError) as raised:
            parquetry.read(source)
        shown = "".join(traceback.format_exception(raised.value))
        assert "127.0.0.1" in str(raised.value)
        assert "hunter2" not in shown
        assert "ses/ame" not in shown


def test_a_redirect_is_kept_until_it_expires_and_gets_no_credentials(server, url):
    def redirect(request):
        request.refuse(302)
        request.headers["Location"] = f"{url}?turn={request.number}"

    with RangeServer() as first:
        first.fault = redirect
        server.fault = lambda r: r.number > 1 and r.path.endswith("=0") and r.refuse(403)
        secret = first.url("a?signature=sesame").replace("://", "://me:hunter2@")
        options = {"storage_options": {"headers": {"X-Token": "t"}}}
        reader = parquetry.Reader(secret, **options)
        for group in range(3):
            want = TABLE.select(["a"]).slice(group * ROWS // GROUPS, ROWS // GROUPS)
            assert_same(reader.read(["a"], row_groups=[group]).to_arrow(), want)
    assert [request.asked["X-Token"] for request in first.requests] == ["t", "t"]
    for request in server.requests:
        assert not {"X-Token", "Authorization", "Referer"} & set(request.asked)


def test_aiohttps_own_options_still_apply(server, url):
    got = parquetry.read(url, ["id"], storage_options={"cookies": {"a": "b"}})
    assert_same(got.to_arrow(), TABLE.select(["id"]))
    assert {request.asked["Cookie"] for request in server.requests} == {"a=b"}


@pytest.mark.parametrize("name", ["IP:127.0.0.1", "DNS:other.invalid"])
def test_certificates_are_verified(tmp_path, monkeypatch, name):
    context, certificate = self_signed(tmp_path, name)
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    with RangeServer(context) as server:
        url = server.put("a", DATA)
        with pytest.raises(parquetry.SourceError, match="certificate"):
            parquetry.read(url)
        monkeypatch.setenv("SSL_CERT_FILE", certificate)
        if name.startswith("IP"):
            assert_same(parquetry.read(url).to_arrow(), TABLE)
        else:
            with pytest.raises(parquetry.SourceError, match="certificate"):
                parquetry.read(url)


def test_the_commands_take_urls_and_show_no_credentials(server):
    url = server.put("k=1/a b", file_of(TABLE.select(["id"]).slice(0, 2)))
    secret = url.replace("://", "://me:hunter2@") + "?signature=ses/x=ame/"
    assert cat(secret, "-f", "csv").split() == ["id", "0", "1"]
    lines = cat(secret, secret, "--file-column", "file", "-f", "csv").splitlines()
    assert lines == ["id,k,file", *[f"0,1,{url}", f"1,1,{url}"] * 2]
    assert objects("check", secret)[0]["file"] == url
    for name in ["cat", "inspect", "check", "bench"]:
        shown = "".join(run(name, secret) + run(name, secret.replace("a b", "none"), status=6))
        assert "answered 404" in shown
        assert "hunter2" not in shown
        assert "ses/" not in shown
