"""The rules that failed most often, for the summary of a run."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from twentyfold.report.blocks import Column, Table
from twentyfold.report.console import Screen
from twentyfold.store.results import Results

_SHOWN = 5


def print_broken_rules(results: Results, models: Iterable[str]) -> None:
    rows: list[list[str | int]] = []
    left_out = 0
    for model in models:
        tasks: dict[str, Counter[str]] = defaultdict(Counter)
        files = results.model(model)
        for verdict in files.verdicts() if files.verdicts_path.exists() else ():
            for rule in dict.fromkeys(broken.rule for broken in verdict.failed_rules):
                tasks[rule][verdict.task] += 1
        rules = sorted(tasks, key=lambda rule: (-tasks[rule].total(), rule))
        rows += [[model, rule, tasks[rule].total(), len(tasks[rule])] for rule in rules[:_SHOWN]]
        left_out += len(rules[_SHOWN:])
    if rows:
        counts = Column("Trials", "count"), Column("Tasks", "count")
        screen = Screen()
        screen.line()
        note = f"And {left_out:,} more." if left_out else ""
        screen.table(Table(["Model", "Rule failed", *counts], rows, note=note))
