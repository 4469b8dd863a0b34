"""Which columns a model learns from, and why the others are left out."""

from typing import NamedTuple

from service.tables.description import LABEL, ColumnInfo, Description
from service.training.spec import JobSpec
from svmcore.errors import InputError
from svmcore.features.schema import Column, ColumnType, Schema
from svmcore.features.text import quote

_TYPES: dict[str, ColumnType] = {
    "number": "number",
    "category": "category",
    "boolean": "category",
    "date": "date",
}
_SPELLINGS = {"point": ".", "comma": ",", "dmy": "%d", "mdy": "%m"}
_REASONS = {
    "identifier": "it looks like an identifier: most rows have a value of their own",
    "text": "it is free text",
    "empty": "it has no values",
}


class Choice(NamedTuple):
    schema: Schema
    """With no categories yet: they come from the rows."""
    left_out: dict[str, str]


def target_of(spec: JobSpec, data: Description) -> ColumnInfo | None:
    if data.features is not None:
        return data.columns[-1] if data.columns and data.columns[-1].name == LABEL else None
    return None if spec.target is None else data.column(spec.target, "target")


def choose_inputs(spec: JobSpec, data: Description) -> Choice:
    candidates = {info.name: info for info in data.columns if info.name not in (spec.target, spec.weight)}
    wanted = [name for name in map(str, spec.inputs or candidates) if name in candidates]
    left_out = dict.fromkeys(candidates.keys() - wanted, "it is not among the job's inputs")
    columns = []
    for name in wanted:
        info = candidates[name]
        declared = spec.types.get(name)
        kind = declared.partition(":")[0] if declared else info.type
        if kind == "identifier" and not declared and info.whole and (spec.inputs or len(candidates) == 1):
            kind = "number"
        if name in spec.ignore or (declared and kind not in _TYPES):
            left_out[name] = "the job ignores it"
        elif kind not in _TYPES:
            left_out[name] = _REASONS[kind]
        elif info.problem and not declared:
            raise InputError(info.problem)
        else:
            spelling = info.spelling if kind == info.type else None
            columns.append(Column(name, _TYPES[kind], spelling=spelling or _declared_spelling(spec, name)))
    if not columns:
        reasons = "; ".join(f"{quote(name)}: {reason}" for name, reason in list(left_out.items())[:5])
        raise InputError(f'no column is left to learn from ({reasons or "none"}); "types" overrides a guess')
    ordered = {name: left_out[name] for name in candidates if name in left_out}
    return Choice(Schema(tuple(columns), tuple(info.name for info in data.columns)), ordered)


def spellings(spec: JobSpec, data: Description) -> dict[int, str]:
    """By position, how to read ambiguous cells: as the whole file shows, else as the job says."""
    found = (info.spelling or _declared_spelling(spec, info.name) for info in data.columns)
    return {j: spelling for j, spelling in enumerate(found) if spelling}


def type_name(column: Column) -> str:
    """What a job's "types" would say to read this column the same way again."""
    ways = (f":{way}" for way, start in _SPELLINGS.items() if (column.spelling or "").startswith(start))
    return column.type + next(ways, "")


def _declared_spelling(spec: JobSpec, name: str) -> str | None:
    return _SPELLINGS.get(spec.types.get(name, "").partition(":")[2])
