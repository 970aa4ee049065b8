"""What a user installs, made from the build in PARQUETRY_BUILD (default: build)."""

import os
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from programs import ROOT, run

BUILD = Path(os.environ.get("PARQUETRY_BUILD", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """What cmake --install gives, moved elsewhere afterwards; or else PARQUETRY_PREFIX."""
    if "PARQUETRY_PREFIX" in os.environ:
        return Path(os.environ["PARQUETRY_PREFIX"]).resolve()
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="session")
def library(prefix):
    (library,) = prefix.glob("lib*/libparquetry.so")
    return library


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """The build's wheel, bundled; or else PARQUETRY_WHEEL."""
    if "PARQUETRY_WHEEL" in os.environ:
        return Path(os.environ["PARQUETRY_WHEEL"]).resolve()
    folder = tmp_path_factory.mktemp("dist")
    (plain,) = BUILD.glob("wheel/*.whl")
    run(sys.executable, ROOT / "scripts/bundle.py", plain, folder)
    (bundled,) = folder.iterdir()
    return bundled


def install_wheel(wheel, folder):
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", wheel)
    return python


@pytest.fixture(scope="session")
def bare_python(wheel, tmp_path_factory):
    """The interpreter of a new environment that has the wheel and nothing else."""
    return install_wheel(wheel, tmp_path_factory.mktemp("bare"))


@pytest.fixture(scope="session")
def python(wheel, tmp_path_factory):
    """Likewise, but after the wheel it finds the tests' own packages, such as pyarrow."""
    folder = tmp_path_factory.mktemp("venv")
    python = install_wheel(wheel, folder)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "others.pth").write_text(sysconfig.get_path("purelib"))
    return python


@pytest.fixture(scope="session")
def installed(prefix, library):
    """The environment variables of someone who has installed into `prefix`."""
    return {
        "CMAKE_PREFIX_PATH": str(prefix),
        "LD_LIBRARY_PATH": f"{library.parent}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":"),
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(library.parent / "pkgconfig"),
    }


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    path = tmp_path_factory.mktemp("sample") / "orders.parquet"
    run(sys.executable, ROOT / "examples/write_sample.py", path)
    return path
