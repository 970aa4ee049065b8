"""Parquet's encodings, with the freedoms that the format allows and pyarrow doesn't use."""

import itertools

import numpy as np


def varint(number):
    out = bytearray()
    while number >= 0x80:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*out, number])


def zigzag(number):
    return varint(number * 2 if number >= 0 else -number * 2 - 1)


def with_length(stream):
    return len(stream).to_bytes(4, "little") + stream


def bits_of(values, width):
    return (np.asarray(values, np.uint64)[:, None] >> np.arange(width, dtype=np.uint64)) & 1


def packed(values, width):
    return np.packbits(bits_of(values, width).astype(bool), bitorder="little").tobytes()


def legacy_packed(values, width):
    """BIT_PACKED, which has the highest bit first."""
    return np.packbits(bits_of(values, width)[:, ::-1].astype(bool)).tobytes()


def repeated_run(value, count, width):
    return varint(count * 2) + int(value).to_bytes((width + 7) // 8, "little")


def packed_run(values, width, padding=0):
    values = [*values, *[padding] * (-len(values) % 8)]
    return varint(len(values) // 8 * 2 + 1) + packed(values, width)


def one_packed_run(values, width):
    return packed_run(values, width) if len(values) else b""


def repeated_runs(values, width):
    runs = itertools.groupby(values)
    return b"".join(repeated_run(value, len(list(run)), width) for value, run in runs)


def one_value_runs(values, width):
    return b"".join(repeated_run(value, 1, width) for value in values)


def mixed_runs(values, width):
    """Short runs of both kinds, which leave the packed ones at every bit of a word."""
    runs, at = [], 0
    for size in itertools.cycle([8, 1, 24, 8, 3, 520, 37]):
        part = values[at : at + size]
        if not len(part):
            return b"".join(runs)
        runs.append(repeated_runs(part, width) if size % 8 else packed_run(part, width))
        at += size


def overlong_repeated_run(values, width):
    last = repeated_run(values[-1], 2**31 - 1, width) if len(values) else b""
    return repeated_runs(values[:-1], width) + last


def overlong_packed_run(values, width):
    """What lies past the end is all ones, which no level or index need be."""
    ones = 2**width - 1
    return packed_run([*values, *[ones] * 2000], width, ones)


def unpadded_run(values, width):
    return varint(-(-len(values) // 8) * 2 + 1) + packed(values, width) if len(values) else b""


def indices(values, width, runs=mixed_runs):
    return bytes([width]) + runs(values, width)


def plain(values):
    """Numbers and fixed-size values come as a NumPy array, and byte arrays as a list."""
    if isinstance(values, list):
        return b"".join(map(with_length, values))
    return packed(values, 1) if values.dtype == bool else values.tobytes()


def split(values):
    return values.view(np.uint8).reshape(len(values), values.itemsize).T.tobytes()


def delta_header(block, miniblocks, count, first):
    return varint(block) + varint(miniblocks) + varint(count) + zigzag(first)


def deltas(values, block=128, miniblocks=4, unused_width=0):
    """The differences wrap in the values' own width. Padding is all ones."""
    values, size = np.asarray(values), block // miniblocks
    out = [delta_header(block, miniblocks, len(values), int(values[0]) if len(values) else 0)]
    differences = np.diff(values)
    for start in range(0, len(differences), block):
        part = differences[start : start + block]
        above = (part - part.min()).view(f"u{values.itemsize}")
        used = [above[at : at + size] for at in range(0, len(above), size)]
        widths = [int(each.max()).bit_length() for each in used]
        out += [zigzag(int(part.min())), bytes(widths + [unused_width] * (miniblocks - len(used)))]
        for each, width in zip(used, widths, strict=True):
            padded = np.full(size, 2**width - 1, np.uint64)
            padded[: len(each)] = each
            out.append(packed(padded, width))
    return b"".join(out)


def delta_lengths(values, **blocks):
    return deltas(np.array([len(each) for each in values], np.int32), **blocks) + b"".join(values)


def shared_length(a, b):
    differences = (at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differences, min(len(a), len(b)))


def delta_prefixes(values, **blocks):
    values = [bytes(each) for each in values]
    shared = [shared_length(*pair) for pair in itertools.pairwise([b"", *values])]
    suffixes = [each[size:] for each, size in zip(values, shared, strict=True)]
    return deltas(np.array(shared, np.int32), **blocks) + delta_lengths(suffixes, **blocks)
