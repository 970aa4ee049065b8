"""Make a wheel portable, with its shared libraries and all licences: bundle.py WHEEL FOLDER

It needs Debian or Ubuntu, and the packages of requirements-wheel.txt.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

# Code that is compiled into the module.
DEBIAN_HEADERS = ["libcli11-dev", "libflatbuffers-dev", "nlohmann-json3-dev"]
CUDA_PARTS = ["nvidia-cuda-cccl", "nvidia-cuda-runtime", "nvidia-nvtx"]


def output(*command: str | Path) -> str:
    # auditwheel looks for patchelf on PATH.
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    return subprocess.check_output(command, env=environment, text=True)


def debian_package(library: Path) -> str:
    original_name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)
    return output("dpkg-query", "--search", f"*/{original_name}").partition(":")[0]


def debian_licences(package: str) -> Iterator[tuple[str, str]]:
    text = Path(f"/usr/share/doc/{package}/copyright").read_text()
    yield package, text
    for name in re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", text):
        yield f"common-licenses/{name}", Path("/usr/share/common-licenses", name).read_text()


def pip_licence(package: str) -> str:
    (file,) = [file for file in distribution(package).files or [] if "licenses" in file.parts]
    return file.read_text()


def licences(unpacked: Path) -> Iterator[tuple[str, str]]:
    for package in DEBIAN_HEADERS + [debian_package(file) for file in unpacked.glob("*.libs/*")]:
        yield from debian_licences(package)
    (module,) = unpacked.glob("parquetry/*.so")
    for package in ["nanobind", *(CUDA_PARTS if b".nv_fatbin" in module.read_bytes() else [])]:
        yield package, pip_licence(package)
    # nanobind's hash map has its licence only at the top of its header.
    header = distribution("nanobind").locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h")
    yield "robin-map", "".join(Path(str(header)).read_text().partition("*/")[:2])


def bundle(wheel: Path, folder: Path, scratch: Path) -> None:
    output(sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", scratch, wheel)
    output(sys.executable, "-m", "wheel", "unpack", "--dest", scratch, *scratch.glob("*.whl"))
    (information,) = scratch.glob("*/*.dist-info")
    for name, text in licences(information.parent):
        file = information / "licenses/bundled" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    folder.mkdir(parents=True, exist_ok=True)
    print(output(sys.executable, "-m", "wheel", "pack", "--dest-dir", folder, information.parent))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        bundle(Path(sys.argv[1]), Path(sys.argv[2]), Path(scratch))
