"""Write a small Parquet file with pyarrow: write_sample.py FILE"""

import sys
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

orders = {
    "id": [1, 2, 3, 4],
    "day": [date(2024, 2, 28), date(2024, 2, 29), date(2024, 3, 1), None],
    "item": ["oak plank", "walnut strip", None, "maple tile"],
    "price": [Decimal("12.50"), Decimal("7.25"), Decimal("0.99"), Decimal("104.00")],
    "cuts": [[30, 45], [], None, [90]],
    "size": [{"w": 7.0, "h": 35.0}, {"w": 2.5, "h": None}, None, {"w": 20.0, "h": 20.0}],
}
pq.write_table(pa.table(orders), sys.argv[1])
