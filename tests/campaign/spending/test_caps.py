"""A cap holds for what is really paid, in every command that can spend."""

import asyncio
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

import twentyfold
from tests.support.prices import card_of
from tests.support.providers import serve
from tests.support.shards import configure, drills, play, renews
from tests.support.spending import CENT, bill, doctor, model, replying
from twentyfold.campaign.running.context import open_context
from twentyfold.campaign.running.stages import pin, trials
from twentyfold.campaign.setup.params import load_params
from twentyfold.campaign.setup.plan import Plan
from twentyfold.errors import BadInput, Stopped
from twentyfold.pricing import genai, payable
from twentyfold.pricing.card import Price
from twentyfold.pricing.payable import rates_on
from twentyfold.pricing.rates import Rates
from twentyfold.pricing.snapshot import Snapshot, write_snapshot
from twentyfold.records.messages import Usage

PROMOTION = date(2026, 10, 22)


@pytest.fixture
def server():
    with serve(renews, sdk_types=False) as server:
        yield server


def test_play_stops_at_the_budget_that_it_shares_with_run(tmp_path, server):
    root = drills(tmp_path, 1, models={"m": model(server)}, budget_usd=0.045)
    assert play(root)[0].complete
    assert asyncio.run(twentyfold.play("library/t00", "m", workspace=root)).passed
    with pytest.raises(Stopped, match=r"budget_usd: \$0.0400 of the \$0.0450 "):
        asyncio.run(twentyfold.play("library/t00", "m", workspace=root))
    assert len(server.requests) == 4


def test_a_worker_names_the_monthly_budget_when_that_stops_it(tmp_path, server):
    root = drills(tmp_path, 1, models={"m": model(server)})
    params = load_params(root).with_budget(Decimal("0.012345678"), "nightly.monthly_budget_usd")
    with open_context(root, params) as context:
        pin.run(context)
        stopped = trials.play(context, trials.owed_by(context))
    assert stopped["m"].startswith("nightly.monthly_budget_usd: ")
    assert " of the $0.0123 that" in stopped["m"]


def test_play_refuses_a_budget_that_it_could_not_keep(tmp_path, server):
    root = drills(tmp_path, 1, models={"m": model(server, price=None)}, budget_usd=1)
    with pytest.raises(BadInput, match=r"models\.m: budget_usd cannot be kept"):
        asyncio.run(twentyfold.play("library/t00", "m", workspace=root))
    assert not server.requests


def test_doctor_asks_nothing_once_the_budget_is_spent(tmp_path, server):
    root = drills(tmp_path, 1, models={"m": model(server)}, budget_usd=0.02)
    play(root)
    assert "budget_usd" in doctor(root)["models.m"].detail
    assert len(server.requests) == 2


def test_the_priority_tier_counts_double_and_a_discount_leaves_more(tmp_path):
    with serve(replying(service_tier="priority"), sdk_types=False) as server:
        dear = model(server, service_tier="priority")
        root = drills(tmp_path, 10, models={"m": dear}, budget_usd=0.12)
        metrics, stopped = play(root)
        assert (len(server.requests), "budget_usd" in stopped["m"]) == (6, True)
        assert (metrics.models["m"].bill_usd, bill(root).total.payable_usd) == (
            0.06,
            Decimal("0.12"),
        )
        play(configure(root, models={"m": dear | {"discount": 0.5}}))
        assert 10 <= len(server.requests) == 100 * bill(root).total.payable_usd <= 12


@pytest.mark.parametrize(
    ("name", "last_day", "first_day", "before", "after"),
    [
        ("openai/gpt-5.6-sol", date(2026, 11, 20), date(2026, 12, 1), 20, 30),
        ("google/gemini-3.7-flash", date(2026, 12, 31), date(2027, 1, 1), 3.75, 7.5),
    ],
)
def test_a_promotions_end_raises_the_days_rate(name, last_day, first_day, before, after):
    price = Price(rates=genai.quote(name, PROMOTION).rates, name=name, place="models.m")
    assert [rates_on(price, PROMOTION, day).output for day in (last_day, first_day)] == [
        before,
        after,
    ]
    inline = Price(rates=Rates(**CENT), model=name, place="models.m")
    assert rates_on(inline, PROMOTION, first_day) == inline.rates


def test_an_entry_with_a_promotions_rates_does_not_stretch_the_budget(tmp_path):
    card = card_of(tmp_path, {"m": "openai/gpt-5.6-sol@promotion"})
    dated, used = payable.DatedPrice(card.agents["m"], card.snapshot_date), Usage(output=10**6)
    assert (dated.listed(used), dated.payable(used, None, card.snapshot_date)) == (20, 30)


def test_new_spending_is_held_against_todays_rate_and_the_result_keeps_its_own(
    tmp_path, server, monkeypatch
):
    name = "google/gemini-3.7-flash"
    old = Snapshot(date=PROMOTION, models={name: genai.quote(name, PROMOTION)})
    write_snapshot(tmp_path / "rates.json", old)
    monkeypatch.setattr(payable, "now", lambda: datetime(2027, 1, 2, tzinfo=UTC))
    models = {"m": model(server, price=name)}
    root = drills(tmp_path, 20, models=models, pricing={"snapshot": "rates.json"}, budget_usd=0.02)
    metrics, stopped = play(root)
    total = bill(root).total
    assert total.payable_usd == 2 * total.list_usd
    assert Decimal("0.015") < total.payable_usd <= Decimal("0.02")
    assert (metrics.models["m"].bill_usd, "budget_usd" in stopped["m"]) == (
        pytest.approx(float(total.list_usd)),
        True,
    )
    assert Plan(root, load_params(root)).rates.agents["m"].rates == old.models[name].rates
