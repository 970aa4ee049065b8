"""Compares Arrow data bit for bit, whatever its layout, and checks what parquetry promises."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

T = pa.types


def assert_same(got, want, note=""):
    """`got` has one chunk a column; `want` may have many."""
    assert (got.num_rows, got.column_names) == (want.num_rows, want.column_names), note
    for index, field in enumerate(want.schema):
        assert describe(got.field(index)) == describe(field), f"{field.name}; {note}"
        start = 0
        for chunk in filter(len, want.column(index).chunks):
            (ours,) = got.column(index).chunks
            rows = np.arange(len(chunk))
            pairs = zip(facts(ours, start + rows), facts(chunk, rows), strict=True)
            for (what, x), (_, y) in pairs:
                if not np.array_equal(x, y):
                    at = np.argwhere(x != y)[0][0]
                    raise AssertionError(
                        f"{field.name}{what}, item {at} from row {start} on: {x[at : at + 4]}, "
                        f"not {y[at : at + 4]}; {field.type}; {note}"
                    )
            start += len(chunk)


def describe(field):
    """A field's type, less the choices of layout that a reader is free to make."""
    kind = field.type
    if T.is_dictionary(kind):
        text = f"dictionary<{describe(pa.field('', kind.value_type))}>"
    elif T.is_struct(kind):
        text = f"struct<{', '.join(f'{child.name}: {describe(child)}' for child in kind)}>"
    elif T.is_map(kind):
        text = f"map<{describe(kind.key_field)}, {describe(kind.item_field)}>"
    elif T.is_nested(kind):
        text = f"list<{describe(kind.value_field)}>[{getattr(kind, 'list_size', '')}]"
    else:
        text = str(kind).removeprefix("large_").removesuffix("_view")
    return text if field.nullable else f"{text} not null"


def facts(array, slots, path=""):
    """NumPy arrays that are equal exactly when the data in those slots is."""
    array = storage(array)
    valid = validity(array)[slots]
    yield f"{path} validity", valid
    slots, kind = slots[valid], array.type
    if T.is_dictionary(kind):
        indices = array.indices.take(slots).to_numpy().astype(np.int64)
        yield from facts(array.dictionary, indices, path)
    elif T.is_struct(kind):
        for index, child in enumerate(kind):
            yield from facts(array.field(index), slots, f"{path}.{child.name}")
    elif T.is_nested(kind):
        starts, sizes = (each[slots] for each in spans(array))
        yield f"{path} sizes", sizes
        items = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        yield from facts(array.values, items, f"{path}[]")
    elif is_string(kind):
        strings = array.cast(pa.large_binary()).take(slots)
        sizes = pc.binary_length(strings).to_numpy()
        yield f"{path} lengths", sizes
        yield f"{path} bytes", np.frombuffer(strings.buffers()[2] or b"", np.uint8, sizes.sum())
    elif not T.is_null(kind):
        yield f"{path} values", fixed_values(array)[slots]


def assert_well_formed(table, note):
    table.validate(full=True)
    assert_structure(table, note)


def assert_structure(table, note):
    """All but the range of decimals and times, which pyarrow's reader doesn't check either."""
    table.validate()
    for name, column in zip(table.column_names, table.columns, strict=True):
        (array,) = column.chunks
        assert_layout(array, f"{name}; {note}")
        assert_null_slots_are_empty(array, np.zeros(len(array), bool), f"{name}; {note}")


def assert_layout(array, note):
    array = storage(array)
    kind = array.type
    assert array.null_count == len(array) - validity(array).sum(), note
    if T.is_struct(kind):
        for index in range(kind.num_fields):
            assert_layout(array.field(index), note)
    elif T.is_nested(kind):
        assert (spans(array)[1] >= 0).all(), note
        assert_layout(array.values, note)
    elif not T.is_decimal(kind) and not T.is_temporal(kind):
        array.validate(full=True)


def assert_null_slots_are_empty(array, under_null, note):
    array = storage(array)
    null, kind = under_null | ~validity(array), array.type
    if T.is_dictionary(kind):
        assert array.dictionary.null_count == 0, note
        assert len(array.dictionary.unique()) == len(array.dictionary), note
        assert_null_slots_are_empty(array.indices, null, note)
    elif T.is_struct(kind):
        for index in range(kind.num_fields):
            assert_null_slots_are_empty(array.field(index), null, note)
    elif T.is_fixed_size_list(kind):
        assert_null_slots_are_empty(array.values, np.repeat(null, kind.list_size), note)
    elif T.is_nested(kind):
        assert not spans(array)[1][null].any(), note
        assert_null_slots_are_empty(array.values, np.zeros(len(array.values), bool), note)
    elif is_string(kind):
        large = T.is_large_string(kind) or T.is_large_binary(kind)
        offsets = np.frombuffer(array.buffers()[1], np.int64 if large else np.int32)
        assert not np.diff(offsets[array.offset :][: len(array) + 1])[null].any(), note
    elif not T.is_null(kind):
        assert not fixed_values(array)[null].any(), note


def storage(array):
    return array.storage if isinstance(array, pa.ExtensionArray) else array


def is_string(kind):
    return str(kind).removeprefix("large_").removesuffix("_view") in ("string", "binary")


def bits(array, buffer):
    unpacked = np.unpackbits(np.frombuffer(buffer or b"", np.uint8), bitorder="little")
    return unpacked[array.offset :][: len(array)].astype(bool)


def validity(array):
    if T.is_null(array.type) or array.buffers()[0] is None:
        return np.full(len(array), not T.is_null(array.type))
    return bits(array, array.buffers()[0])


def spans(array):
    """Each list's start in array.values, and its size."""
    if T.is_fixed_size_list(array.type):
        size = array.type.list_size
        return (array.offset + np.arange(len(array))) * size, np.full(len(array), size)
    offsets = array.offsets.to_numpy().astype(np.int64) if len(array) else np.zeros(1, np.int64)
    return offsets[:-1], np.diff(offsets)


def fixed_values(array):
    """A row of bytes for each slot."""
    if T.is_boolean(array.type):
        return bits(array, array.buffers()[1])
    width, end = array.type.byte_width, array.offset + len(array)
    values = np.frombuffer(array.buffers()[1] or b"", np.uint8, end * width)
    return values.reshape(end, width)[array.offset :]
