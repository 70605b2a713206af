"""Reading back only the rows that a write reached gives the same records as reading them all."""

import pytest
from pydantic import BaseModel

from twentyfold.tasks.tau2.bridge import touched


class Seat(BaseModel):
    guests: list[str] = []


class Hall(BaseModel):
    seats: dict[str, Seat]
    name: str = "Main"


WRITES = {
    "nothing": lambda hall: None,
    "by key": lambda hall: hall.seats["7"].guests.append("A"),
    "by get": lambda hall: hall.seats.get("7").guests.append("A"),
    "in a loop": lambda hall: [seat.guests.append("A") for seat in hall.seats.values()],
    "in a copy": lambda hall: dict(hall.seats)["7"].guests.append("A"),
    "a new row": lambda hall: hall.seats.setdefault("new", Seat()),
    "an update": lambda hall: hall.seats.update(new=Seat()),
    "a removal": lambda hall: hall.seats.pop("7"),
    "a new table": lambda hall: setattr(hall, "seats", {}),
    "another field": lambda hall: setattr(hall, "name", "Side"),
}


@pytest.mark.parametrize("write", WRITES)
def test_no_write_is_missed(write):
    watched, plain = (Hall(seats={str(n): Seat() for n in range(200)}) for _ in range(2))
    start = watched.model_dump()
    touched.watch(watched)
    for hall in (watched, plain):
        WRITES[write](hall)
    for _ in range(2):
        assert touched.dump(watched, start) == plain.model_dump()


def test_other_rows_are_not_read_again():
    hall = Hall(seats={str(n): Seat() for n in range(200)})
    start = hall.model_dump()
    touched.watch(hall)
    WRITES["by key"](hall)
    for _ in range(2):
        assert touched.dump(hall, start)["seats"]["8"] is start["seats"]["8"]
