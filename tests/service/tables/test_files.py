"""A file as people save it gives the rows of the clean one, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import random
import zipfile
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from scipy import sparse

from service.errors import ServiceError
from service.tables import unpacking
from service.training.examples import Notes
from service.training.loading import read_training_set
from svmcore.errors import InputError
from tests.samples import INPUTS, Workshop, as_csv, as_npz, as_svmlight, customers

RECORDS = customers()
CLEAN = as_csv(RECORDS)
X = sparse.random_array((40, 9), density=0.3, rng=0).toarray().round(3) + np.eye(40, 9)
Y = np.arange(40) % 2 * 2 - 1


def read(workshop, content, **job):
    submission = workshop.accept(content, **job)
    return read_training_set(submission.spec, submission.source, Notes())


def with_column(name, spell, separator=","):
    return as_csv(RECORDS, separator, cell=lambda n, value: spell(value) if n == name else value)


def with_dates(pattern):
    return with_column("joined", lambda day: date.fromisoformat(day).strftime(pattern))


def with_missing(word):
    return as_csv(RECORDS, cell=lambda _, value: word if value is None else value)


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def as_parquet(records):
    table = pa.Table.from_pylist([r | {"joined": date.fromisoformat(r["joined"])} for r in records])
    pyarrow.parquet.write_table(table, file := io.BytesIO())
    return file.getvalue()


SAME_TABLE = {
    "semicolons": as_csv(RECORDS, ";"),
    "tabs": as_csv(RECORDS, "\t"),
    "bars": as_csv(RECORDS, "|"),
    "decimal commas": with_column("spend", lambda x: str(x).replace(".", ","), ";"),
    "quoted decimal commas": with_column("spend", lambda x: str(x).replace(".", ",")),
    "thousands": with_column("spend", lambda x: f"{x:,.2f}"),
    "accounting": with_column("spend", lambda x: f"${x:,.2f}" if x >= 0 else f"(${-x:,.2f})"),
    "trailing minus": with_column("spend", lambda x: x if x >= 0 else f"{-x}-"),
    "byte-order mark": b"\xef\xbb\xbf" + CLEAN,
    "CRLF": CLEAN.replace(b"\n", b"\r\n"),
    "CR": CLEAN.replace(b"\n", b"\r"),
    "no last line feed": CLEAN[:-1],
    "title": b"Customers, May\n\n" + CLEAN,
    "title with many commas": b"Customers, by age, plan, spend, and churn, May\n" + CLEAN,
    "title as wide as the table": b"Customers, by id, age, plan, spend, and churn, May\n\n" + CLEAN,
    "notes wider than the table": b"Customers\nFrom: a, b, c, d, e, f, g, h, i\n" + CLEAN,
    "spreadsheet title": b"Customers,,,,,,\n,,,,,,\n" + CLEAN,
    "empty rows": CLEAN.replace(b"stay\n", b"stay\n\n,,,,,,\n", 3),
    "padding": as_csv(RECORDS, cell=lambda _, value: "" if value is None else f"  {value} "),
    "space after commas": as_csv(RECORDS, "\t").replace(b", said", b" said").replace(b"\t", b", "),
    "NA": with_missing("NA"),
    "question marks": with_missing(" ?"),
    "line breaks in cells": with_column("note", lambda note: note.replace(" ", " \n")),
    "day first": with_dates("%d/%m/%Y"),
    "month first": with_dates("%m/%d/%Y"),
    "month by name": with_dates("%d %b %Y"),
    "gzip": gzip.compress(CLEAN),
    "bzip2": bz2.compress(CLEAN),
    "xz": lzma.compress(CLEAN),
    "zstd": pa.compress(CLEAN, "zstd", asbytes=True),
    "zip": zipped(table=CLEAN),
    "parquet": as_parquet(RECORDS),
    "compressed parquet": gzip.compress(as_parquet(RECORDS)),
}


@pytest.mark.parametrize("way", SAME_TABLE)
def test_a_table_reads_the_same_however_it_is_saved(workshop, way):
    inputs, examples = read(workshop, SAME_TABLE[way], target="churn")
    assert list(inputs.schema.names) == INPUTS
    plans, epoch = ["basic", "plus", "très grand"], date(1970, 1, 1)
    expected = [
        [
            r["age"] or np.nan,
            r["spend"],
            plans.index(r["plan"]),
            (date.fromisoformat(r["joined"]) - epoch).days,
        ]
        for r in RECORDS
    ]
    np.testing.assert_array_equal(examples.values, expected)
    assert [examples.labels[code] for code in examples.y] == [r["churn"] for r in RECORDS]


def test_padding_goes_before_a_quoted_cell_and_stays_inside_one(workshop):
    content = b"x,size,y\n" + b'1.5, "bolt, ""large""",a\n2.5,"nut, ""small""",b\n' * 3
    inputs, _ = read(workshop, content, target="y")
    assert inputs.schema.columns[1].categories == ('bolt, "large"', 'nut, "small"')


