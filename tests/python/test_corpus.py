"""Files from other writers, which lie outside the project."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from reading import ALL_FAMILIES


@pytest.mark.parametrize("mask", [0, ALL_FAMILIES, 0x0AA], ids=hex)
def test_corpus(device, mask):
    corpus = os.environ.get("PARQUETRY_CORPUS")
    if not corpus:
        pytest.skip("set PARQUETRY_CORPUS to the corpus's folder")
    # The large file takes gigabytes, so it is read once.
    large = ["--large"] if mask == ALL_FAMILIES else []
    check = subprocess.run(
        [sys.executable, Path(corpus) / "check.py", "--device", device, *large],
        env=os.environ | {"PARQUETRY_LEVEL_PREPASS": str(mask)},
        capture_output=True,
        text=True,
    )
    assert check.returncode == 0, check.stdout + check.stderr
