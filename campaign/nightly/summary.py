"""Tell people what a night found: as a document, and through a webhook."""

import html

import httpx
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from twentyfold.campaign.nightly.record import GateCheck, Night
from twentyfold.report import numbers
from twentyfold.report.document import Block, Column, Document, Notice, Section, Table, Text

_POST_ATTEMPTS = 3
_POST_SECONDS = 20


def headline(night: Night) -> str:
    unfinished = ", ".join(name for name, model in night.models.items() if not model.complete)
    finding = {
        "ok": "no significant drop" if night.checks else "nothing to compare with yet",
        "regression": f"regression in {', '.join(night.regressed)}",
        "outage": f"outage; trials of {unfinished} could not be finished",
        "budget": "the budget was reached",
        "failed": "failed",
    }[night.status]
    return f"{night.campaign}: {finding}"


def findings(night: Night) -> list[Notice]:
    found = [Notice(_drop(check), "bad") for check in night.checks if check.regressed]
    for name, model in night.models.items():
        if not model.complete:
            errors, owed = numbers.counted(model.errors, "operational error"), model.not_run
            found.append(Notice(f"{name}: {errors}, {owed:,} not run.", "warning"))
        found += [Notice(f"{name}: {warning}", "warning") for warning in model.warnings]
    return found + [Notice(problem, "warning") for problem in night.problems]


def _drop(check: GateCheck) -> str:
    pins = f" Pins that changed: {', '.join(check.changed_pins)}." if check.changed_pins else ""
    return (
        f"{check.model} fell from {numbers.percent(check.before)} to "
        f"{numbers.percent(check.after)} since {check.against} ({check.role}), "
        f"most of all on {', '.join(check.worst_tasks)}.{pins}"
    )


def document(night: Night) -> Document:
    blocks: list[Block] = [*findings(night)]
    rows: list[list[str | float | None]] = []
    for name, model in night.models.items():
        label = f"{name} ({', '.join(model.labels)})" if model.labels else name
        checks = [check for check in night.checks if check.model == name]
        rows += [[label, c.after, f"{c.against} ({c.role})", c.before, c.p_value] for c in checks]
        if not checks:
            rows.append([label, model.pass_at_1_graded, "nothing", None, None])
    if rows:
        tonight, then = Column("Tonight", "percent"), Column("Then", "percent")
        columns: list[Column | str] = ["Model", tonight, "Against", then, Column("p", "p_value")]
        blocks.append(Table(columns, rows, "pass@1 among graded trials"))
    place = f"Published as {night.tag}." if night.tag else "Nothing was published."
    unknown = ", plus requests whose cost is unknown" if night.spent_is_partial else ""
    blocks.append(Text(f"{place} Spent {numbers.usd(night.spent_usd)} at list rates{unknown}."))
    return Document(headline(night), [Section("", blocks)])


def post(url: str, night: Night) -> str | None:
    """Send the night as JSON, with a `text` that chat services show. Returns what went wrong."""
    text = "\n".join([headline(night), *(notice.text for notice in findings(night))])
    payload = {"text": html.escape(text, quote=False), **night.model_dump(mode="json")}
    retrying = Retrying(
        retry=retry_if_exception_type(httpx.HTTPError),
        stop=stop_after_attempt(_POST_ATTEMPTS),
        wait=wait_exponential(),
        reraise=True,
    )
    try:
        retrying(lambda: httpx.post(url, json=payload, timeout=_POST_SECONDS).raise_for_status())
    except httpx.HTTPStatusError as error:  # Its message would show the URL, which is a secret.
        return f"The webhook answered {error.response.status_code}."
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return f"The webhook could not be reached ({type(error).__name__})."
    return None
