"""`twentyfold seed` copies chosen rows and their parents, and changes nothing at the source."""

import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from tests.support.native import CLOCK, bare, start_of
from tests.support.postgres import query
from twentyfold.cli.app import app
from twentyfold.errors import BadInput
from twentyfold.tasks.native.seed_files import copy_rows

pytestmark = pytest.mark.anyio
SCHEMA = """\
CREATE TABLE staff (id INTEGER PRIMARY KEY, boss INTEGER REFERENCES staff (id), name TEXT);
CREATE TABLE shelves (aisle TEXT, place INTEGER, keeper INTEGER REFERENCES staff (id),
  PRIMARY KEY (aisle, place));
CREATE TABLE items (id INTEGER PRIMARY KEY, aisle TEXT, place INTEGER, name TEXT DEFAULT 'new',
  price NUMERIC(8, 2), about JSON, since TIMESTAMP, sold BOOLEAN,
  FOREIGN KEY (aisle, place) REFERENCES shelves (aisle, place));
CREATE TABLE counts (item INTEGER REFERENCES items (id));
"""
ROWS = """\
INSERT INTO staff VALUES (3, NULL, 'null'), (1, 3, ' 007\n\x85é "x" '), (2, NULL, 'Not needed');
INSERT INTO shelves VALUES ('A', 1, 1), ('A', 2, 2);
INSERT INTO items VALUES
  (1, 'A', 1, NULL, 1.10, '{"a": ["1e-5", 2.5, null]}', '2026-03-01 10:00:00', TRUE),
  (2, NULL, NULL, '', NULL, NULL, NULL, NULL), (3, 'A', 2, '5%: off', 1, NULL, NULL, NULL);
INSERT INTO counts VALUES (1), (1), (3);
"""


@pytest.fixture
def source(tmp_path, on_either, monkeypatch, request):
    """The domain's folder, with $SOURCE set to a database of the same schema."""
    if on_either:
        server = request.getfixturevalue("postgres_url")
        query(server, "CREATE DATABASE source")
        request.addfinalizer(lambda: query(server, "DROP DATABASE source WITH (FORCE)"))
        query(url := server.rpartition("/")[0] + "/source", SCHEMA + ROWS)
    else:
        with closing(sqlite3.connect(tmp_path / "source.db")) as database:
            database.executescript(SCHEMA + ROWS)
        url = f"sqlite:///{tmp_path}/source.db"
    monkeypatch.setenv("SOURCE", url)
    return bare(tmp_path, {"domain.yaml": f"{CLOCK}schema: s.sql", "s.sql": SCHEMA})


async def test_chosen_rows_and_their_parents_load_as_they_were(source, on_either):
    rows = ["counts where item = 1", "counts WHERE item < 2", "items where name not like '%: o%'"]
    options = [word for choice in rows for word in ("--rows", choice)]
    done = CliRunner().invoke(app, ["seed", str(source), "--url-env", "SOURCE", *options])
    assert done.exit_code == 0 and "items.yaml: 2 rows" in done.stdout
    assert "will be committed" in done.stderr
    state = await start_of(source, **on_either)
    assert {name: [list(row.values()) for row in rows] for name, rows in state.items()} == {
        "counts": [[1], [1]],
        "items": [
            [1, "A", 1, None, 1.1, {"a": ["1e-5", 2.5, None]}, "2026-03-01T10:00:00Z", True],
            [2, None, None, "", None, None, None, None],
        ],
        "shelves": [["A", 1, 1]],
        "staff": [[1, 3, ' 007\n\x85é "x" '], [3, None, "null"]],
    }


def test_a_refusal_changes_neither_the_database_nor_a_seed_file(source, on_either):
    def copy(choice, most=99, force=False):
        return copy_rows(source, "SOURCE", [choice], most, source, force=force)

    (source / "seed").mkdir()
    (source / "seed/staff.csv").write_text("id\n9\n")
    for choice, most, words in [
        ("item", 99, "Did you mean `items`"),
        ("items where id = 9", 99, "no row matches"),
        ("items where nam = 1", 99, "Correct the condition"),
        ("items where true); COMMIT; DELETE FROM counts; COMMIT; SELECT (1", 99, "refused"),
        ("items", 4, "over 4 rows"),
        ("items", 99, "staff.csv is there already"),
    ]:
        with pytest.raises(BadInput, match=words):
            copy(choice, most)
        assert [path.name for path in source.glob("seed/*")] == ["staff.csv"]
    if on_either:
        with pytest.raises(BadInput, match="read-only transaction"):
            copy("items where id = (SELECT id FROM staff LIMIT 1 FOR UPDATE)")
    assert copy("counts", force=True)[source / "seed/counts.yaml"] == 3
    assert not (source / "seed/staff.csv").exists()
