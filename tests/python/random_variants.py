"""Random Variants, ways to shred them, and paths into them."""

from datetime import UTC, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pyarrow as pa

from random_tables import pick
from variants import EPOCH, Nanos

NAMES = ["a", "b", "c", "", "a.b", 'q"\\', "é", "value", "\uff5e", "😀"]
SHREDDED_TYPES = [
    pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.float32(), pa.float64(),
    pa.decimal128(9, 2), pa.decimal128(18, 4), pa.decimal128(38, 10), pa.date32(), pa.time64("us"),
    pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.timestamp("ns"), pa.timestamp("ns", "UTC"),
    pa.binary(), pa.string(), pa.uuid(),
]  # fmt: skip
TYPES = [
    *SHREDDED_TYPES, pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64(), pa.decimal32(5, 1),
    pa.decimal64(15, 0), pa.decimal128(38, 30), pa.time32("s"), pa.time32("ms"), pa.time64("ns"),
    pa.timestamp("s"), pa.timestamp("ms", "Asia/Tokyo"), pa.large_string(), pa.large_binary(),
]  # fmt: skip


def random_integer(rng, bits):
    size = int(rng.integers(1, bits + 1))
    return int.from_bytes(rng.bytes(16), "little", signed=True) >> 128 - size


def random_decimal(rng):
    zeros = 10 ** pick(rng, [0, 0, 2])
    scale = pick(rng, [0, 1, 2, 2, 4, 10, 17, 25, 37])
    return Decimal(f"{random_integer(rng, pick(rng, [20, 60, 118])) * zeros}E-{scale}")


def random_float(rng):
    special = [0.0, -0.0, np.inf, np.nan, 2.0**63, -(2.0**63), 2.0**64, 1e30, 1e300]
    short = float(random_decimal(rng))
    return pick(
        rng, [pick(rng, special), short, short, float(random_integer(rng, 64)), rng.random()]
    )


def random_primitive(rng):
    unit = pick(rng, [1, 1000, 10**6, 10**9])
    moment = EPOCH + timedelta(microseconds=random_integer(rng, 56) // unit * unit)
    makers = [
        lambda: pick(rng, [None, True, False]),
        lambda: random_integer(rng, 64),
        lambda: pick(rng, [127, 128, -128, -129, 255, 256, 2**53, 2**53 + 1, 2**63 - 1, -(2**63)]),
        lambda: random_decimal(rng),
        lambda: random_float(rng),
        lambda: np.float32(min(random_float(rng), 1e38)),
        lambda: pick(rng, [moment, moment.replace(tzinfo=UTC), moment.date(), moment.time()]),
        lambda: Nanos(random_integer(rng, 62) // unit * unit, bool(rng.integers(2))),
        lambda: "".join(pick(rng, "ab é😀\n") for _ in range(pick(rng, [0, 1, 5, 20, 70]))),
        lambda: pick(rng, [rng.bytes(pick(rng, [0, 3, 300])), UUID(bytes=rng.bytes(16))]),
    ]
    return pick(rng, makers)()


def some_names(rng):
    return [NAMES[i] for i in rng.permutation(pick(rng, [3, 3, len(NAMES)]))[: rng.integers(6)]]


def random_value(rng, shredding=None, depth=3):
    """Most have the shape of the shredding."""
    shape = pick(rng, [shredding] * 3 + [None, None, {}, [None]]) if depth else None
    if isinstance(shape, dict):
        names = dict.fromkeys([*some_names(rng), *(name for name in shape if rng.random() < 0.7)])
        return {name: random_value(rng, shape.get(name), depth - 1) for name in names}
    if isinstance(shape, list):
        return [random_value(rng, shape[0], depth - 1) for _ in range(rng.integers(4))]
    return random_primitive(rng)


def random_shredding(rng, depth=3):
    kind = pick(rng, ["object", "object", "array", "leaf"]) if depth else "leaf"
    if kind == "object":
        names = some_names(rng) or ["a"]
        return {name: random_shredding(rng, int(rng.integers(depth))) for name in names}
    if kind == "array":
        return [random_shredding(rng, depth - 1)]
    return pick(rng, [None, *SHREDDED_TYPES])


def random_steps(rng, value):
    """Mostly to one of the value's primitives."""
    steps = []
    while isinstance(value, (dict, list)) and value and rng.random() < 0.95:
        steps.append(pick(rng, list(value) if isinstance(value, dict) else range(len(value))))
        value = value[steps[-1]]
    return steps + [pick(rng, [0, "a"])] * (rng.random() < 0.1)
