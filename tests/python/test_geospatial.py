"""GEOMETRY and GEOGRAPHY columns: their Arrow type, and the filter by a bounding box."""

import json
import struct

import numpy as np
import pyarrow as pa
import pytest

import page_writer as pw
import parquetry
from commands import objects, run
from damage import with_a_byte_changed
from public_files import public_file
from random_tables import pick
from reading import bytes_read
from wkb_writer import COLLECTION, LINE, POINT, POLYGON, encode, geospatial_file, random_geometry

CRS84 = {"crs": "OGC:CRS84", "crs_type": "authority_code"}
SPHERICAL = {"edges": "spherical"}
GEOMETRY, GEOGRAPHY = 17, 18


def extension_metadata(field):
    assert (field.type, field.metadata[b"ARROW:extension:name"]) == (pa.binary(), b"geoarrow.wkb")
    return json.loads(field.metadata[b"ARROW:extension:metadata"])


def annotated(kind, parameters, **key_values):
    """The format's ids are too far apart for page_writer's short field headers."""
    column = pw.full_column(
        pw.BYTE_ARRAY, [encode(POINT, [(1, 2)])], annotation={10: {15: parameters}}
    )
    pairs = {key.encode(): value for key, value in key_values.items()}
    data = pw.write_pages(column, [column.page()], key_values=pairs or None)
    data = data.replace(
        b"\xfc" + pw.thrift(parameters), bytes([12, kind * 2]) + pw.thrift(parameters)
    )
    return data[:-8] + struct.pack("<I", struct.unpack("<I", data[-8:-4])[0] + 1) + b"PAR1"


