"""The file that the tests of URLs serve."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import parquetry

ROWS, GROUPS, TAIL = 400_000, 20, 256 << 10
NOISE = np.random.default_rng(0).integers(0, 2**62, (3, ROWS))
TABLE = pa.table(
    {
        "id": np.arange(ROWS),
        "a": NOISE[0],
        "b": NOISE[1],
        "list": pa.ListArray.from_arrays(np.arange(ROWS + 1), NOISE[2]),
    }
)


def file_of(table=TABLE, **options):
    file = io.BytesIO()
    defaults = {"row_group_size": ROWS // GROUPS, "data_page_size": 8192, "use_dictionary": False}
    pq.write_table(table, file, **defaults | options)
    return file.getvalue()


DATA = file_of()


def stored_bytes(data, *columns):
    groups = parquetry.metadata(data).row_groups
    return sum(group.chunks[column].compressed_size for group in groups for column in columns)


def rows_of(batches):
    return pa.concat_tables(batch.to_arrow() for batch in batches).combine_chunks()


def refuse_briefly(request, status, seconds=0):
    request.refuse(status)
    request.headers["Retry-After"] = seconds
