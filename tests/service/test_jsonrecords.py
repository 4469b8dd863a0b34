"""The quick way through records gives what the general way gives, or declines."""

import json
import random

import numpy as np
import orjson
import pytest

from service.jsonrecords import read_uniform
from svmcore.errors import InputError
from svmcore.features.records import read_rows
from svmcore.features.schema import Column, Schema

COLUMNS = Column("é"), Column('a"\\', "category", ("x", 'y",\\', "True")), Column("n"), Column("day", "date")
SCHEMA = Schema(COLUMNS, ("id", *(column.name for column in COLUMNS)))
RECORDS = [
    {"n": 1, "id": "r:1", 'a"\\': "x", "day": "2024-01-31", "é": -2.5e-7},
    {"n": None, "id": 2, 'a"\\': 'y",\\', "day": None, "é": 2**63},
    {"n": 0.1, "id": None, 'a"\\': True, "day": "1969-12-31", "é": None},
    {"n": -3, "id": False, 'a"\\': "new", "day": "2024-02-01", "é": 0},
]


def assert_same(rows, body, schema=SCHEMA):
    expected = read_rows(orjson.loads(body)["instances"], schema, len(schema.columns))
    np.testing.assert_array_equal(rows.values, expected.values)
    assert rows.unseen == expected.unseen


@pytest.mark.parametrize("style", [{}, {"indent": "\t"}, {"separators": (",", ":"), "ensure_ascii": False}])
@pytest.mark.parametrize(
    "columns", [COLUMNS, COLUMNS[::2], COLUMNS[1::2]], ids=["mixed", "numbers", "others"]
)
def test_uniform_records_take_the_quick_way(style, columns):
    schema, counts = Schema(columns), []
    records = [{key: record[key] for key in record if key in schema.names} for record in RECORDS]
    body = json.dumps({"instances": records}, **style).encode()
    assert_same(read_uniform(body, schema, counts.append), body, schema)
    assert counts == [4]


def test_no_damaged_body_is_read_differently():
    generator, clean, taken = random.Random(0), json.dumps({"instances": RECORDS}).encode(), 0
    pieces = [
        b"",
        *(bytes([byte]) for byte in b'{}[],:"\\ \0\n0-.eu\xff'),
        b"null",
        b"true",
        b"e999",
        b'"n":1,',
    ]
    for _ in range(20_000):
        body = bytearray(clean[: generator.choice([None] * 9 + [generator.randrange(len(clean))])])
        for _ in range(generator.choice([1, 1, 2])):
            at = generator.randrange(len(body) + 1)
            body[at : at + generator.choice([0, 1, 1, 4])] = generator.choice(pieces)
        try:
            rows = read_uniform(bytes(body), SCHEMA, lambda _: None)
        except InputError:
            with pytest.raises(InputError):
                read_rows(orjson.loads(body)["instances"], SCHEMA, 4)
            continue
        if rows is not None:
            assert_same(rows, body)
            taken += 1
    assert taken > 500
