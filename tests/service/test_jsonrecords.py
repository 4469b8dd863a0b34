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

COLUMNS = Column("é"), Column("a\\", "category", ("x", 'y",\\', "True")), Column("n"), Column("day", "date")
SCHEMA = Schema(COLUMNS, ("id", *(column.name for column in COLUMNS)))
RECORDS = [
    {"n": 1, "id": "r:1", "a\\": "x", "day": "2024-01-31", "é": -2.5e-7},
    {"é": 2**63, "day": None, "n": None, "id": 2, "a\\": 'y",\\'},
    {"n": 0.1, "id": None, "a\\": True, "day": "1969-12-31", "é": None},
    {"n": -3, "id": False, "a\\": "new", "day": "2024-02-01", "é": 0},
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


@pytest.mark.parametrize("name", ["{}", "feature_{}", "sensor number {:04} of the north wall"])
def test_keys_may_change_their_order_from_row_to_row(name):
    generator, names = random.Random(0), [name.format(j) for j in range(300)]
    values = np.arange(20 * 300.0).reshape(20, 300)
    records = [dict(generator.sample(list(zip(names, row, strict=True)), 300)) for row in values.tolist()]
    body = json.dumps({"instances": records}, separators=(",", ":")).encode()
    rows = read_uniform(body, Schema(tuple(map(Column, names))), lambda _: None)
    np.testing.assert_array_equal(rows.values, values)


@pytest.mark.parametrize(
    "second",
    [
        '{"a long name": 1, "a long name": 2}',
        '{"a long name": 1, "a long nam": 2}',
        '{"a lung name": 1, "b": 2}',
        '{"b": 1}',
        '{"b": 1, "a long name": 2, "b": 3}',
    ],
)
def test_a_record_with_other_keys_goes_the_general_way(second):
    body = f'{{"instances": [{{"a long name": 1, "b": 2}}, {second}]}}'.encode()
    assert read_uniform(body, Schema((Column("a long name"), Column("b"))), lambda _: None) is None


def test_a_key_with_a_quote_goes_the_general_way():
    body = json.dumps({"instances": [{'size":1,"': 2}]}).encode()
    assert read_uniform(body, Schema((Column('size":1,"'),)), lambda _: None) is None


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
