"""Writes ALP streams. pyarrow reads them from version 27, and doesn't write them."""

import struct

import numpy as np

from page_streams import packed

ALP = 10


def vector(values, exponent, factor, spare_bits=0, shuffle=None):
    """Any exponent and factor are right: what doesn't come back exactly is an exception."""
    real, size = values.dtype.type, values.itemsize
    with np.errstate(all="ignore"):
        whole = np.rint(values * real(f"1e{exponent}") * real(f"1e-{factor}")).astype(f"i{size}")
        back = whole.astype(real) * real(f"1e{factor}") * real(f"1e-{exponent}")
    exact = back.view(f"u{size}") == values.view(f"u{size}")
    whole[~exact] = whole[exact][0] if exact.any() else 0
    deltas = (whole - whole.min()).view(f"u{size}")
    width = min(int(deltas.max()).bit_length() + spare_bits, size * 8)
    positions = np.flatnonzero(~exact).astype("u2")
    if shuffle:
        shuffle(positions)
    header = struct.pack("<BBH", exponent, factor, len(positions)) + whole.min().tobytes()
    exceptions = positions.tobytes() + values[positions].tobytes()
    return header + bytes([width]) + packed(deltas, width) + exceptions


def join(vectors, count, log_size=10):
    offsets = np.cumsum([4 * len(vectors), *map(len, vectors)])[:-1].astype("u4")
    return struct.pack("<BBBi", 0, 0, log_size, count) + offsets.tobytes() + b"".join(vectors)


def stream(values, log_size=10, encode=lambda part: vector(part, 2, 0)):
    size = 1 << log_size
    parts = [values[at : at + size] for at in range(0, len(values), size)]
    return join([encode(part) for part in parts], len(values), log_size)
