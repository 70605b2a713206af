"""A power company. The agent has the supply, and the user the switch."""

from pydantic import BaseModel


class Records(BaseModel):
    meters: list[dict]


class Home(BaseModel):
    lamp: dict = {"switched_on": False, "has_power": True}


class Company:
    LISTED = ("reconnect",)

    def __init__(self, db):
        self.db = db

    def cut_off(self):
        self.db.meters[1]["live"] = False

    def reconnect(self):
        """Restore the supply."""
        self.db.meters[1]["live"] = True


class Customer:
    LISTED = ("flip_switch", "look_at_lamp")

    def __init__(self):
        self.db = Home()

    def flip_switch(self):
        """Flip the switch."""
        self.db.lamp["switched_on"] ^= True
        return "click-4711"

    def look_at_lamp(self):
        """See whether it shines."""
        return "bright" if self.shines() else "dark"

    def shines(self):
        return all(self.db.lamp.values())


def toolkits(records):
    return Company(Records(**records)), Customer()


def sync(company, customer):
    customer.db.lamp["has_power"] = company.db.meters[1]["live"]
