"""Write the HTML report: static files, the same bytes for the same results."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from twentyfold.metrics import Metrics
from twentyfold.pins import Pins
from twentyfold.report import links, overview, wording
from twentyfold.report.blocks import Document
from twentyfold.report.failures import campaign_failures, model_failures
from twentyfold.report.history import HistoryEntry, history_document
from twentyfold.report.pages import write_page
from twentyfold.report.survey import Survey
from twentyfold.store.files import open_stored, read_json
from twentyfold.store.results import Results

__all__ = ["HistoryEntry", "report_to_view", "write_report"]

_STAMP = "stamp.txt"


def write_report(results: Results, history: Sequence[HistoryEntry] = ()) -> Path:
    """Write the results' report folder, and return its first page."""
    return _write(results, history, results.report_path)


def report_to_view(results: Results, history: Sequence[HistoryEntry], scratch: Path) -> Path:
    """The first page of an up-to-date report, with nothing under the results changed.

    That is the stored report when it will do. Otherwise it is one in `scratch`, which shares the
    stored report's trials if they are current.
    """
    stamp = _stamp(results)
    if _is_current(results.report_path, stamp):
        if not history:
            return results.report_path / "index.html"
        with _replacing_folder(scratch) as draft:
            shutil.copytree(results.report_path, draft, copy_function=_link, dirs_exist_ok=True)
    elif not _is_current(scratch, stamp):
        return _write(results, history, scratch)
    _write_history(scratch, results.metrics(), history)
    return scratch / "index.html"


def _write(results: Results, history: Sequence[HistoryEntry], folder: Path) -> Path:
    metrics, pins = results.metrics(), read_json(results.pins_path, Pins)
    with _replacing_folder(folder) as draft:
        survey = Survey(results, metrics, pins, draft / "data")
        _page(
            draft / "index.html",
            "overview.html",
            metrics,
            overview.overview(metrics, survey),
            survey=survey,
            pinned=overview.pinned(pins),
            agents=overview.agents(metrics, pins),
        )
        _page(draft / "failures.html", "failures.html", metrics, campaign_failures(metrics, survey))
        for name in metrics.models:
            document = model_failures(name, metrics, survey)
            _page(draft / links.failures_file(name), "failures.html", metrics, document)
        _page(draft / "tasks.html", "tasks.html", metrics, Document("Tasks", []))
        _write_history(draft, metrics, history)
        (draft / _STAMP).write_bytes(_stamp(results))
    return folder / "index.html"


def _write_history(folder: Path, metrics: Metrics, history: Sequence[HistoryEntry]) -> None:
    _page(folder / "history.html", "history.html", metrics, history_document(metrics, history))


def _page(path: Path, template: str, metrics: Metrics, document: Document, **more: object) -> None:
    write_page(
        path,
        template,
        metrics=metrics,
        document=document,
        labelled=wording.labelled_models(metrics),
        wording=wording,
        links=links,
        **more,
    )


def _stamp(results: Results) -> bytes:
    """Tells whether a report was written from these results."""
    verdicts = [results.model(name).verdicts_path for name in results.metrics().models]
    stamp = hashlib.sha256()
    for path in (results.metrics_path, results.pins_path, *verdicts):
        with open_stored(path) as file:
            stamp.update(hashlib.sha256(file.read()).digest())
    return f"1 {stamp.hexdigest()}\n".encode()


def _is_current(folder: Path, stamp: bytes) -> bool:
    return (folder / _STAMP).is_file() and (folder / _STAMP).read_bytes() == stamp


def _link(source: str, target: str) -> None:
    """A hard link is safe here: pages are replaced, never written in place."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


@contextmanager
def _replacing_folder(folder: Path) -> Iterator[Path]:
    """A folder that takes the place of `folder` once it is complete."""
    draft = folder.with_name(f".{folder.name}.tmp")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
        if folder.exists():
            shutil.rmtree(folder)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
