"""tau2-bench's records as tables, cut down to the rows that a trial or its reference changed."""

from twentyfold import delta
from twentyfold.schema import Json
from twentyfold.suite import Row, StateComparison, TableRules

_KEY = "(key)"


def comparison(start: Json, final: Json, expected: Json) -> StateComparison:
    states = start, final, expected
    tables: list[dict[str, list[Row]]] = [{}, {}, {}]
    rules = {}
    for name in dict.fromkeys(name for state in states for name in state):
        versions = [state.get(name) for state in states]
        if not _differ(versions):
            continue
        keyed = _by_key(versions)
        keys = dict.fromkeys(key for rows in keyed for key in rows)
        each = ((key, [rows.get(key) for rows in keyed]) for key in keys)
        changed = {key: _cells(row) for key, row in each if _differ(row)}
        for side, rows in enumerate(keyed):
            tables[side][name] = [{_KEY: k} | row[side] for k, row in changed.items() if k in rows]
        rules[name] = TableRules(key=(_KEY,))
    return StateComparison(tables[0], tables[1], [tables[2]], rules)


def _differ(versions: list[Json]) -> bool:
    return any(other is not versions[0] and delta.between(versions[0], other) for other in versions)


def _by_key(versions: list[Json]) -> list[dict[str, Json]]:
    """A table is an object of rows, perhaps under `data`, a list of rows, or a single record."""
    present = [version for version in versions if version is not None]
    if all(isinstance(table, dict) and isinstance(table.get("data"), dict) for table in present):
        return [table["data"] if table else {} for table in versions]
    if all(isinstance(table, dict) and _are_rows(table.values()) for table in present):
        return [table or {} for table in versions]
    if all(isinstance(table, list) and _are_rows(table) for table in present):
        column = next((column for table in present for row in table for column in row), "")
        keyed = [{str(row.get(column)): row for row in table or []} for table in versions]
        if all(len(rows) == len(table or []) for rows, table in zip(keyed, versions, strict=True)):
            return keyed
        return [{str(n): row for n, row in enumerate(table or [])} for table in versions]
    return [{} if table is None else {"all": table} for table in versions]


def _are_rows(values: Json) -> bool:
    return all(isinstance(value, dict) for value in values)


def _cells(versions: list[Json], place: str = "") -> list[Row]:
    """A row's columns at the start, at the end and as expected.

    What both ends hold is taken apart, so that an effect names what differs and no more. What only
    one holds, such as a refund too many, stays whole and is a single effect.
    """
    parts = [_parts(version, place) for version in versions]
    if not (parts[1] and parts[2]) and (place or not any(parts)):
        return [{place or "value": version} for version in versions]
    rows: list[Row] = [{} for _ in versions]
    for at in dict.fromkeys(at for own in parts for at in own):
        for row, cells in zip(rows, _cells([own.get(at) for own in parts], at), strict=True):
            row |= {column: cell for column, cell in cells.items() if cell is not None}
    return rows


def _parts(value: Json, place: str) -> dict[str, Json]:
    if isinstance(value, dict):
        return {f"{place}.{key}" if place else key: part for key, part in value.items()}
    if isinstance(value, list) and _are_rows(value):
        return {f"{place}[{index}]": part for index, part in enumerate(value)}
    return {}
