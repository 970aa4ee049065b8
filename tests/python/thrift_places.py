"""Finds the numbers in Thrift's compact protocol, and puts others in their place."""

from typing import NamedTuple

from page_streams import varint, zigzag

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, STRUCT = *range(1, 10), 12


class Place(NamedTuple):
    """An integer, a boolean in a list, or the length of a list or of a string."""

    path: tuple  # the ids of the fields that lead to it
    wire: int
    start: int
    end: int
    value: int

    def holding(self, data, value):
        if self.wire == LIST:
            return bytes([0xF0 | data[self.start] & 15]) + varint(abs(value))
        if self.wire == BINARY:
            return varint(abs(value))
        return bytes([value % 256]) if self.wire <= BYTE else zigzag(value)


def read_varint(data, at):
    value = shift = 0
    while data[at] >= 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def find_places(data):
    """Those of the struct at the front of `data`."""
    places = []

    def struct(at, path):
        field = 0
        while head := data[at]:
            field, at = field + (head >> 4), at + 1
            if head >> 4 == 0:
                field, at = read_varint(data, at)
                field //= 2
            if head & 15 > FALSE:
                at = value(at, (*path, field), head & 15)
        return at + 1

    def value(at, path, wire):
        if wire == STRUCT:
            return struct(at, path)
        if wire == DOUBLE:
            return at + 8
        if wire == LIST:
            short = data[at] >> 4
            number, end = (short, at + 1) if short < 15 else read_varint(data, at + 1)
        else:
            number, end = (data[at], at + 1) if wire <= BYTE else read_varint(data, at)
        signed = number >> 1 ^ -(number & 1) if wire in (I16, I32, I64) else number
        places.append(Place(path, wire, at, end, signed))
        for _ in range(number if wire == LIST else 0):
            end = value(end, path, data[at] & 15)
        return end + number if wire == BINARY else end

    struct(0, ())
    return places


def with_values(data, values):
    """`values` has a number for each of some places."""
    for place in sorted(values, key=lambda place: -place.start):
        data = data[: place.start] + place.holding(data, values[place]) + data[place.end :]
    return data
