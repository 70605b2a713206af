"""How each table is graded: what its keys imply, and what domain.yaml adds."""

from collections.abc import Mapping

from sqlalchemy import MetaData, Table, types

from twentyfold.sandbox.sql_state import stored_type
from twentyfold.suite import TableRules
from twentyfold.tasks.native.format import TableSettings
from twentyfold.tasks.native.rows import way_out
from twentyfold.yaml_file import YamlFile


def table_rules(
    metadata: MetaData, declared: Mapping[str, TableSettings], document: YamlFile
) -> dict[str, TableRules]:
    for name in declared:
        if name not in metadata.tables:
            raise document.error(
                ["tables", name], f"no such table. {way_out(name, metadata.tables)}"
            )
    settings = {name: declared.get(name, TableSettings()) for name in sorted(metadata.tables)}
    keys = {
        name: tuple(own.key or (str(c.name) for c in metadata.tables[name].primary_key))
        for name, own in settings.items()
    }
    for name, own in settings.items():
        _check(metadata.tables[name], own, keys, document)
    return {
        name: _rules(metadata.tables[name], own, keys)
        for name, own in settings.items()
        if own.graded
    }


def _rules(table: Table, own: TableSettings, keys: Mapping[str, tuple[str, ...]]) -> TableRules:
    links = {
        str(link.parent.name): link.column.table.key
        for link in table.foreign_keys
        if keys[link.column.table.key] == (link.column.name,)
    }
    references = dict(sorted((links | own.references).items()))
    key = keys[table.key]
    generated = own.generated_id
    if generated is None:
        # A key that points at another table's row, or that the user chose, is not arbitrary.
        arbitrary = len(key) == 1 and not own.key and key[0] not in references
        kinds = [stored_type(column.type) for column in table.primary_key]
        generated = arbitrary and isinstance(kinds[0], types.Integer | types.Uuid)
    return TableRules(key, frozenset(own.ignore), frozenset(own.unordered), generated, references)


def _check(
    table: Table, own: TableSettings, keys: Mapping[str, tuple[str, ...]], document: YamlFile
) -> None:
    here = ["tables", table.key]
    columns = [str(column.name) for column in table.columns]
    for setting in ("ignore", "unordered", "key", "references"):
        for index, name in enumerate(getattr(own, setting) or ()):
            if name not in columns:
                raise document.error(
                    [*here, setting, name if setting == "references" else index],
                    f"{table.key} has no column `{name}`. {way_out(name, columns)}",
                )
    for name, target in own.references.items():
        if target not in keys:
            problem = f"there is no table `{target}`. {way_out(target, keys)}"
            raise document.error([*here, "references", name], problem)
        if len(keys[target]) != 1:
            problem = f"{target} has no key of one column. Give it one, or drop the reference."
            raise document.error([*here, "references", name], problem)
    if own.generated_id and len(keys[table.key]) != 1:
        problem = "only a key of one column can be generated. Name that column in `key`."
        raise document.error([*here, "generated_id"], problem)
    if set(own.ignore) & set(keys[table.key]):
        problem = "a key cannot be ignored. If its values are arbitrary, set `generated_id: true`."
        raise document.error([*here, "ignore"], problem)
