"""What a mistyped column's error suggests."""

import random
import re

import pytest

import parquetry


def suggestions(error):
    return re.findall(r"'([^']*)'", error.value.args[0].partition("the nearest names are")[2])


def edits(a, b):
    row = list(range(len(b) + 1))
    for i, letter in enumerate(a.lower(), 1):
        before, row = row, [i]
        for j, other in enumerate(b.lower()):
            row.append(min(row[j] + 1, before[j + 1] + 1, before[j] + (letter != other)))
    return row[-1]


@pytest.mark.parametrize("call", [parquetry.read, parquetry.scan])
@pytest.mark.parametrize(
    "option",
    [
        {"columns": ["Itme"]},
        {"filters": [("Itme", "==", "a")]},
        {"read_dictionary": ["Itme"]},
        {"read_binary": ["Itme"]},
    ],
    ids=str,
)
def test_wherever_a_column_is_named(write, call, option):
    with pytest.raises(ValueError, match="no column 'Itme'; the nearest names are 'item'"):
        call(write({"id": [1], "item": ["a"], "price": [2]}), **option)


def test_a_field_without_its_struct(write):
    with pytest.raises(ValueError, match="nearest") as error:
        parquetry.read(write({"pickup": [{"zone": 1}], "none": [1], "tip": [1]}), columns=["Zone"])
    assert suggestions(error)[:2] == ["none", "pickup.zone"]


def test_a_table_suggests_the_names_with_the_fewest_edits(write):
    rng = random.Random(1)

    def word():
        return "".join(rng.choices("abcAB", k=rng.choice([3, 9, 63, 65, 128])))

    names = {word() for _ in range(20)}
    table = parquetry.read(write(dict.fromkeys(names, (1,))), device="cpu")
    for name in {word() for _ in range(15)} - names | {""}:
        with pytest.raises(KeyError) as error:
            table[name]
        assert suggestions(error) == sorted(names, key=lambda n, m=name: (edits(m, n), n))[:3]
    with pytest.raises(KeyError, match="x1b"):
        table["\x1b\ud800"]
