"""What the tests of other libraries' use of a read's result share."""

import ctypes
import subprocess
import sys
import textwrap

import pytest

on_gpu = pytest.mark.parametrize("device", ["cuda"], indirect=True)

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def run_python(script, data):
    """Run a script that has `parquetry` and `data`. It must end, and with nothing on stderr."""
    script = "import sys, parquetry\ndata = sys.stdin.buffer.read()\n" + textwrap.dedent(script)
    done = subprocess.run(
        [sys.executable, "-c", script], input=data, capture_output=True, timeout=120
    )
    assert (done.returncode, done.stderr.decode()) == (0, "")
