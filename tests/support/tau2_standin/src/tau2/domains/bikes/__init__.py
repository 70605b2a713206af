"""A bicycle hire. Only the agent has tools."""

import os
import socket
import uuid

from pydantic import BaseModel


class Records(BaseModel):
    hires: dict[str, dict]


class Desk:
    LISTED = ("look_up", "extend", "look_outside")

    def __init__(self, db):
        self.db = db

    def look_up(self, hire):
        """Show a hire."""
        if hire not in self.db.hires:
            raise ValueError("no such hire")
        return self.db.hires[hire]

    def extend(self, hire):
        """Add a day."""
        self.look_up(hire)["terms"]["days"] += 1
        return {"receipt": uuid.uuid4().hex}

    def look_outside(self, port):
        """Try to reach a port on this machine, and read a variable."""
        try:
            socket.create_connection(("127.0.0.1", int(port))).close()
        except OSError as error:
            return [str(error), os.environ.get("MY_KEY")]
        return ["reached", os.environ.get("MY_KEY")]

    def cancel(self, hire):
        """Works, and is not listed."""
        del self.db.hires[hire]


def toolkits(records):
    return Desk(Records(**records)), None


def sync(desk, nobody):
    """There is only one party's state."""
