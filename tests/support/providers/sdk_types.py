"""Check JSON against an SDK's TypedDict. Pydantic would skip `Iterable` fields and unknown keys."""

import types
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Literal, NotRequired, Required, Union, get_args, get_origin

from typing_extensions import (
    get_type_hints,
    is_typeddict,
)


@cache
def _fields(kind):
    return get_type_hints(kind, include_extras=True)


def mismatch(value, kind, place="body"):
    """Where and how `value` departs from `kind`, or None."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Required, NotRequired, Annotated):
        return mismatch(value, inner[0], place)
    if origin in (Union, types.UnionType):
        problems = []
        for option in inner:
            if (problem := mismatch(value, option, place)) is None:
                return None
            problems.append(problem)
        return max(problems, key=lambda problem: problem.index(":"))
    if is_typeddict(kind) and isinstance(value, dict):
        return _object_mismatch(value, _fields(kind), place)
    if origin is dict and isinstance(value, dict):
        return _first(mismatch(v, inner[1], f"{place}.{k}") for k, v in value.items())
    if origin is not dict and isinstance(origin, type) and isinstance(value, list):
        assert issubclass(origin, Iterable), kind
        return _first(mismatch(v, inner[0], f"{place}.{i}") for i, v in enumerate(value))
    if origin is Literal:
        fits = value in inner
    else:
        fits = kind is object or type(value) is kind or (kind is float and type(value) is int)
    return None if fits else f"{place}: unexpected value {value!r:.60}"


def _object_mismatch(value, fields, place):
    for name, kind in fields.items():
        if name not in value and get_origin(kind) is Required:
            return f"{place}: {name} is required"
    for name in value.keys() - fields.keys():
        return f"{place}.{name}: unknown parameter"
    names = sorted(value, key=lambda name: name not in ("type", "role"))
    return _first(mismatch(value[name], fields[name], f"{place}.{name}") for name in names)


def _first(problems):
    return next(filter(None, problems), None)
