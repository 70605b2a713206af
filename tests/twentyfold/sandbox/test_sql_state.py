from uuid import UUID

import sqlalchemy as sa

from twentyfold.sandbox.sql_state import IdReader


def test_ids_are_read_as_tools_see_them_and_plain_ones_skip_sqlalchemy():
    metadata, uuid = sa.MetaData(), str(UUID(int=10))
    keys = {
        "order": (sa.String(9), "A-1"),
        "u": (sa.Uuid(as_uuid=False), uuid),
        "n": (sa.Integer, 1),
    }
    with sa.create_engine("sqlite://").connect() as connection:
        for name, (kind, value) in keys.items():
            table = sa.Table(name, metadata, sa.Column("id", kind, primary_key=True))
            table.create(connection)
            connection.execute(table.insert().values(id=value))
        executed = []
        sa.event.listen(connection, "before_execute", lambda *given: executed.append(given))
        ids = IdReader(metadata.tables, connection.dialect)(connection)
    assert ids == {"order": ["A-1"], "u": [uuid]} and len(executed) == 1
