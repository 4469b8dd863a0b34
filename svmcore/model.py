"""The immutable model that an artifact holds and the service answers with."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from svmcore.errors import ArtifactError
from svmcore.features.records import Matrix, Rows, read_rows
from svmcore.features.schema import Column, Schema
from svmcore.features.target import Label, Target
from svmcore.features.text import from_days
from svmcore.features.transform import Features
from svmcore.machine import Machine
from svmcore.machine_parts import machine_from_parts, machine_to_parts

Shape = Literal["ovr", "ovo"]

_WIDEST_DENSE_EXAMPLE = 1000


@dataclass(frozen=True, eq=False)
class Model:
    """A kernel machine with all that lies between it and a user's rows. Safe to share between threads.

    `rows` is an array, a sparse matrix, a frame, or a list of lists, of records by column name, or of
    {"indices": [...], "values": [...]}. `threads` defaults to every core.
    """

    machine: Machine
    schema: Schema | None = None
    features: Features | None = None
    target: Target | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    row_digests: np.ndarray | None = None
    """A 64-bit hash of each training row, by which a later test set is checked for them."""

    @classmethod
    def of(cls, fitted: Any) -> Self:
        """The model of a fitted svmcore estimator. A model is its own."""
        if isinstance(fitted, cls):
            return fitted
        names = getattr(fitted, "feature_names_in_", ())
        return cls(
            fitted.machine_,
            schema=Schema(tuple(map(Column, names))) if len(names) else None,
            metadata={"estimator": type(fitted).__name__, "params": plain_params(fitted), "scale": "none"},
        )

    def predict(self, rows: Any, threads: int | None = None) -> np.ndarray:
        output = self.machine.predict(self.transform(rows), threads)
        return self.target.decode(output) if self.target else output

    def decision_function(
        self, rows: Any, shape: Shape | None = None, threads: int | None = None
    ) -> np.ndarray:
        """`shape` defaults to the estimator's `decision_function_shape`. A regression gives its answers."""
        if self.machine.task == "regression":
            return self.predict(rows, threads)
        return self.machine.decision_function(self.transform(rows), shape or self.shape, threads=threads)

    def predict_proba(self, rows: Any, threads: int | None = None) -> np.ndarray:
        return self.machine.predict_proba(self.transform(rows), threads=threads)

    def read(self, rows: Any) -> Rows:
        return read_rows(rows, self.schema, self.n_inputs)

    def transform(self, rows: Any) -> Matrix:
        """The rows as the machine sees them."""
        plain = type(rows) is np.ndarray and rows.dtype.kind == "f" and rows.shape[1:] == self._bare_row
        values = rows if plain else self.read(rows).values
        if self.schema:
            self.schema.check_rules(values)
        return self.features.apply(values) if self.features else values

    @cached_property
    def n_inputs(self) -> int:
        return self.features.n_inputs if self.features else self.machine.n_features

    @cached_property
    def _bare_row(self) -> tuple[int] | None:
        """The shape of a row that can skip `read`, which takes as long as a small model's answer."""
        return None if self.schema else (self.n_inputs,)

    @cached_property
    def classes(self) -> list[Label] | None:
        """The labels, in the order of the columns of decision values and probabilities."""
        if self.machine.classes is None:
            return None
        return (self.target.decode(self.machine.classes) if self.target else self.machine.classes).tolist()

    @property
    def first_index(self) -> int:
        """The index that an svmlight file gives the first input: 1, unless training's had a 0."""
        data = self.metadata.get("data") or {}
        return 0 if data.get("format") == "svmlight" and data.get("first_index") == 0 else 1

    @cached_property
    def shape(self) -> Shape:
        return "ovo" if self.metadata.get("params", {}).get("decision_function_shape") == "ovo" else "ovr"

    def signature(self) -> dict[str, Any]:
        """What callers depend on. New categories and new training ranges leave it the same."""
        columns = self.schema and [[column.name, column.type] for column in self.schema.columns]
        classes = self.classes and list(map(repr, self.classes))  # 1, 1.0 and true differ to a caller
        return {"task": self.machine.task, "inputs": columns or self.n_inputs, "classes": classes}

    def input_schema(self) -> dict[str, Any]:
        """The inputs and the outputs, with a request that works. It holds no training row."""
        columns = self.schema and [
            {"name": column.name} | {name: _plain(value) for name, value in asdict(column).items() if value}
            for column in self.schema.columns
        ]
        return {
            "task": self.machine.task,
            "n_inputs": self.n_inputs,
            "columns": columns,
            "file_columns": list(self.schema.file_columns) if self.schema else [],
            "first_index": self.first_index,
            "target": self.target.name if self.target else None,
            "classes": self.classes,
            "probabilities": self.machine.has_probabilities,
            "decision_function_shape": self.shape,
            "example": {"instances": [self._example_row()]},
        }

    def _example_row(self) -> Any:
        if self.schema is None and self.n_inputs > _WIDEST_DENSE_EXAMPLE:
            return {"indices": [0], "values": [1.0]}
        typical = np.zeros(self.n_inputs)
        if self.features:
            typical = self.features.low / 2 + self.features.high / 2
            if encoding := self.features.encoding:
                typical[encoding.numeric] = encoding.fill
        row: list[Any] = [float(f"{value:.5g}") for value in typical]
        if self.schema is None:
            return row
        for j, column in self.schema.coded:
            row[j] = from_days(typical[j]) if column.type == "date" else next(iter(column.categories), None)
        return dict(zip(self.schema.names, row, strict=True))

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        machine, arrays = machine_to_parts(self.machine)
        header = {
            "machine": machine,
            "schema": self.schema and asdict(self.schema),
            "target": self.target and asdict(self.target),
            "metadata": self.metadata,
        }
        groups = {
            "machine": arrays,
            "features": self.features.to_arrays() if self.features else {},
            "training": {} if self.row_digests is None else {"row_digests": self.row_digests},
        }
        return header, {f"{group}.{name}": a for group in groups for name, a in groups[group].items()}

    @classmethod
    def from_parts(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """The inverse of `to_parts`, for parts that nobody vouches for. Arrays are not copied."""

        def group(name: str) -> dict[str, np.ndarray]:
            return {key.partition(".")[2]: a for key, a in arrays.items() if key.startswith(name + ".")}

        try:
            schema = header["schema"] and Schema.from_json(header["schema"])
            model = cls(
                machine_from_parts(header["machine"], group("machine")),
                schema or None,
                Features.from_arrays(group("features"), schema) if group("features") else None,
                Target.from_json(header["target"]) if header["target"] else None,
                dict(header["metadata"]),
                group("training").get("row_digests"),
            )
            model._check()
        except ArtifactError:
            raise
        except (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise ArtifactError(f"the model is malformed: {error!r}") from error
        return model

    def _check(self) -> None:
        if self.features and self.features.width != self.machine.n_features:
            raise ValueError("its features are not those that its machine takes")
        bare = None if self.features else self.schema
        if bare and (bare.coded or len(bare.names) != self.n_inputs):
            raise ValueError("its input columns are not those that its machine takes")
        if self.target and self.machine.task != ("classification" if self.target.labels else "regression"):
            raise ValueError("its target does not suit its machine")
        if self.target and self.target.labels:
            codes = self.machine.classes
            known = range(len(self.target.labels))
            if codes is None or codes.dtype.kind != "i" or not all(code in known for code in codes.tolist()):
                raise ValueError("its machine has classes with no label")
        if self.row_digests is not None and (self.row_digests.dtype, self.row_digests.ndim) != (np.uint64, 1):
            raise ValueError("its row digests are not a list of 64-bit numbers")
        if not isinstance(self.metadata.get("params", {}), dict):
            raise ValueError("its parameters are not an object")
        self.input_schema()


def plain_params(estimator: Any) -> dict[str, Any]:
    """An estimator's parameters as JSON holds them."""
    return _plain(estimator.get_params(deep=False))


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    return value if isinstance(value, str | int | float | None) else repr(value)
