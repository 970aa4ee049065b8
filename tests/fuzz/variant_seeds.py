"""The first inputs of the Variant targets."""

from damage import split_file
from random_tables import pick
from random_variants import random_shredding, random_steps, random_value
from variants import column_of, encode, metadata_of, path_of, variant_file

TYPES = [
    b"bool", b"int8", b"uint64", b"float32", b"float64", b"d:9,2,32", b"d:38,10", b"date32", b"tts",
    b"tsn:", b"tsm:UTC", b"string", b"U", b"binary", b"uuid",
]  # fmt: skip


def variant_value_seed(rng):
    names = {}
    value = encode(random_value(rng, random_shredding(rng)), names)
    return [metadata_of(names), value]


def variant_seed(rng):
    """All parts but the selection."""
    shredding = pick(rng, [None, random_shredding(rng, 2), random_shredding(rng, 2)])
    values = [random_value(rng, shredding) for _ in range(pick(rng, [1, 3, 8]))]
    data = variant_file({"v": column_of(values, shredding)}, compression="none")
    parts = list(split_file(data))
    for _ in range(3):
        parts += [path_of(random_steps(rng, pick(rng, values))).encode(), pick(rng, TYPES)]
    return parts