@pytest.mark.parametrize(
    ("kind", "parameters", "want"),
    [
        (GEOMETRY, {}, CRS84),
        (GEOGRAPHY, {}, CRS84 | SPHERICAL),
        (GEOGRAPHY, {1: b"EPSG:4269", 2: 4}, {"crs": "EPSG:4269", "edges": "karney"}),
        (GEOMETRY, {1: b"srid:5070"}, {"crs": "5070", "crs_type": "srid"}),
        (GEOMETRY, {1: b'{"name": "x"}'}, {"crs": {"name": "x"}, "crs_type": "projjson"}),
        (GEOMETRY, {1: b"projjson:key"}, {"crs": {"name": "y"}, "crs_type": "projjson"}),
        (GEOMETRY, {1: b"projjson:absent"}, {"crs": "projjson:absent"}),
        (GEOMETRY, {1: b'{"a": 1}, "edges": "x"'}, {"crs": '{"a": 1}, "edges": "x"'}),
        (GEOMETRY, {1: b'{"a": 1}\0"'}, {"crs": '{"a": 1}\0"'}),
        (GEOMETRY, {1: b"\xff"}, {"crs": "\\xff"}),
        (GEOMETRY, {1: b"[" * 500_000}, {"crs": "[" * 500_000}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_crs_and_edges(kind, parameters, want):
    data = annotated(kind, parameters, key=b'{"name": "y"}')
    assert extension_metadata(parquetry.metadata(data).schema.field("a")) == want


def test_limits_of_the_type():
    with pytest.raises(parquetry.LimitError, match="column 'a': its CRS has 1048577 bytes"):
        parquetry.read(annotated(GEOMETRY, {1: b"x" * (2**20 + 1)}))
    with pytest.raises(parquetry.UnsupportedError, match=r"algorithm is UNKNOWN\(5\)"):
        parquetry.read(annotated(GEOGRAPHY, {2: 5}))
    with pytest.raises(parquetry.UnsupportedError, match="and these are vincenty"):
        parquetry.read(annotated(GEOGRAPHY, {2: 1}), filters="a intersects (0, 0, 1, 1)")


PUBLIC_TYPES = {
    "crs-default": ("GEOMETRY(OGC:CRS84)", "OGC:CRS84"),
    "crs-geography": ("GEOGRAPHY(OGC:CRS84, spherical)", "OGC:CRS84"),
    "crs-srid": ("GEOMETRY(srid:5070)", "EPSG:5070"),
    "crs-projjson": ("GEOMETRY(EPSG:5070)", "EPSG:5070"),
    "crs-arbitrary-value": ("GEOMETRY(EPSG:5070)", "EPSG:5070"),
}


@pytest.mark.parametrize("name", PUBLIC_TYPES)
def test_inspect_shows_the_type(name):
    (facts,) = objects("inspect", public_file(f"parquet-testing/{name}.parquet"))
    assert facts["schema"][-1]["logical_type"] == PUBLIC_TYPES[name][0]


@pytest.mark.parametrize("name", PUBLIC_TYPES)
def test_geopandas_takes_the_result(name, device):
    geopandas = pytest.importorskip("geopandas")
    table = parquetry.read(public_file(f"parquet-testing/{name}.parquet"), device=device)
    frame = geopandas.GeoDataFrame.from_arrow(table.to_arrow())
    assert frame.crs.to_string() == PUBLIC_TYPES[name][1]
    assert frame.geometry.geom_equals_exact(
        geopandas.GeoSeries.from_wkt(frame.wkt, crs=frame.crs), 1e-3
    ).all()


def ids(table):
    return table["id"].to_pylist()


def meets(points, box):
    x, y = points.T
    in_x = [(x >= box[0]).any(), (x <= box[2]).any()]
    return (any if box[0] > box[2] else all)(in_x) and (y >= box[1]).any() and (y <= box[3]).any()


@pytest.mark.parametrize("seed", range(8))
def test_filter_is_exact_on_each_box(read, seed):
    rng = np.random.default_rng(seed)
    rows = [
        random_geometry(rng, np.array([at // 10, at % 7])) if rng.random() < 0.9 else (None, None)
        for at in range(pick(rng, [33, 500]))
    ]
    data = geospatial_file([wkb for wkb, _ in rows], row_group_size=pick(rng, [40, 1000]))
    for _ in range(10):
        x, y = int(rng.integers(len(rows) // 10)), int(rng.integers(-5, 11))
        box = (x, y, x + pick(rng, [0, 0.5, 6, -20]), y + pick(rng, [0, 2]))
        known = {at: meets(points, box) for at, (wkb, points) in enumerate(rows) if wkb}
        options = {"read_dictionary": pick(rng, [[], ["geometry"]]), "columns": ["id"]}
        got = read(data, filters=[("geometry", "intersects", box)], **options)
        assert ids(got) == [at for at, met in known.items() if met], box
        got = read(data, filters=f"geometry not intersects {box}", **options)
        assert ids(got) == [at for at, met in known.items() if not met], box


def test_statistics_prune(device):
    data = geospatial_file([encode(POINT, [(x, -x)]) for x in range(1000)], row_group_size=100)
    _, all_bytes = bytes_read(data, device=device)
    for box in [(399, -399.5, 400, 0), (0, -399, 1000, -399), (2000, -399, 399, -399)]:
        table, some = bytes_read(data, filters=[("geometry", "intersects", box)], device=device)
        assert ids(table) == [399]
        assert 0 < some < all_bytes / 8


def test_postgis_flags(read):
    with_z_and_srid = b"\x01" + struct.pack("<IIddd", 0xA0000001, 4326, 1, 2, 9)
    data = geospatial_file([encode(COLLECTION, [with_z_and_srid, encode(POINT, [(5, 2)])])])
    assert ids(read(data, filters="geometry intersects (3, 2, 4, 2)")) == [0]


def ring_at(latitude, step):
    return [((x * step + 180) % 360 - 180, latitude) for x in range(360 // abs(step) + 1)]


# The arc from (-45, 45) to (45, 45) reaches a latitude of atan(sqrt(2)) = 54.7356.
@pytest.mark.parametrize(
    ("kind", "parts", "inside", "outside"),
    [
        (LINE, [(179, 0), (-179, 1)], (179.5, 0, 179.6, 1), (-10, 0, 10, 1)),
        (LINE, [(-179, 0), (179, 1)], (170, 0, -170, 1), (-170, 0, 170, 1)),
        (LINE, [(-45, 45), (45, 45)], (0, 54.7356, 1, 60), (0, 54.7357, 1, 60)),
        (LINE, [(45, -45), (-45, -45)], (0, -60, 1, -54.7356), (0, -60, 1, -54.7357)),
        (LINE, [(0, 10), (10, 50)], (0, 50, 1, 60), (0, 50.0001, 1, 60)),
        (POINT, [(180, 0)], (-180, 0, -170, 0), (-179, 0, 179, 0)),
        (POLYGON, [ring_at(70, 90)], (5, 89, 6, 90), (5, 0, 6, 69)),
        (POLYGON, [ring_at(-70, -3)], (5, -90, 6, -89), (5, -69, 6, 90)),
        (POLYGON, [ring_at(60, 3), ring_at(70, -3)], (5, 65, 6, 66), (5, 71, 6, 90)),
    ],
)
def test_geographies_have_their_boxes_on_the_sphere(read, kind, parts, inside, outside):
    data = geospatial_file([encode(kind, parts)], SPHERICAL)
    assert ids(read(data, filters=[("geometry", "intersects", inside)])) == [0]
    assert ids(read(data, filters=[("geometry", "intersects", outside)])) == []


@pytest.mark.parametrize(
    "name",
    ["geospatial", "geography-points", "geography-lines", "geography-polygons"],
)
def test_pruning_public_files_loses_no_row(device, name):
    path = public_file(f"parquet-testing/{name}.parquet")
    values = parquetry.read(path, device="cpu").to_arrow()["geometry"].to_pylist()
    unpruned = geospatial_file(
        values, SPHERICAL if "geography" in name else {}, write_statistics=False
    )
    rng, found, sizes = np.random.default_rng(0), 0, set()
    for _ in range(40):
        x, y = rng.uniform(-180, 180), pick(rng, [-90, 70, rng.uniform(-90, 70), 10])
        box = (x, y, (x + pick(rng, [5, 60]) + 180) % 360 - 180, y + 20)
        options = {"filters": [("geometry", "intersects", box)], "device": device}
        got, size = bytes_read(path, columns=[], position_column="id", **options)
        assert ids(got) == ids(parquetry.read(unpruned, **options).to_arrow()), box
        found += got.num_rows
        sizes.add(size)
    assert found > 0
    assert min(sizes) < max(sizes) / 2


def test_cat_takes_the_filter(tmp_path):
    path = tmp_path / "points.parquet"
    path.write_bytes(geospatial_file([encode(POINT, [(x / 10, 0)]) for x in range(9)]))
    options = ["-c", "id", "-f", "csv", "-d", "cpu"]
    out = run("cat", path, *options, "--filter", "geometry intersects (0.1, -1, 0.3, +1)")[0]
    assert out.split() == ["id", "1", "2", "3"]


@pytest.mark.parametrize(
    ("column", "box", "cause"),
    [
        ("id", (0, 0, 1, 1), "a column of geometries"),
        ("geometry", (0, 0, 1), "four numbers"),
        ("geometry", (0, 0, 1, "1"), "must be numbers"),
        ("geometry", (0, 2, 1, 1), "ymin above ymax"),
        ("geometry", (np.nan, 0, 1, 1), "NaN"),
        ("geometry", (170, 0, 190, 1), "from -180 to 180"),
    ],
)
def test_bad_boxes(column, box, cause):
    data = geospatial_file([encode(POINT, [(0, 0)])], SPHERICAL)
    with pytest.raises(ValueError, match=f"can't filter on '{column}': .*{cause}"):
        parquetry.read(data, filters=[(column, "intersects", box)])


def outcome(values, device, metadata=None):
    data = geospatial_file(values, metadata, write_statistics=False)
    try:
        return ids(
            parquetry.read(
                data, filters="geometry intersects (0, 0, 2, 2)", device=device
            ).to_arrow()
        )
    except (parquetry.CorruptFileError, parquetry.UnsupportedError) as error:
        return f"{type(error).__name__}: {error}"


def test_damage_is_named(device):
    corrupt = "CorruptFileError: <bytes>: column 'geometry': a value is not valid WKB"
    whole = encode(COLLECTION, [encode(POLYGON, [[(0, 0)] * 40]), encode(POINT, [(1, 1)])])
    for size in [*range(1, 40), *range(len(whole) - 30, len(whole))]:
        assert outcome([whole, whole[:size]], device) == corrupt
    for kind in range(LINE, COLLECTION + 1):
        assert outcome([struct.pack("<BII", 1, kind, 2**32 - 1) + bytes(600)], device) == corrupt
    assert outcome([b"\x02" + whole[1:]], device) == corrupt
    curve = struct.pack("<BII", 1, 8, 0)
    assert outcome([curve], device).startswith("UnsupportedError: <bytes>: column 'geometry': ")


def test_collections_nest_to_any_depth(device):
    deep = struct.pack("<BII", 1, COLLECTION, 1) * 100_000 + encode(POINT, [(1, 1)])
    assert outcome([deep], device) == [0]


@pytest.mark.parametrize("seed", range(4))
def test_random_damage_is_alike_on_all_devices(device, seed):
    rng, edges = np.random.default_rng(seed), SPHERICAL if seed % 2 else {}
    for _ in range(25):
        values = [random_geometry(rng, np.zeros(2))[0] for _ in range(3)]
        values[2] = with_a_byte_changed(rng, values[2], int(rng.integers(min(len(values[2]), 60))))
        got = outcome(values, device, edges)
        assert got == outcome(values, "cpu", edges)
        if isinstance(got, list):
            assert [at for at in got if at < 2] == outcome(values[:2], "cpu", edges)
