"""A pipeline's features, as `steps` found them -> our schema and feature step.

Ours come in a fixed order: numbers, flags, one-hot columns. No kernel minds the order of the features, so the
support vectors' columns are moved to match.
"""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmcore.arrays import as_dense
from svmcore.errors import InputError
from svmcore.features.encoding import MISSING_SLOT, UNSEEN_SLOT, Encoding, count_slots
from svmcore.features.schema import Column, Schema
from svmcore.features.text import quote
from svmcore.features.transform import Features
from svmcore.interchange.steps import Categories, Feature


class Assembly(NamedTuple):
    schema: Schema | None
    features: Features | None
    vectors: Any
    categories: dict[int, Categories]
    """By position among our inputs."""


def assemble(made: list[Feature], names: list[str], inputs: list[int], named: bool, vectors: Any) -> Assembly:
    """`made` has a Feature for each column of `vectors`. `inputs` are those of `names` that callers send."""
    _check_single_use(made, names)
    values = {each.input: each for each in made if each.is_value}
    blocks = {each.input: each.categories for each in made if each.categories}
    flags = [each for each in made if each.is_flag]
    hot = [each for each in made if each.categories]
    numeric = [j for j in inputs if j not in blocks]
    # An input that nothing reads is multiplied by zero.
    ours = [values.get(j, Feature(j, factor=0.0, fill=0.0)) for j in numeric] + flags + hot
    places = {_identity(each): place for place, each in enumerate(ours)}
    vectors = _moved(vectors, [places[_identity(each)] for each in made], len(ours))
    center, factor = np.array([(each.center, each.factor) for each in ours]).T.copy()
    low, high = np.zeros((2, len(inputs)))
    is_number = np.isin(inputs, numeric)
    low[is_number], high[is_number] = input_range(vectors, center, factor)[:, : len(numeric)]
    categories = {k: blocks[j] for k, j in enumerate(inputs) if j in blocks}
    high[~is_number] = [max(len(block.values) - 1, 0) for block in categories.values()]
    schema = encoding = None
    if named or blocks or flags or any(each.fill is not None for each in values.values()):
        columns = (_column(names[j], blocks.get(j), values.get(j)) for j in inputs)
        schema = Schema(tuple(columns), tuple(names))
        encoding = Encoding(
            numeric=schema.positions("number"),
            fill=np.array([each.fill or 0.0 for each in ours[: len(numeric)]], np.float64),
            flagged=np.array([numeric.index(each.input) for each in flags], np.int64),
            cyclic=np.empty(0, np.int64),
            periods=np.empty(0),
            categorical=schema.positions("category"),
            slots=_slots({j: blocks[j] for j in inputs if j in blocks}, hot, count_slots(schema)),
        )
    features = Features(low, high, encoding, center if center.any() else None, factor)
    return Assembly(schema, features, vectors, categories)


def input_range(vectors: Any, center: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """The training range is not kept in a fitted model, so that of its support vectors stands for it."""
    if not vectors.shape[0]:
        return np.array([center, center])
    ends = [vectors.min(axis=0), vectors.max(axis=0)]
    scaled = np.array([as_dense(end) for end in ends])
    return np.sort(np.divide(scaled, factor, out=np.zeros_like(scaled), where=factor != 0) + center, axis=0)


def _identity(feature: Feature) -> tuple[int, bool, int]:
    return feature.input, feature.is_flag, feature.hot


def _check_single_use(made: list[Feature], names: list[str]) -> None:
    uses = Counter(map(_identity, made))
    encoded = {each.input: each.categories for each in made if each.categories}
    for each in made:
        if uses[_identity(each)] > 1 or each.categories is not encoded.get(each.input):
            what = "is flagged as missing and one-hot encoded" if each.is_flag else "feeds two transformers"
            raise InputError(f"the column {quote(names[each.input])} {what}, which cannot be carried over")


def _moved(vectors: Any, places: list[int], width: int) -> Any:
    if sparse.issparse(vectors) or width > 2 * len(places):
        vectors = sparse.csr_array(vectors)
        columns = np.array(places)[vectors.indices]
        moved = sparse.csr_array((vectors.data, columns, vectors.indptr), shape=(vectors.shape[0], width))
        return moved.sorted_indices()
    moved = np.zeros((len(vectors), width))
    moved[:, places] = vectors
    return moved


def _column(name: str, block: Categories | None, value: Feature | None) -> Column:
    if block is None:
        return Column(name, required=value is not None and value.fill is None, verbatim=True)
    texts = tuple(map(str, block.values))
    if len(set(texts)) < len(texts):
        raise InputError(f"the column {quote(name)} has two categories that differ only in their type")
    return Column(name, "category", texts, required=block.required, closed=block.closed, verbatim=True)


def _slots(blocks: dict[int, Categories], hot: list[Feature], n_slots: int) -> np.ndarray:
    """A selector may have dropped some of a block's columns; their categories then set none."""
    slots = np.full((len(blocks), n_slots), -1)
    places: dict[tuple[int, int | None], int] = {(each.input, each.hot): k for k, each in enumerate(hot)}
    for row, (j, block) in zip(slots, blocks.items(), strict=True):
        row[: len(block.hot)] = [places.get((j, column), -1) for column in block.hot]
        row[MISSING_SLOT] = places.get((j, block.missing), -1)
        row[UNSEEN_SLOT] = places.get((j, block.unseen), -1)
    return slots
