"""The price and report stages, which read only the results folder."""

from twentyfold.campaign.results.metrics import write_metrics
from twentyfold.campaign.running.stages import keys
from twentyfold.files import read_json, write_lines
from twentyfold.pricing.card import RateCard
from twentyfold.pricing.cost import price_lines
from twentyfold.store.results import Results


def price(results: Results, model: str) -> None:
    card, files = read_json(results.rates_path, RateCard), results.model(model)
    write_lines(files.costs_path, price_lines(card, model, files.usage()))
    keys.write_priced(results, model)


def report(results: Results) -> None:
    from twentyfold.report.site import write_report

    write_metrics(results)
    write_report(results)
