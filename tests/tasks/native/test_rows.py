import pytest

from tests.support.native import CLOCK, IDLE, MODELS, TOOLS, bare, loaded, refusal, start_of

pytestmark = pytest.mark.anyio
PEOPLE = (
    MODELS
    + """
class Person(Base):
    __tablename__ = "people"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(String(12))
    code: Mapped[str | None]
    vip: Mapped[bool] = mapped_column(default=False)
    born: Mapped[date | None]
    owes: Mapped[Decimal | None] = mapped_column(Numeric(8, 2))
    tags: Mapped[list | None] = mapped_column(JSON)
    boss: Mapped[int | None] = mapped_column(ForeignKey("people.id"))
"""
)
BLANK = {"code": None, "vip": False, "born": None, "owes": None, "tags": None, "boss": None}
ZOE = {"code": "007", "vip": True, "born": "1990-01-02", "owes": 12.5, "tags": ["a"]}
ROWS = [BLANK | {"id": 1, "name": "Zoë"} | ZOE, BLANK | {"id": 2, "name": "no", "code": "1.10"}]
CSV = """\
id,name,code,vip,born,owes,tags
1,Zoë,007,true,1990-01-02,12.50,"[""a""]"
2,no,1.10,false,,,
"""
YAML = """\
- {id: 2, name: no, code: 1.10, vip: no}
- {id: 1, name: Zoë, code: 007, vip: yes, born: 1990-01-02, owes: 12.50, tags: [a]}
"""
SEMICOLONS = CSV.replace(",", ";").replace("12.50", "12,50")


def people(tmp_path, name, content, **more):
    return bare(tmp_path, {"models.py": PEOPLE, f"seed/people.{name}": content, **more})


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("yaml", YAML),
        ("yml", YAML.replace("\n", "\r\n").encode("utf-8-sig")),
        ("csv", CSV),
        ("CSV", CSV.replace("\n", "\r\n").encode("utf-8-sig")),
        ("csv", CSV.replace(",", "\t").encode("utf-16")),
        ("csv", SEMICOLONS),
        ("csv", CSV.replace("ë", "e\u0308")),
        ("yaml", YAML.replace("ë", "e\u0308")),
        ("csv", "sep=;\n" + SEMICOLONS),
        ("csv", "Our people, March\n\n" + CSV + ",,,,,,\n\n"),
        ("csv", CSV.replace("\n", ",\n").replace("id,name", "ID, Name ").replace("true", "TRUE")),
        ("csv", CSV.replace("1990-01-02", "1990/1/2 00:00:00").replace("false,,", "0,NULL,")),
    ],
)
async def test_rows_load_the_same_however_they_were_saved(tmp_path, suffix, content):
    assert await start_of(people(tmp_path, suffix, content)) == {"people": ROWS}


@pytest.mark.parametrize(
    ("suffix", "content", "line", "words"),
    [
        ("csv", CSV.encode("cp1252"), 2, "Save the file as UTF-8"),
        ("csv", CSV.replace("1990-01-02", "01/02/1990"), 2, "a date such as 2026-03-10"),
        ("csv", CSV.replace("12.50", '"1,250"'), 2, "thousands separator"),
        ("csv", SEMICOLONS.replace("12,50", "1.250"), 2, "ambiguous"),
        ("csv", CSV.replace("12.50", "12.505"), 2, "keeps 2 decimal places"),
        ("csv", CSV.replace("12.50", "1e9"), 2, "too large"),
        ("csv", CSV.replace("false", "maybe"), 3, "true or false"),
        ("csv", CSV.replace("2,no", "2,no,sir"), 3, "8 cells under 7"),
        ("csv", CSV.replace("2,no", '2,"no'), 3, "Close each quote"),
        ("csv", CSV.replace("2,no", "1,no"), 3, "line 2 has the same key"),
        ("csv", "Title\n" + CSV.replace("born", "borne"), 2, "Did you mean `born`?"),
        ("csv", CSV.replace("code", "name"), 1, "appears twice"),
        ("csv", "1,Zoë\n", 1, "no line names the columns"),
        ("csv", "id,name,tags\n1,a," + "[" * 10**5, 2, "write JSON"),
        ("csv", "id,name,tags\n1,a," + "[" * 60 + "]" * 60, 2, "deeper than 50"),
        ("csv", "id\n" + "," * 10**6, 2, "over 1,000,000 values"),
        ("yaml", "id: 1", 1, "a list of rows"),
        ("yaml", YAML + "- 3", 3, "`column: value`"),
        ("yaml", YAML + "- id: 3\n  nme: x", 4, "Did you mean `name`?"),
        ("yaml", YAML + "- {id: 3.5, name: x}", 3, "whole number"),
        ("yaml", YAML + "- {id: 3, name: Far too long a name}", 3, "at most 12 characters"),
        ("yaml", YAML + "- {id: 3, name: [x]}", 3, "holds one value"),
        ("yaml", YAML + "- {id: 3}", 3, "NOT NULL constraint failed: people.name"),
        ("yaml", YAML + "- {id: 3, name: x, boss: 9}", 3, "boss is 9, but no row of people"),
    ],
    ids=lambda value: str(value)[-25:],
)
async def test_a_bad_row_is_refused_with_its_line(tmp_path, suffix, content, line, words):
    message = await refusal(people(tmp_path, suffix, content))
    assert message.startswith(f"seed/people.{suffix}:{line}: ") and words in message, message


