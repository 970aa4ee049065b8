"""Has pyarrow write encrypted files."""

import base64

import pyarrow as pa
import pyarrow.parquet.encryption as pe

KEY = b"0123456789abcdef"
MASTER_KEYS = {"footer": b"F" * 32, "first": b"1" * 32, "second": b"2" * 32}
GCM, CTR = "AES_GCM_V1", "AES_GCM_CTR_V1"
FORMS = [
    {"encryption_algorithm": algorithm, "plaintext_footer": plaintext}
    for algorithm in [GCM, CTR]
    for plaintext in [False, True]
    # pyarrow 25 names the wrong algorithm in such a footer, and can't read the file itself.
    if (algorithm, plaintext) != (CTR, True) or int(pa.__version__.split(".")[0]) >= 27
]


class Kms(pe.KmsClient):
    """Its configuration lists the master keys that it may use."""

    def __init__(self, config):
        super().__init__()
        self.allowed = config.custom_kms_conf

    def masked(self, key, master):
        if master not in self.allowed:
            raise PermissionError(master)
        return bytes(a ^ b for a, b in zip(key, MASTER_KEYS[master], strict=False))

    def wrap_key(self, key, master):
        return base64.b64encode(self.masked(key, master))

    def unwrap_key(self, wrapped, master):
        return self.masked(base64.b64decode(wrapped), master)


def connection(masters=MASTER_KEYS):
    return pe.KmsConnectionConfig(custom_kms_conf=dict.fromkeys(masters, ""))


def with_kms(column_keys, path=None, **options):
    """The writer's option for keys that Kms wraps."""
    config = pe.EncryptionConfiguration("footer", column_keys=column_keys, **options)
    properties = pe.CryptoFactory(Kms).file_encryption_properties(connection(), config, path)
    return {"encryption_properties": properties}


def with_key(key=KEY, **options):
    """The writer's option for one key, which has no metadata."""
    return {"encryption_properties": pe.create_encryption_properties(key, **options)}
