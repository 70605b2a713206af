"""Turn a `tb infer` results file into an ordinary results folder."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import yaml

from twentyfold import __version__
from twentyfold.campaign.importing.file import TbFile, index
from twentyfold.campaign.importing.trial import baseline_of, states_of, trial_of, verdict_of
from twentyfold.campaign.metrics import write_metrics
from twentyfold.costs import UsageLine
from twentyfold.errors import BadInput
from twentyfold.metrics import Metrics
from twentyfold.pins import DataPin, FrameworkPin, Pins
from twentyfold.pricing.card import INLINE_EXAMPLE, Price, Priced, RateCard, build_card
from twentyfold.pricing.cost import price_lines
from twentyfold.pricing.settings import PricingSettings
from twentyfold.schema import Record
from twentyfold.store.files import line, read_json, replacing, write_json, write_lines
from twentyfold.store.results import ModelFiles, Results, TaskTrials
from twentyfold.verdict import ErrorLine

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_TAKEN = ("plots", "report", "pins.json", "rates.json", "metrics.json")


class Imported(Record):
    format: int = 1
    folder: str
    lacks: list[str]
    """What the file does not hold, and what follows from that."""
    metrics: Metrics


def import_results(
    path: Path,
    workspace: Path,
    *,
    name: str | None = None,
    folder: Path | None = None,
    price: str | None = None,
    snapshot: str | None = None,
    anthropic_usage: bool = False,
) -> Imported:
    name = name or re.sub(r"[^A-Za-z0-9._-]+", "-", path.stem).strip("-._")[:100]
    if not _NAME.fullmatch(name) or name in _TAKEN:
        raise BadInput(
            f"{name!r} cannot name a model. Give another with --name, in letters, digits and . _ -"
        )
    folder = folder or Path("imported") / name
    card = _card(workspace, name, price, snapshot)
    source = index(path)
    target = workspace / folder
    earlier = _earlier_import(target, source, name, folder)
    cache_apart = anthropic_usage or source.cache_exceeds_input
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".import-") as draft:
        results = Results(Path(draft) / "results")
        files = results.model(name)
        write_json(results.pins_path, _pins(source, name, card))
        write_json(results.rates_path, card)
        stateless = _write_trials(source, files, cache_apart)
        write_lines(files.judgements_path, [])
        write_lines(files.costs_path, price_lines(card, name, files.usage()))
        metrics = write_metrics(results)
        _move_in(results.folder, target, earlier)
    lacks = list(_lacks(source, stateless, cache_apart))
    return Imported(folder=str(folder), lacks=lacks, metrics=metrics)


def _card(workspace: Path, name: str, price: str | None, snapshot: str | None) -> RateCard:
    try:
        rates = yaml.safe_load(price) if price and price.lstrip().startswith("{") else price
    except yaml.YAMLError:
        raise BadInput(f"--price: write a snapshot's name, or '{INLINE_EXAMPLE}'.") from None
    agents = {name: Priced(rates, None, "--price")}
    settings = PricingSettings(snapshot=snapshot)
    card = build_card(settings, workspace, agents=agents, user=None, judge=None)
    card.agents[name].place = name
    if price is None:
        card.agents[name].reason = "the file names no price; import it again with --price"
    card.user = Price(outcome="no_price", reason="the file lacks its tokens", place="user")
    return card


def _earlier_import(target: Path, source: TbFile, name: str, shown: Path) -> list[str]:
    """The model that `target` holds, if any. Only an import of the same file is replaced."""
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return []
    pins = Results(target).pins_path
    models = read_json(pins, Pins).models if pins.is_file() else {}
    same = [model.get("imported") for model in models.values()] == [source.sha256]
    taken = name not in models and (target / name).exists()
    if not same or taken or not all(map(_NAME.fullmatch, models)):
        raise BadInput(f"{shown} already holds something else. Choose another --name or --out.")
    return list(models)


def _move_in(draft: Path, target: Path, earlier: list[str]) -> None:
    """File by file, so that whatever the user keeps beside an earlier import stays."""
    written = [file.relative_to(draft) for file in sorted(draft.rglob("*")) if file.is_file()]
    for old in (target / name for name in earlier if not (draft / name).exists()):
        for file in written:
            if file.parent.name not in ("", "plots"):
                (old / file.name).unlink(missing_ok=True)
        with suppress(OSError):
            old.rmdir()
    for file in written:
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        (draft / file).replace(target / file)


def _pins(source: TbFile, name: str, card: RateCard) -> Pins:
    return Pins(
        campaign=name,
        repeats=source.repeats,
        framework=FrameworkPin(version=__version__, commit=None, source_hash=""),
        data=DataPin(
            format="thinkingbox",
            files={},
            clock="wall",
            task_count=len(source.lines),
            backend="tb infer",
            bundle_hash="",
        ),
        tasks=source.tasks,
        models={name: {"imported": source.sha256}},
        rates=card.pin(),
    )


def _write_trials(source: TbFile, files: ModelFiles, cache_apart: bool) -> int:
    """Write trials, verdicts, errors and usage. Returns how many verdicts had no state to go by."""
    stateless = 0
    with ExitStack() as stack:
        paths = files.verdicts_path, files.errors_path, files.usage_path
        verdicts, errors, usage = (stack.enter_context(replacing(path)) for path in paths)

        def converted(task: str, domain: str) -> TaskTrials:
            nonlocal stateless
            record = TaskTrials(task=task, domain=domain)
            for repeat, given in source.trials(task):
                trial = trial_of(given, repeat, cache_apart=cache_apart)
                record.trials.append(trial)
                if record.baseline is None and given.messages:
                    record.baseline = baseline_of(given, domain)
                usage.write(line(UsageLine(task=task, repeat=repeat, requests=trial.requests)))
                if trial.error:
                    error = ErrorLine(task=task, domain=domain, repeat=repeat, **dict(trial.error))
                    errors.write(line(error))
                else:
                    states = states_of(given)
                    stateless += states is None
                    verdicts.write(line(verdict_of(given, trial, domain, states)))
            return record

        files.write_trials(converted(task, domain) for task, domain in source.tasks.items())
    return stateless


def _lacks(source: TbFile, stateless: int, cache_apart: bool) -> Iterator[str]:
    if source.cut_off_line:
        yield f"The end of line {source.cut_off_line:,}: that trial was left out."
    yield "Pins and the user's and judge's requests: it cannot be judged again or reproduced."
    yield "A task list: tasks that never started are not counted as missing."
    yield "Cache writes and the user's and judge's tokens: costs are the agent's, and may be low."
    if cache_apart:
        yield "Which API counted the tokens: input was read as leaving out cache reads."
    if stateless:
        yield (
            f"The backend's state, for {stateless:,} of its verdicts: they list no effects, and "
            "their signatures infer from tool names whether anything changed. "
            "`tb infer --dump testcontext` records the state."
        )