async def test_a_tasks_rows_update_add_and_may_point_ahead(tmp_path, on_either):
    rows = "rows: {people: [{name: last}, {id: 2, boss: 3}, {id: 3, name: x, boss: 2}]}"
    folder = people(tmp_path, "csv", CSV, **{"tasks/t.yaml": IDLE + rows})
    async with loaded(folder, **on_either) as suite, suite.open(suite.tasks[0]) as session:
        insert = "INSERT INTO people (name, vip) VALUES ('new', false)"
        assert not (await session.call("sql", {"statement": insert})).is_error
        found = [(p["id"], p["name"], p["boss"]) for p in (await session.state())["people"]]
    assert found == [
        (1, "Zoë", None),
        (2, "no", 3),
        (3, "x", 2),
        (4, "last", None),
        (5, "new", None),
    ]


EVERYTHING = (
    MODELS
    + """
class Tier(enum.Enum):
    GOLD = "gold"

class Thing(Base):
    __tablename__ = "things"
    id: Mapped[str] = mapped_column(primary_key=True)
    token: Mapped[uuid.UUID] = mapped_column(default=uuid.uuid4)
    made: Mapped[datetime] = mapped_column(server_default=func.now())
    seen: Mapped[datetime] = mapped_column(DateTime(timezone=True), default=datetime.now)
    opens: Mapped[time | None]
    lasts: Mapped[timedelta | None]
    tier: Mapped[Tier | None]
    price: Mapped[Decimal | None] = mapped_column(Numeric(8, 2))
    weight: Mapped[float | None]
    blob: Mapped[bytes | None]
"""
)
TOUCH = """
from .models import Thing

@tool
def touch(ctx: Context):
    "Write a time from another zone, and too many decimals."
    thing = ctx.get(Thing, "a")
    assert thing.seen == ctx.now and thing.made.tzinfo is None
    thing.made = thing.seen = datetime(2026, 1, 1, 12, tzinfo=timezone(timedelta(hours=2)))
    thing.price = Decimal("10.005")
"""
TOKEN = "00000000-0000-0000-0000-0000000000ff"


async def test_every_type_reads_the_same_on_both_back_ends(tmp_path, on_either):
    seed = f"""
        - {{id: a, token: {TOKEN}}}
        - {{id: B, token: {TOKEN}, made: "2026-01-01 01:00+01:00", opens: 9:30, lasts: PT1H,
            tier: gold, price: 3, weight: 1.5, blob: 00ff}}
    """
    files = {"models.py": EVERYTHING, "tools.py": TOOLS + TOUCH, "seed/things.yaml": seed}
    async with loaded(bare(tmp_path, files), **on_either) as s, s.open(s.tasks[0]) as session:
        assert (await session.call("touch", {})).text == "null"
        seeded, touched = (await session.state())["things"]
    assert seeded == {
        "id": "B",
        "token": TOKEN,
        "made": "2026-01-01T00:00:00Z",
        "seen": "2026-03-10T15:00:00Z",
        "opens": "09:30:00",
        "lasts": 3600,
        "tier": "GOLD",
        "price": 3,
        "weight": 1.5,
        "blob": "00ff",
    }
    assert touched["made"] == touched["seen"] == "2026-01-01T10:00:00Z"
    assert touched["price"] == 10.01


async def test_a_starting_row_may_not_take_a_random_default_unless_it_is_ignored(tmp_path):
    files = {"models.py": EVERYTHING, "seed/things.yaml": "- {id: a}"}
    assert (await refusal(bare(tmp_path, files))).startswith("seed/things.yaml:1: token is left")
    files["domain.yaml"] = CLOCK + "tables: {things: {ignore: [token]}}"
    assert (await start_of(bare(tmp_path, files)))["things"][0]["made"] == "2026-03-10T15:00:00Z"
