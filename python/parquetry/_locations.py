"""Where a file system's files lie, and the credentials for them, so that the library's own HTTP
client can fetch their bytes."""

from __future__ import annotations

import inspect
import os
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urlencode, urlsplit
from weakref import WeakKeyDictionary

from fsspec.asyn import sync

if TYPE_CHECKING:
    from collections.abc import Callable

_GCS_CLASSES = {"GCSFileSystem", "ExtendedGcsFileSystem"}
_AZURE_SCOPE = "https://storage.azure.com/.default"
# For each of botocore's clients.
_bucket_urls: WeakKeyDictionary[Any, dict[str, str]] = WeakKeyDictionary()


class Location(NamedTuple):
    url: str
    # As "Name: value".
    headers: list[str]
    # The region, the key's ID, its secret and the session's token.
    aws: tuple[str, str, str, str] | None = None
    ca_file: str = ""


def locator_of(system: Any) -> Callable[[Any, str], Location] | None:
    """None if it must fetch its bytes itself. So must a subclass, which may do that differently."""
    package, name = type(system).__module__.partition(".")[0], type(system).__name__
    if (package, name) == ("fsspec", "HTTPFileSystem") and _has_only_headers(system):
        return _on_the_web
    if (package, name) == ("s3fs", "S3FileSystem") and not _has_own_transport(system):
        return _in_s3
    if (package, name) == ("huggingface_hub", "HfFileSystem"):
        return _on_the_hub
    if package == "gcsfs" and name in _GCS_CLASSES and _has_plain_session(system):
        return _in_gcs
    if (package, name) == ("adlfs", "AzureBlobFileSystem"):
        return _in_azure
    return None


def _has_only_headers(system: Any) -> bool:
    """Its other options are aiohttp's own."""
    options = {*system.kwargs, *system.client_kwargs}
    is_plain_client = system.get_client.__module__ == type(system).__module__
    return is_plain_client and options <= {"headers", "trust_env"}


def _has_own_transport(system: Any) -> bool:
    has_proxy = bool({"proxies", "proxies_config", "client_cert"} & set(system.config_kwargs))
    return has_proxy or system.client_kwargs.get("verify") is False


def _has_plain_session(system: Any) -> bool:
    has_certificate = getattr(system, "_use_client_cert", False)
    return set(system.session_kwargs) <= {"trust_env"} and not has_certificate


def _lines(headers: dict[str, Any]) -> list[str]:
    ours = {"range", "accept-encoding"}
    return [f"{name}: {value}" for name, value in headers.items() if name.lower() not in ours]


def _on_the_web(system: Any, path: str) -> Location:
    given = [options.get("headers") or {} for options in (system.client_kwargs, system.kwargs)]
    return Location(str(system.encode_url(path)), _lines(dict(given[0]) | dict(given[1])))


def _on_the_hub(system: Any, path: str) -> Location:
    return Location(system.url(path), _lines(system._api._build_hf_headers()))


def _in_gcs(system: Any, path: str) -> Location:
    headers: dict[str, Any] = {}
    # This renews a token that is about to expire.
    system.credentials.apply(headers)
    payer = urlencode(system._get_params({}))
    return Location(system.url(path) + (payer and "&" + payer), _lines(headers))


def _in_azure(system: Any, path: str) -> Location:
    location: Location = sync(system.loop, _ask_azure, system, path)
    return location


async def _ask_azure(system: Any, path: str) -> Location:
    """An account's key signs a URL for the one blob, and an identity gives a token."""
    from azure.storage.blob import generate_blob_sas  # type: ignore[import-not-found, unused-ignore]

    container, name, version = system.split_path(path)
    # Its URL ends with the caller's own signature, if there is one.
    blob = system.service_client.get_blob_client(container, name)
    credential = blob.credential
    queries = [urlencode({"versionid": version})] if version else []
    headers = {"x-ms-version": blob.api_version}
    if hasattr(credential, "get_token"):
        token = credential.get_token(_AZURE_SCOPE)
        token = await token if inspect.isawaitable(token) else token
        headers["Authorization"] = f"Bearer {token.token}"
    elif hasattr(credential, "signature"):
        queries.append(credential.signature.lstrip("?"))
    elif credential is not None:
        signature = generate_blob_sas(
            credential.account_name,
            container,
            name,
            account_key=credential.account_key,
            permission="r",
            expiry=datetime.now(timezone.utc) + timedelta(hours=1),
            version_id=version,
        )
        queries.append(signature)
    address = urlsplit(blob.url)
    query = "&".join(filter(None, [address.query, *queries]))
    return Location(address._replace(query=query).geturl(), _lines(headers))


def _in_s3(system: Any, path: str) -> Location:
    location: Location = sync(system.loop, _ask_botocore, system, path)
    return location


async def _ask_botocore(system: Any, path: str) -> Location:
    bucket, key, version = system.split_path(path)
    client = await system.get_s3(bucket)
    roots = _bucket_urls.setdefault(client, {})
    if bucket not in roots:
        # Presigning is slow, and gives only the address: by default its signature is an old one.
        roots[bucket] = (await system._url(f"{bucket}/key")).partition("?")[0].removesuffix("key")
    url = roots[bucket] + quote(key) + (f"?{urlencode({'versionId': version})}" if version else "")
    aws = None
    if not system.anon and (credentials := client._request_signer._credentials) is not None:
        # This renews those that are about to expire.
        keys = await credentials.get_frozen_credentials()
        region = client.meta.region_name
        region = "us-east-1" if region in {None, "aws-global"} else region
        aws = (region, keys.access_key, keys.secret_key, keys.token or "")
    verify = system.client_kwargs.get("verify")
    ca_file = verify if isinstance(verify, str) else os.environ.get("AWS_CA_BUNDLE", "")
    headers = ["x-amz-request-payer: requester"] if system.req_kw else []
    return Location(url, headers, aws, ca_file)
