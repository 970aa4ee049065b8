"""Made-up files, under the names that the docs' examples use."""

import shutil
import struct
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe

ROWS = range(2000)
TRIPS = {
    "day": [date(2023, 12, 1) + timedelta(i % 60) for i in ROWS],
    "pickup": [{"zone": i % 10} for i in ROWS],
    "fare": [i / 4 for i in ROWS],
}
EVENTS = {"user": list(ROWS), "at": pa.array(ROWS, pa.timestamp("s"))}
SALES = {"country": [["FR", "JP", "PE"][i % 3] for i in ROWS], "amount": [i / 2 for i in ROWS]}
PLACES = {
    "name": ["Paris", "Lima"],
    "geometry": [struct.pack("<BIdd", 1, 1, *point) for point in [(2.35, 48.86), (-77.04, -12.05)]],
}
# {"tags": ["new"], "user": {"id": i}}, wholly shredded.
CLICKS = pa.array(
    {
        "metadata": b"\x01\x03\x00\x02\x06\x0aidtagsuser",
        "typed_value": {
            "tags": {"typed_value": [{"typed_value": "new"}]},
            "user": {"typed_value": {"id": {"typed_value": i}}},
        },
    }
    for i in ROWS
)
VARIANT = {"ARROW:extension:name": "arrow.parquet.variant"}
FILES = {
    "a.parquet": SALES,
    "b.parquet": SALES,
    "clicks.parquet": pa.table(
        [CLICKS], pa.schema([pa.field("event", CLICKS.type, metadata=VARIANT)])
    ),
    "events/0.parquet": EVENTS,
    "logs/may/0.parquet": EVENTS,
    "places.parquet": pa.table(
        PLACES,
        pa.schema(
            [
                ("name", pa.string()),
                pa.field(
                    "geometry", pa.binary(), metadata={"ARROW:extension:name": "geoarrow.wkb"}
                ),
            ]
        ),
    ),
    "sales/year=2023/0.parquet": SALES,
    "sales/year=2024/0.parquet": SALES,
    "trips.parquet": TRIPS,
}


def write_files(folder, sample):
    for name in [
        *FILES,
        "orders.parquet",
        "orders/0.parquet",
        "sample.parquet",
        "build/sample.parquet",
    ]:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name in FILES:
            pq.write_table(pa.table(FILES[name]), path, row_group_size=500)
        else:
            shutil.copy(sample, path)
    properties = pe.create_encryption_properties(bytes(range(16)))
    pq.write_table(pa.table(SALES), folder / "secret.parquet", encryption_properties=properties)
