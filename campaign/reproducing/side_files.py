"""The files around a result's figures: the report, the stage keys, and whatever else is there."""

import base64
import re
import zlib
from importlib import resources
from itertools import product
from pathlib import Path

from twentyfold.campaign.nightly.evidence import EVIDENCE
from twentyfold.campaign.reproducing.record import Divergence, Reproduction
from twentyfold.campaign.results.publishing.published import Checkout, checked_out
from twentyfold.campaign.running.stages import keys
from twentyfold.campaign.setup.experiment.pipeline import listing
from twentyfold.report.stamps import STAMP
from twentyfold.store.results import Results

_PACKED = re.compile(rb'twentyfoldData\("([^"]*)"\);\n')


def first_changed_page(result: Checkout, again: Results) -> Divergence | None:
    """People read the report and not the JSON. Only the same code draws the same pages."""
    from twentyfold.report.site import write_report

    write_report(again)
    with checked_out(result.workspace, result.ref, ("report",)) as folder:
        stored = Results(folder / "results").report_path
        for name in sorted(_files(stored) | _files(again.report_path)):
            if Path(name).name == STAMP:  # It hashes compressed files, whose bytes may differ.
                continue
            if _content(stored / name) != _content(again.report_path / name):
                detail = "it is not the page that the result's data gives"
                return Divergence(file=f"results/report/{name}", detail=detail)
    return None


def _files(folder: Path) -> set[str]:
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}


def _content(path: Path) -> bytes | None:
    """Packed data is unpacked, since each build of zlib compresses in its own way."""
    data = path.read_bytes() if path.is_file() else None
    packed = _PACKED.fullmatch(data or b"")
    return zlib.decompress(base64.b64decode(packed[1])) if packed else data


def note_other_files(result: Checkout, again: Results, report: Reproduction) -> None:
    stages = product(("trials", "judge", "price"), result.pins.models)
    checked = {result.folder / EVIDENCE, *(keys.pinned_path(result.results, *s) for s in stages)}
    others = sorted(
        f"results/{name}"
        for name in _files(result.results.folder) - _files(again.folder)
        if result.results.folder / name not in checked and Path(name).name != ".gitignore"
    )
    template = resources.files("twentyfold.campaign").joinpath("templates", "dvc.yaml")
    pipeline = listing(_content(result.folder / "dvc.yaml") or b"", None)
    if report.framework_is_pinned and pipeline.split() != template.read_bytes().split():
        others.append("dvc.yaml")
    if others:
        report.unverified.append(f"Files that Twentyfold did not write so: {', '.join(others)}")
