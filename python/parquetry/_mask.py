"""A caller's row mask, as bits."""

from __future__ import annotations

from typing import Any

_DIGITS = bytes.maketrans(b"\0\1", b"01")


def pack_mask(mask: Any) -> tuple[bytes, int]:
    """Give a bit for each row, in Arrow's order, and the number of rows."""
    if hasattr(mask, "null_count") and hasattr(mask, "buffers"):
        return _arrow_bits(mask)
    if hasattr(mask, "combine_chunks"):
        return _arrow_bits(mask.combine_chunks())
    if hasattr(mask, "__array__"):
        import numpy as np

        flags = np.asarray(mask)
        if flags.dtype != bool or flags.ndim != 1:
            raise TypeError(
                f"row_mask must be a row of bools, not {flags.dtype}{list(flags.shape)}"
            )
        return np.packbits(flags, bitorder="little").tobytes(), len(flags)
    items = list(mask)
    if not all(isinstance(item, bool) for item in items):
        raise TypeError("row_mask must hold only bools")
    return _bytes_of(int(b"0" + bytes(items[::-1]).translate(_DIGITS), 2), len(items)), len(items)


def _arrow_bits(array: Any) -> tuple[bytes, int]:
    if str(array.type) != "bool" or array.null_count:
        raise TypeError("row_mask must hold only bools, and no null")
    bits = array.buffers()[1] or b""
    return _bytes_of(int.from_bytes(bits, "little") >> array.offset, len(array)), len(array)


def _bytes_of(bits: int, rows: int) -> bytes:
    return (bits & ((1 << rows) - 1)).to_bytes((rows + 7) // 8, "little")
