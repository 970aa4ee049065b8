"""Random geometries in WKB, and files that hold them."""

import json
import struct

import numpy as np
import pyarrow as pa

from random_tables import pick
from reading import write_with_pyarrow

POINT, LINE, POLYGON, MULTIPOINT, MULTILINE, MULTIPOLYGON, COLLECTION = range(1, 8)


def encode(kind, parts, order="<", dimensions=0):
    """`parts` are a point's or a line's points, a polygon's rings, or a collection's members."""

    def counted(items, join):
        return struct.pack(f"{order}I", len(items)) + join(items)

    def coordinates(points):
        more = np.full((len(points), dimensions.bit_count()), 1e9)
        return np.hstack([np.reshape(points, (-1, 2)), more]).astype(f"{order}f8").tobytes()

    head = bytes([order == "<"]) + struct.pack(f"{order}I", kind + 1000 * dimensions)
    if kind == POINT:
        return head + coordinates(parts)
    if kind == LINE:
        return head + counted(parts, coordinates)
    if kind == POLYGON:
        parts = [counted(ring, coordinates) for ring in parts]
    return head + counted(parts, b"".join)


def random_geometry(rng, centre, kind=None, depth=0):
    """Its WKB and its points. Their coordinates are whole, so that boxes often just touch."""

    def points(count):
        return centre + rng.integers(-4, 5, (count, 2)).astype(float)

    kind = kind or int(rng.integers(POINT, COLLECTION + (depth < 3)))
    form = pick(rng, "<>"), int(rng.integers(4))
    if kind == POINT:
        point = points(1) if rng.random() < 0.9 else np.full((1, 2), np.nan)
        return encode(kind, point, *form), point
    if kind == LINE:
        line = points(pick(rng, [0, 2, 3]))
        if rng.random() < 0.1:  # a long one, whose box only one of its points widens
            line = rng.permutation(np.vstack([np.tile(centre, (150, 1)), points(1)]))
        return encode(kind, line, *form), line
    if kind == POLYGON:
        rings = [points(3)[[0, 1, 2, 0]] for _ in range(rng.integers(3))]
        return encode(kind, rings, *form), np.vstack([points(0), *rings])
    own = None if kind == COLLECTION else kind - 3
    members = [random_geometry(rng, centre, own, depth + 1) for _ in range(rng.integers(4))]
    all_points = np.vstack([points(0), *(each for _, each in members)])
    return encode(kind, [wkb for wkb, _ in members], *form), all_points


class Wkb(pa.ExtensionType):
    """pyarrow writes it as GEOMETRY or GEOGRAPHY."""

    def __init__(self, metadata):
        self.metadata = metadata
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return json.dumps(self.metadata).encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, serialized):
        return cls(json.loads(serialized))


def geospatial_file(values, metadata=None, **options):
    geometries = Wkb(metadata or {}).wrap_array(pa.array(values, pa.binary()))
    table = pa.table({"id": np.arange(len(values)), "geometry": geometries})
    return write_with_pyarrow(table, **{"store_schema": False} | options)
