"""Notice which rows of a large table a write reaches, so that only those need to be read back."""

from collections.abc import Callable
from typing import Any

_LARGE = 20
watching = True
"""False while a tool runs that only reads."""


def _of_one(method: Callable[..., Any]) -> Callable[..., Any]:
    def reach(table: "WatchedTable", key: Any, *rest: Any) -> Any:
        if watching:
            table.reached.add(key)
        return method(table, key, *rest)

    return reach


def _of_any(method: Callable[..., Any]) -> Callable[..., Any]:
    def reach(table: "WatchedTable", *given: Any, **named: Any) -> Any:
        table.all_reached |= watching
        return method(table, *given, **named)

    return reach


class WatchedTable(dict[Any, Any]):
    def __init__(self, rows: dict[Any, Any]) -> None:
        super().__init__(rows)
        self.reached: set[Any] = set()
        self.all_reached = False


for _name in ("__getitem__", "__setitem__", "__delitem__", "get", "pop", "setdefault"):
    setattr(WatchedTable, _name, _of_one(getattr(dict, _name)))
for _name in (
    "__iter__",
    "__or__",
    "__ior__",
    "items",
    "values",
    "copy",
    "update",
    "popitem",
    "clear",
):
    setattr(WatchedTable, _name, _of_any(getattr(dict, _name)))


def watch(db: Any) -> None:
    for name, table in vars(db).items():
        if type(table) is dict and len(table) > _LARGE:
            vars(db)[name] = WatchedTable(table)


def dump(db: Any, start: dict[str, Any]) -> dict[str, Any]:
    """As `db.model_dump()`, given what that was when `watch` was called."""
    reached = {
        name: set(table.reached)
        for name, table in vars(db).items()
        if isinstance(table, WatchedTable) and not table.all_reached
    }
    tables = db.model_dump(include=dict.fromkeys(vars(db), True) | reached)
    for name, keys in reached.items():
        kept = {key: row for key, row in start[name].items() if key not in keys}
        tables[name] = kept | tables.get(name, {})
    return dict(tables)
