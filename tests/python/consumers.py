"""What the tests of other libraries' use of a read's result share."""

import ctypes

import pytest

on_gpu = pytest.mark.parametrize("device", ["cuda"], indirect=True)

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
