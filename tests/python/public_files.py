"""Files from apache/parquet-testing, which lie in and beside the corpus."""

import os
from pathlib import Path

import pytest


def public_file(name):
    """`name` starts at the corpus's folder."""
    corpus = os.environ.get("PARQUETRY_CORPUS")
    if not corpus or not Path(corpus, name).exists():
        pytest.skip(f"set PARQUETRY_CORPUS to a folder from which {name} leads to that file")
    return Path(corpus, name).resolve()