def test_blocks_may_end_anywhere(workshop, monkeypatch):
    content = with_column("note", lambda note: note.replace(" ", "\n")).replace(b"\n", b"\r\n")
    _, whole = read(workshop, content, target="churn")
    for size in (1500, 1501, 2047):
        monkeypatch.setattr(unpacking, "PIECE", size)
        np.testing.assert_array_equal(read(workshop, content, target="churn")[1].values, whole.values)


def test_the_description_gives_each_columns_type_and_missing_count(workshop):
    info = workshop.upload(CLEAN)
    assert (info.format, info.rows, info.header) == ("csv", 120, True)
    assert [(c.name, c.type, c.missing) for c in info.columns] == [
        ("id", "identifier", 0),
        ("age", "number", 8),
        ("spend", "number", 0),
        ("plan", "category", 0),
        ("joined", "date", 0),
        ("note", "text", 0),
        ("churn", "category", 0),
    ]


@pytest.mark.parametrize("target", [6, -1, "6", "column6"])
def test_a_file_with_no_header_names_its_columns_by_position(workshop, target):
    inputs, examples = read(workshop, b"May,,,,,,\n" + as_csv(RECORDS, header=False), target=target)
    assert inputs.schema.names == ("column1", "column2", "column3", "column4")
    assert len(examples) == 120


@pytest.mark.parametrize("names", [("2019", "2020"), ("2000", "2010"), ("2024",)])
def test_columns_may_be_named_by_year(workshop, names):
    info = workshop.upload(as_csv([dict.fromkeys(names, r["spend"]) | {"y": r["churn"]} for r in RECORDS]))
    assert ([column.name for column in info.columns], info.rows) == ([*names, "y"], 120)


def test_a_header_is_no_title_in_a_file_of_words_with_every_other_line_empty(workshop):
    info = workshop.upload(b"doors,class\r\r\n" + b"more,good\r\r\n4,bad\r\r\n" * 10)
    assert ([column.name for column in info.columns], info.rows) == (["doors", "class"], 20)


@pytest.mark.parametrize(
    ("content", "rows"),
    [(b"1,2,3\n", 1), (b"0,1,2\n", 1), (b"1,2,3\n5.5,1,2\n", 2), (b"0,1,2\n5.5,1,2\n", 1)],
)
def test_a_first_row_that_counts_up_is_a_header_only_as_pandas_writes_one(workshop, content, rows):
    assert workshop.upload(content).rows == rows


def test_a_stray_word_among_numbers_is_reported_with_its_line(workshop):
    content = b"title\n\n" + as_csv([*RECORDS[:40], RECORDS[40] | {"spend": "twelve"}, *RECORDS[41:]])
    assert "line 44 has 'twelve'" in workshop.upload(content).columns[2].problem
    with pytest.raises(InputError, match=r"'spend' holds numbers, but line 44 has 'twelve'"):
        workshop.accept(content, target="churn")
    assert "spend" not in read(workshop, content, target="churn", ignore=["spend"])[0].schema.names


def test_a_word_that_stands_for_most_of_a_columns_numbers_does_not_make_it_a_category(workshop):
    content = as_csv([r | {"spend": "none"} if k % 4 else r for k, r in enumerate(RECORDS)])
    assert "line 3 has 'none'" in workshop.upload(content).columns[2].problem


@pytest.mark.parametrize(
    ("cells", "kind", "first"),
    [
        (["1,234", "2,345"], "number:comma", 1.234),
        (["1,234", "2,345"], "number:point", 1234),
        (["01/02/1970", "03/04/1970"], "date:dmy", 31),
        (["01/02/1970", "03/04/1970"], "date:mdy", 1),
    ],
)
def test_an_ambiguous_column_is_refused_until_its_type_is_given(workshop, cells, kind, first):
    content = as_csv([{"x": cell, "y": label} for cell, label in zip(cells, "ab", strict=True)] * 3, "\t")
    with pytest.raises(InputError, match=f"'x' is ambiguous.*{kind}"):
        workshop.accept(content, target="y")
    assert read(workshop, content, target="y", types={"x": kind})[1].values[0, 0] == first


