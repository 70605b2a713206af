"""Treat a partitioned PostgreSQL table as one table, whichever partition holds a row."""

from sqlalchemy import Connection, ForeignKeyConstraint, MetaData, Table

from twentyfold.tasks.native.defaults import is_generated

_NAME = "CASE WHEN {0}.nspname = current_schema THEN '' ELSE {0}.nspname || '.' END || {1}.relname"
_PARTITIONS = f"""
SELECT {_NAME.format("n", "c")}, {_NAME.format("rn", "r")}
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_class r ON r.oid = pg_partition_root(c.oid) JOIN pg_namespace rn ON rn.oid = r.relnamespace
WHERE c.relispartition AND c.relkind IN ('r', 'p') ORDER BY 1
"""
_SPLIT_BY = f"""
SELECT {_NAME.format("n", "c")}, a.attname
FROM pg_partitioned_table p JOIN pg_class c ON c.oid = pg_partition_root(p.partrelid)
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = p.partrelid AND a.attnum = ANY(p.partattrs)
"""


def join_partitions(connection: Connection, metadata: MetaData) -> None:
    """Note each partition's table, and give that table the foreign keys of its partitions."""
    if connection.dialect.name != "postgresql":
        return
    tables = metadata.tables
    for name, whole in connection.exec_driver_sql(_PARTITIONS):
        if name in tables and whole in tables:
            tables[name].info["partition_of"] = whole
    for name, column in connection.exec_driver_sql(_SPLIT_BY):
        if name in tables:
            tables[name].info.setdefault("split_by", set()).add(column)
    for part in filter(is_partition, tables.values()):
        table = tables[part.info["partition_of"]]
        for link in links_of(part):
            if _ends(link) not in map(_ends, table.foreign_key_constraints):
                targets = [element.column for element in link.elements]
                table.append_constraint(ForeignKeyConstraint(link.column_keys, targets))


def is_partition(table: Table) -> bool:
    return "partition_of" in table.info


def links_of(table: Table) -> list[ForeignKeyConstraint]:
    """Its foreign keys, without the copy that PostgreSQL keeps for each partition of a target."""
    links = sorted(table.foreign_key_constraints, key=_ends)
    wholes = {(link.referred_table.key, *link.column_keys) for link in links}
    return [
        link
        for link in links
        if (link.referred_table.info.get("partition_of"), *link.column_keys) not in wholes
    ]


def identifying(table: Table) -> list[str]:
    """The primary key, without the partition key that PostgreSQL adds to a generated id."""
    own = [c for c in table.primary_key if c.name not in table.info.get("split_by", ())]
    columns = own if len(own) == 1 and is_generated(own[0]) else table.primary_key
    return [str(column.name) for column in columns]


def _ends(link: ForeignKeyConstraint) -> list[tuple[str, str]]:
    return [(element.parent.name, element.target_fullname) for element in link.elements]
