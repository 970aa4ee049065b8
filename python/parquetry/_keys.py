"""The keys of encrypted files."""

from __future__ import annotations

import base64
import functools
import json
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from parquetry import _core

Keys = Callable[[bytes], bytes | None] | Mapping[bytes, bytes] | Mapping[str, bytes] | bytes


class KmsKeys:
    """`keys` for files that pyarrow's `CryptoFactory` or parquet-java's key tools have written.

    It keeps what the KMS has unwrapped for as long as it lives, and a pickled one keeps nothing.

    Args:
        kms_client_factory: As for `CryptoFactory`: a function from the configuration to a client
            with `unwrap_key(wrapped_key, master_key_identifier)`.
        kms_connection_config: What that function is given, such as a `KmsConnectionConfig`. The
            KMS address that a file names is never used.
        key_material: For files with external key material: a function from a file's name to the
            JSON of its `_KEY_MATERIAL_FOR_` file. Default: read that file beside a local one.
    """

    def __init__(
        self,
        kms_client_factory: Callable[[Any], Any],
        kms_connection_config: Any = None,
        key_material: Callable[[str], str | bytes] | None = None,
    ) -> None:
        self._arguments = kms_client_factory, kms_connection_config, key_material
        self._key_material = key_material or _local_key_material
        self._lock = threading.Lock()
        client = functools.cache(lambda: kms_client_factory(kms_connection_config))
        self._unwrap = functools.lru_cache(4096)(lambda *key: bytes(client().unwrap_key(*key)))

    def __reduce__(self) -> tuple[type[KmsKeys], tuple[Any, ...]]:
        return KmsKeys, self._arguments

    def __call__(self, key_metadata: bytes, file: str = "") -> bytes:
        material = json.loads(key_metadata)
        if material["keyMaterialType"] != "PKMT1":
            raise ValueError("the key's metadata is not of the type PKMT1")
        if not material["internalStorage"]:
            material = json.loads(json.loads(self._key_material(file))[material["keyReference"]])
        twice = material["doubleWrapping"]
        with self._lock:
            key = self._unwrap(
                material["wrappedKEK" if twice else "wrappedDEK"], material["masterKeyID"]
            )
        if not twice:
            return key
        key_id = base64.b64decode(material["keyEncryptionKeyID"])
        return _core.unwrap_key(base64.b64decode(material["wrappedDEK"]), key, key_id)


def _local_key_material(file: str) -> bytes:
    path = Path(file)
    return path.with_name(f"_KEY_MATERIAL_FOR_{path.name}.json").read_bytes()


def set_decryption(options: _core.ReadOptions, given: Mapping[str, Any]) -> None:
    """Takes `keys` and `aad_prefix` from a call's arguments."""
    if (keys := given.get("keys")) is not None:
        options.set_keys(_finder(keys))
    if (prefix := given.get("aad_prefix")) is not None:
        options.set_aad_prefix(
            prefix.encode() if isinstance(prefix, str) else bytes(memoryview(prefix))
        )


def _finder(keys: object) -> Callable[[bytes, str, str], object]:
    """A function of a key's metadata, file and column. No error may quote `keys`."""
    if isinstance(keys, KmsKeys):
        return lambda metadata, file, _column: keys(metadata, file)
    if isinstance(keys, bytes):
        return lambda *_request: keys
    if isinstance(keys, Mapping):
        named = {name.encode() if isinstance(name, str) else name: keys[name] for name in keys}
        return lambda metadata, _file, column: named.get(metadata or column.encode())
    if callable(keys):
        return lambda metadata, _file, _column: keys(metadata)
    if type(keys).__name__ == "FileDecryptionProperties":
        raise TypeError(
            "pyarrow's decryption properties don't give out their keys; pass what they were made "
            "from: the footer key, or parquetry.KmsKeys(kms_client_factory, kms_connection_config)"
        )
    raise TypeError(
        f"keys must be a function of key metadata, a mapping or bytes, not {type(keys).__name__}"
    )
