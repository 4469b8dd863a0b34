"""Rows that come in a job's own body."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import simdjson

from service.jsonrows import envelope, number_matrix, parse_lazily
from service.limits import Limits
from service.settings import Settings
from service.tables.blocks import Matrices, MatrixBlock, Table, rows_from
from service.tables.description import Description
from service.tables.reading import LabelProfile, describe
from service.training.spec import InlineData, JobRequest, JobSpec
from service.validation import parse
from svmcore.errors import InputError
from svmcore.features.records import Matrix, is_sparse_row, read_lists, read_sparse
from svmcore.features.text import quote

BODY = "request.json"


class InlineInfo(Description):
    sha256: str


class Inline:
    """Stands where a `Dataset` does."""

    def __init__(self, body: bytes, data: Table | Matrices, text: bytes, y: list[Any] | None) -> None:
        self.labels = np.array(y, object) if y and isinstance(data, Table) else None
        """Those of records, which keep their JSON values, where a table's cells would be read as text."""
        self._body = body
        self._data: Any = data
        self._blocks: list[Any] = list(data.blocks)
        with self.open() as opened:
            self.info = InlineInfo(**dict(describe(opened)), sha256=hashlib.sha256(text).hexdigest())
        if self.labels is not None:
            described = LabelProfile().add(self.labels).describe("y")
            self.info.columns = [described if c.name == "y" else c for c in self.info.columns]

    @contextmanager
    def open(self, test: bool = False) -> Iterator[Table | Matrices]:
        yield replace(self._data, blocks=iter(self._blocks))

    def keep_in(self, folder: Path) -> None:
        folder.mkdir()
        (folder / BODY).write_bytes(self._body)


def read_request(body: bytes, settings: Settings) -> tuple[JobSpec, Inline | None]:
    document = parse_lazily(body)
    fields, _ = envelope(document, JobRequest, skip="data")
    fields["data"], rows = envelope(document.get("data"), InlineData, "X")
    Limits(settings).check_rows(len(rows or ()))
    request = parse(JobRequest, fields)
    if rows is None or request.data is None:
        return _without_data(request), None
    _check_vectors(request.data, len(rows))
    spec = _without_data(request)
    text = rows.mini
    try:
        data = _read_rows(rows, text, request.data, Limits(settings))
    except InputError as error:
        raise InputError(f"data.X: {error}") from None
    if isinstance(data, Table):
        names = {"target": request.data.y and "y", "weight": request.data.sample_weight and "sample_weight"}
        spec = spec.model_copy(update={field: name for field, name in names.items() if name})
    return spec, Inline(body, data, text + request.data.model_dump_json().encode(), request.data.y)


def _without_data(request: JobRequest) -> JobSpec:
    return JobSpec(**{name: getattr(request, name) for name in request.model_fields_set - {"data"}})


def _check_vectors(data: InlineData, rows: int) -> None:
    if not rows:
        raise InputError("data.X has no rows")
    for name, vector, types, what in (
        ("y", data.y, {int, float, str, bool}, "a number, text or true/false"),
        ("sample_weight", data.sample_weight, {int, float}, "a number"),
    ):
        if vector is not None and len(vector) != rows:
            raise InputError(f"data.{name} has {len(vector)} values, and data.X has {rows} rows")
        if vector and not set(map(type, vector)) <= types:
            i = next(i for i, value in enumerate(vector) if type(value) not in types)
            raise InputError(f"data.{name}: row {i} has {quote(vector[i])}, which is not {what}")


def _read_rows(rows: simdjson.Array, text: bytes, data: InlineData, limits: Limits) -> Table | Matrices:
    values: Matrix | None = number_matrix(rows, text)
    if values is None:
        objects: list[Any] = rows.as_list()
        first = objects[0]
        if is_sparse_row(first):
            values = read_sparse(objects, data.n_features)
        elif first and isinstance(first, dict):
            from service.tables.typed import read_records  # loads PyArrow

            limits.check_columns(len(first))
            vectors = {name: vector for name, vector in data if name in ("y", "sample_weight") and vector}
            return read_records(objects, vectors)
        elif first and isinstance(first, list):
            values = read_lists(objects, None, len(first)).values
        else:
            raise InputError(f"row 0 is {quote(first)}; a row is a list of one or more numbers, or an object")
    if data.n_features not in (None, values.shape[1]):
        raise InputError(f"the rows have {values.shape[1]} values, and n_features is {data.n_features}")
    limits.check_features(values.shape[1])
    labels = None if data.y is None else np.array(data.y, object)
    weights = None if data.sample_weight is None else np.array(data.sample_weight, np.float64)
    return Matrices("json", iter([MatrixBlock(values, labels, weights, rows_from(0))]))
