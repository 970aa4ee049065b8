"""Writes and reads Variants in plain Python, and says what a path and a type should give."""

import io
import math
import struct
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from page_streams import varint

T = pa.types
EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
INTEGERS = {3: 1, 4: 2, 5: 4, 6: 8}
DECIMALS = {8: 4, 9: 8, 10: 16}
WIDTHS = {**INTEGERS, 7: 8, 11: 4, 12: 8, 13: 8, 14: 4, 17: 8, 18: 8, 19: 8, 20: 16}


class Nanos(NamedTuple):
    count: int
    is_utc: bool


def little(number, width):
    return number.to_bytes(width, "little", signed=number < 0)


def width_of(number):
    return max(1, (number.bit_length() + 7) // 8)


def narrowest(number, widths):
    return next(kind for kind, width in widths.items() if abs(number) < 1 << 8 * width - 1)


def unscaled(number):
    sign, digits, exponent = number.as_tuple()
    return (-1) ** sign * int("".join(map(str, digits))) * 10 ** max(exponent, 0), max(-exponent, 0)


def micros(value):
    if isinstance(value, time):
        value = datetime.combine(EPOCH, value)
    return (value.replace(tzinfo=None) - EPOCH) // MICROSECOND


def primitive(value):
    """Its type's ID, and its bytes."""
    match value:
        case None | True | False:
            return {None: 0, True: 1, False: 2}[value], b""
        case int():
            kind = narrowest(value + (value < 0), INTEGERS)
            return kind, little(value, INTEGERS[kind])
        case np.float32():
            return 14, value.tobytes()
        case float():
            return 7, struct.pack("<d", value)
        case Decimal():
            number, scale = unscaled(value)
            kind = narrowest(number, DECIMALS)
            return kind, bytes([scale]) + little(number, DECIMALS[kind])
        case datetime():
            return 12 if value.tzinfo else 13, little(micros(value), 8)
        case date():
            return 11, little((value - EPOCH.date()).days, 4)
        case time():
            return 17, little(micros(value), 8)
        case Nanos():
            return 18 if value.is_utc else 19, little(value.count, 8)
        case UUID():
            return 20, value.bytes
    kind, data = (16, value.encode()) if isinstance(value, str) else (15, value)
    return kind, little(len(data), 4) + data


def encode(value, names):
    """`names` gives each name its ID, and gets those that it lacks."""
    if isinstance(value, str) and len(text := value.encode()) < 64:
        return bytes([len(text) << 2 | 1]) + text
    if not isinstance(value, (dict, list)):
        kind, data = primitive(value)
        return bytes([kind << 2]) + data
    is_object = isinstance(value, dict)
    keys = list(value) if is_object else range(len(value))
    data, starts = bytearray(), {}
    for key in keys:
        starts[key] = len(data)
        data += encode(value[key], names)
    keys = sorted(keys)
    ids = [names.setdefault(key, len(names)) for key in keys] if is_object else []
    id_width, width, large = width_of(max(ids, default=0)), width_of(len(data)), len(keys) > 255
    header = (large << 4 | id_width - 1 << 2 if is_object else large << 2) | width - 1
    return b"".join(
        [bytes([header << 2 | 3 - is_object]), little(len(keys), 4 if large else 1)]
        + [little(each, id_width) for each in ids]
        + [little(start, width) for start in [*map(starts.get, keys), len(data)]]
        + [data]
    )


def metadata_of(names):
    texts = [name.encode() for name in names]
    ends = np.cumsum([0, *map(len, texts)]).tolist()
    width = width_of(max(ends[-1], len(texts)))
    numbers = [little(number, width) for number in [len(texts), *ends]]
    return b"".join([bytes([width - 1 << 6 | 1]), *numbers, *texts])


def numbers_at(data, at, count, width):
    end = at + count * width
    return [int.from_bytes(data[i : i + width], "little") for i in range(at, end, width)], end


def names_in(metadata):
    """And the metadata's size."""
    width = (metadata[0] >> 6) + 1
    (count,), at = numbers_at(metadata, 1, 1, width)
    ends, at = numbers_at(metadata, at, count + 1, width)
    return [metadata[at + ends[i] : at + ends[i + 1]].decode() for i in range(count)], at + ends[-1]


def python_value(kind, data):
    number = int.from_bytes(data[kind in DECIMALS :], "little", signed=True)
    return {
        7: lambda: struct.unpack("<d", data)[0],
        11: lambda: EPOCH.date() + timedelta(number),
        12: lambda: (EPOCH + number * MICROSECOND).replace(tzinfo=UTC),
        13: lambda: EPOCH + number * MICROSECOND,
        14: lambda: np.frombuffer(data, "<f4")[0],
        15: lambda: data,
        16: data.decode,
        17: lambda: (EPOCH + number * MICROSECOND).time(),
        18: lambda: Nanos(number, True),
        19: lambda: Nanos(number, False),
        20: lambda: UUID(bytes=data),
        **dict.fromkeys([0, 1, 2], lambda: [None, True, False][kind]),
        **dict.fromkeys(INTEGERS, lambda: number),
        **dict.fromkeys(DECIMALS, lambda: Decimal(f"{number}E-{data[0]}")),
    }[kind]()


def decode(metadata, value, make=python_value):
    """make(ID, bytes) gives each primitive. An object's names must be in order."""
    names, _ = names_in(metadata)

    def at(start):
        basic, header = value[start] & 3, value[start] >> 2
        start += 1
        if basic == 1:
            return make(16, value[start : start + header])
        if basic == 0:
            size = DECIMALS[header] + 1 if header in DECIMALS else WIDTHS.get(header, 0)
            if header in (15, 16):
                (size,), start = numbers_at(value, start, 1, 4)
            return make(header, value[start : start + size])
        (count,), start = numbers_at(value, start, 1, 4 if header & (16, 4)[basic - 2] else 1)
        ids, start = numbers_at(value, start, count * (basic == 2), (header >> 2 & 3) + 1)
        offsets, start = numbers_at(value, start, count + 1, (header & 3) + 1)
        items = [at(start + offset) for offset in offsets[:-1]]
        keys = [names[each] for each in ids]
        assert keys == sorted(set(keys))
        return dict(zip(keys, items, strict=True)) if basic == 2 else items

    return at(0)


def is_number(value):
    return isinstance(value, (int, float, np.float32, Decimal)) and not isinstance(value, bool)


def as_exact(value):
    """A float counts as the short decimal that prints it."""
    if isinstance(value, (int, Decimal)):
        return Fraction(value)
    if not math.isfinite(value):
        return None
    if float(value).is_integer():
        return Fraction(float(value))
    number, scale = unscaled(Decimal(str(value)))
    is_short = abs(number) < 10 ** (6 if isinstance(value, np.float32) else 15) and scale <= 22
    return Fraction(number, 10**scale) if is_short else None


def as_float(value, kind):
    make = np.float32 if T.is_float32(kind) else float
    with np.errstate(over="ignore"):
        near = float(make(value))
    if not isinstance(value, (int, Decimal)):
        return near if near == float(value) or math.isnan(near) else None
    scale = next(scale for scale in range(39) if (Fraction(value) * 10**scale).denominator == 1)
    return near + 0.0 if abs(Fraction(near) - Fraction(value)) * 10**scale < 0.5 else None


def cast_number(value, kind):
    if T.is_floating(kind):
        return as_float(value, kind)
    if (exact := as_exact(value)) is None:
        return None
    if T.is_integer(kind):
        bounds = np.iinfo(kind.to_pandas_dtype())
        return int(exact) if exact.denominator == 1 and bounds.min <= exact <= bounds.max else None
    exact *= 10**kind.scale
    fits = exact.denominator == 1 and abs(exact) < 10**kind.precision
    return Decimal(f"{exact}E-{kind.scale}") if fits else None


def cast(value, kind):
    """What pyarrow.array takes for that type, or None if something would be lost."""
    if T.is_integer(kind) or T.is_floating(kind) or T.is_decimal(kind):
        return cast_number(value, kind) if is_number(value) else None
    if T.is_timestamp(kind) or T.is_time(kind):
        if isinstance(value, time if T.is_time(kind) else datetime):
            value = Nanos(micros(value) * 1000, value.tzinfo is not None)
        elif T.is_time(kind) or not isinstance(value, Nanos):
            return None
        count, rest = divmod(value.count, {"s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}[kind.unit])
        same_kind = value.is_utc == (getattr(kind, "tz", None) is not None)
        return count if same_kind and rest == 0 and abs(count) < 2**63 else None
    if kind == pa.uuid():
        return value.bytes if isinstance(value, UUID) else None
    if kind in (pa.binary(), pa.large_binary()):
        return value.encode() if type(value) is str else value if type(value) is bytes else None
    wanted = bool if T.is_boolean(kind) else date if T.is_date(kind) else str
    return value if type(value) is wanted else None


def extracted(values, steps, kind):
    def follow(value):
        for step in steps:
            if not isinstance(value, list if isinstance(step, int) else dict):
                return None
            value = dict(enumerate(value) if isinstance(step, int) else value).get(step)
        return value

    return pa.array([cast(follow(value), kind) for value in values], kind)


def path_of(steps):
    def quoted(name):
        return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'

    return "$" + "".join(f"[{step if isinstance(step, int) else quoted(step)}]" for step in steps)


def group_type(shredding):
    """`shredding` is None, a type, a list of one shredding, or a dict of them."""
    typed = shredding
    if isinstance(shredding, list):
        typed = pa.list_(pa.field("element", group_type(shredding[0]), False))
    elif isinstance(shredding, dict):
        typed = pa.struct([(key, group_type(own), False) for key, own in shredding.items()])
    return pa.struct([("value", pa.binary())] + [("typed_value", typed)] * (typed is not None))


def shred(value, shredding, names):
    if isinstance(shredding, list) and isinstance(value, list):
        return {"typed_value": [shred(item, shredding[0], names) for item in value]}
    if isinstance(shredding, dict) and isinstance(value, dict):
        for key in value:
            names.setdefault(key, len(names))
        rest = {key: own for key, own in value.items() if key not in shredding}
        typed = {
            key: shred(value[key], own, names) if key in value else {}
            for key, own in shredding.items()
        }
        return {"value": encode(rest, names) if rest else None, "typed_value": typed}
    typed = cast(value, shredding) if isinstance(shredding, pa.DataType) else None
    if typed is not None and is_of_class(value, shredding):
        return {"typed_value": typed}
    return {"value": encode(value, names)}


def is_of_class(value, kind):
    """Whether it reads back from a typed_value as the same Python value."""
    if is_number(value):
        floats = np.float32 if T.is_float32(kind) else float
        return type(value) is (
            floats if T.is_floating(kind) else Decimal if T.is_decimal(kind) else int
        )
    if T.is_timestamp(kind):
        return isinstance(value, Nanos) == (kind.unit == "ns")
    return not T.is_binary(kind) or isinstance(value, bytes)


def storage_type(shredding):
    return pa.struct([pa.field("metadata", pa.binary(), False), *group_type(shredding)])


def column_of(values, shredding=None):
    """An Ellipsis is a null row."""
    rows = []
    for value in values:
        names = {}
        row = None if value is ... else shred(value, shredding, names)
        rows.append(row and {**row, "metadata": metadata_of(names)})
    kind = storage_type(shredding)
    return pa.array(rows, without_extensions(kind)).cast(kind)


def without_extensions(kind):
    if T.is_struct(kind):
        return pa.struct([field.with_type(without_extensions(field.type)) for field in kind])
    if T.is_list(kind):
        return pa.list_(kind.value_field.with_type(without_extensions(kind.value_type)))
    return getattr(kind, "storage_type", kind)


def raw_column(pairs):
    return pa.array(
        [dict(zip(["metadata", "value"], pair, strict=True)) for pair in pairs], storage_type(None)
    )


def variant_file(columns, variant="v", **options):
    """pyarrow writes a plain group, so the footer gets the annotation afterwards."""
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, store_schema=False, **options)
    data = file.getvalue()
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    # The group's name, its number of children, and the end of its struct.
    name = b"\x18" + varint(len(variant)) + variant.encode() + b"\x15"
    end = data.index(name, start) + len(name) + 1
    assert data[end] == 0
    footer = data[start:end] + b"\x5c\x0c\x20\x00\x00" + data[end:-8]
    return data[:start] + footer + little(len(footer), 4) + b"PAR1"


def values_in(column, make=python_value):
    """Of an unshredded column."""
    assert sorted(field.name for field in column.type) == ["metadata", "value"]
    return [
        ... if row is None else decode(row["metadata"], row["value"], make)
        for row in column.to_pylist()
    ]