@pytest.mark.parametrize(
    "content",
    [
        as_svmlight(X, Y),
        as_svmlight(X, Y, zero_based=True),
        b"# a comment\n" + as_svmlight(X, Y).replace(b"\n", b" # and another\r\n"),
        bz2.compress(as_svmlight(X, Y)),
        as_npz(X=X, y=Y),
        as_npz(X_train=np.asfortranarray(X), y_train=Y[:, None]),
    ],
    ids=["svmlight", "from zero", "comments", "bzip2", "npz", "npz by columns"],
)
def test_a_matrix_reads_the_same_however_it_is_saved(workshop, content):
    _, examples = read(workshop, content)
    np.testing.assert_allclose(sparse.csr_array(examples.values).toarray(), X, rtol=1e-15)
    assert repr([examples.labels[code] for code in examples.y]) == repr(Y.tolist())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"a,b\n", "no rows"),
        (b"a,b,c\n1,2,3\n4,5,6\n7,8\n9,1,2\n", "line 4 has 2 cells"),
        (b'a,b\n1,x\n2,"y\n3,z\n4,w\n', "line 3 opens a quote"),
        (b"a,b\nx,1\ny,2\nTotal,3\n", "line 4 is a row of totals"),
        (b"a,b,c\n1,2\n3,4\n", "line 2 has 2 cells"),
        ("a,b\n1,x\n2,é\n".encode("latin-1"), "line 3 is not UTF-8"),
        ("a,b\n1,2\n".encode("utf-16"), "not UTF-8"),
        (b'[{"a": 1}]', "this is JSON"),
        (gzip.compress(CLEAN)[:-30], "damaged or cut short"),
        (bz2.compress(CLEAN)[:-30], "damaged or cut short"),
        (as_parquet(RECORDS)[:-30], "damaged or cut short"),
        (zipped(a=CLEAN, b=CLEAN), "must hold one file"),
        (zipped(**{"xl/workbook.xml": b""}), "Excel"),
        (as_npz(X=np.array([[{}]]), y=[1]), "pickled"),
        (as_npz(A=X), "needs X and y"),
        (as_npz(X=X, y=Y[1:]), "each of 40 rows"),
        (as_npz(X=np.where(X, X, np.inf), y=Y), "row 0, column . is infinite"),
        (b"1 1:2\n-1 2:1\n1 3:x\n", "line 3: '3:x'"),
        (b"1 1:2\n-1 2:1 2:3\n", "line 2 names an index twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause_and_not_kept(workshop, content, message):
    with pytest.raises(InputError, match=message):
        workshop.upload(content)
    assert not list(workshop.settings.home.rglob("data"))


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (gzip.compress(b"1,2\n" * 2_000_000), {"max_upload_mb": 1}),
        (gzip.compress(b"a,b\n1\n" + b"1,2\n" * 3_000_000), {"max_upload_mb": 9}),  # before line 2 is parsed
        (as_npz(X=np.zeros((500, 500))), {"max_upload_mb": 1}),
        (CLEAN, {"max_dataset_rows": 119}),
        (as_parquet(RECORDS), {"max_dataset_rows": 119}),
        (CLEAN, {"max_dataset_columns": 6}),
        (b"1 2000000000:1\n", {"max_features": 1000}),
    ],
    ids=lambda value: "".join(value) if isinstance(value, dict) else "",
)
def test_a_file_past_a_limit_is_refused_by_the_limits_name(home, content, limit):
    with pytest.raises(ServiceError, match=f"SVMSERVE_{''.join(limit).upper()}"):
        Workshop(home, **limit).upload(content)


@pytest.mark.parametrize(
    "content",
    [as_csv(RECORDS[:25]), as_svmlight(X, Y), as_npz(X=X, y=Y), as_parquet(RECORDS[:25]), zipped(a=CLEAN)],
    ids=["csv", "svmlight", "npz", "parquet", "zip"],
)
def test_a_damaged_file_is_read_or_refused_and_nothing_else(workshop, content):
    generator, refused = random.Random(0), 0
    for _ in range(40):
        damaged = bytearray(content)
        for _ in range(generator.choice([1, 2, 10])):
            damaged[generator.randrange(len(content))] = generator.choice(b'\0\n\r ",;:.-e9\xff')
        refused += 1
        with suppress(InputError, ServiceError):
            workshop.accept(
                bytes(damaged), target=None if content[:1] in b"-1P" and b"churn" not in content else -1
            )
            refused -= 1
    assert refused
