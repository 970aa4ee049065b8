"""The docs' recipe for XGBoost, as it stands there."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import parquetry

xgboost = pytest.importorskip("xgboost")

PAGE = Path(__file__).parents[2] / "docs" / "handing-over.md"
PARAMETERS = {"max_depth": 3, "nthread": 1}


@pytest.fixture
def recipe():
    names = {}
    exec(re.search(r"## XGBoost.*?```python\n(.*?)\nreader =", PAGE.read_text(), re.S)[1], names)
    return names["Batches"]


@pytest.fixture
def data(write):
    """A file whose label tells a null from a zero, and its matrix and labels."""
    a, b = np.random.default_rng(0).integers(0, 4, (2, 4000))
    label = np.where(a == 3, 9, a + b)
    path = write({"a": pa.array(a, mask=a == 3), "b": b, "y": label}, row_group_size=1000)
    return path, np.stack([np.where(a == 3, np.nan, a), b], 1), label


def predictions(matrix, rows):
    return xgboost.train(PARAMETERS, matrix, 5).inplace_predict(rows)


def test_batches_train_as_the_whole_does(recipe, data):
    path, rows, label = data
    matrix = xgboost.QuantileDMatrix(recipe(parquetry.Reader(path), ["a", "b"], "y", 700))
    want = predictions(xgboost.QuantileDMatrix(rows, label), rows)
    assert np.array_equal(predictions(matrix, rows), want)


def test_two_ranks_train_on_their_splits(recipe, data):
    path, rows, label = data
    tracker = xgboost.RabitTracker(n_workers=2, host_ip="127.0.0.1", timeout=60)
    tracker.start()

    def rank(split):
        with xgboost.collective.CommunicatorContext(**tracker.worker_args()):
            batches = recipe(parquetry.Reader(split), ["a", "b"], "y", 700)
            return predictions(xgboost.QuantileDMatrix(batches), rows)

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(rank, parquetry.plan(path, splits=2)))
    tracker.wait_for()
    assert np.allclose(results, predictions(xgboost.QuantileDMatrix(rows, label), rows), atol=1e-4)
