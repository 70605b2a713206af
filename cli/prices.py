"""`twentyfold prices`: rate snapshots and the pricing audit."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from twentyfold.cli.output import AsJson, print_json
from twentyfold.report.text import note

prices = typer.Typer(
    help="Show and refresh rate snapshots, and audit costs.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@prices.command()
def show(
    snapshot: Annotated[
        str | None, typer.Argument(help="A snapshot file, or `shipped`. Default: the one in use.")
    ] = None,
    other: Annotated[str | None, typer.Argument(help="A second one, to see what changed.")] = None,
    model: Annotated[
        str | None, typer.Option(help="Only this model, with each of its endpoints.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a rate snapshot, or the difference between two."""
    from twentyfold.campaign.prices import current_snapshot_path, only_model, open_snapshot
    from twentyfold.pricing.difference import difference
    from twentyfold.pricing.snapshot_view import difference_document, snapshot_document
    from twentyfold.report.document import print_document

    names = filter(None, [snapshot or str(current_snapshot_path(Path.cwd())), other])
    shown = [open_snapshot(name) for name in names]
    if model:
        shown = [only_model(one, model) for one in shown]
    if as_json:
        print_json(difference(*shown) if other else shown[0])
    elif other:
        print_document(difference_document(difference(*shown)))
    else:
        print_document(snapshot_document(shown[0], with_endpoints=bool(model)))


@prices.command()
def refresh(
    models: Annotated[
        list[str] | None,
        typer.Argument(help="OpenRouter ids. Default: all in the snapshot and in params.yaml."),
    ] = None,
    saved: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="Read saved replies instead.")
    ] = None,
    day: Annotated[
        datetime | None,
        typer.Option("--date", formats=["%Y-%m-%d"], help="When the saved replies were read."),
    ] = None,
    base_url: Annotated[str | None, typer.Option(help="A server in OpenRouter's place.")] = None,
    endpoint: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL=TAG", help="Take this endpoint, `cheapest` or `dearest`."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Default: `pricing.snapshot`, or else prices.json."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Build a snapshot of list rates from OpenRouter's endpoints."""
    from twentyfold.campaign import prices as work
    from twentyfold.pricing.difference import difference
    from twentyfold.pricing.snapshot_view import difference_document, snapshot_document
    from twentyfold.report.document import print_document
    from twentyfold.report.text import printable

    done = work.refresh(
        Path.cwd(),
        models or [],
        saved=saved,
        base_url=base_url,
        out=out,
        endpoints=endpoint or [],
        day=day.date() if day else None,
    )
    fresh = done.after.model_copy(update={"models": {m: done.after.models[m] for m in done.models}})
    if as_json:
        print_json({"path": done.path, **fresh.model_dump(mode="json", exclude={"replies"})})
    else:
        print_document(snapshot_document(fresh, with_endpoints=True))
        print()
        print_document(difference_document(difference(done.before, done.after)))
    then = (
        "`twentyfold run` prices with it"
        if done.in_use
        else ("To price with it, name it under `pricing: snapshot:` in params.yaml")
    )
    note(printable(f"Wrote {done.path}. {then}."))


@prices.command()
def audit(
    results: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A results folder, or its workspace.")
    ] = None,
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Audit a CSV of published figures instead.")
    ] = None,
    published: Annotated[
        bool, typer.Option("--published", help="Audit ThinkingBox-Bench's published figures.")
    ] = False,
    tasks: Annotated[int | None, typer.Option(min=1, help="A --table's tasks [507].")] = None,
    repeats: Annotated[int | None, typer.Option(min=1, help="A --table's repeats [20].")] = None,
    change: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL=+3%", help="What if all of a model's rates changed so?"),
    ] = None,
    rate: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL.CLASS=USD", help="What if one rate were this?"),
    ] = None,
    snapshot: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="What if this snapshot were used?")
    ] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the audit as DIR/index.html.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Trace costs to rates, and test what the ranking rests on.

    Exits with 1 when a stated figure does not follow.
    """
    from twentyfold.campaign.prices import open_snapshot, open_table, today
    from twentyfold.errors import BadInput
    from twentyfold.pricing.audit.questions import price_change, rate_override
    from twentyfold.pricing.audit.view import audit_document
    from twentyfold.report.document import print_document, write_document
    from twentyfold.report.text import printable

    if sum(map(bool, (results, table, published))) > 1:
        raise BadInput("Give only one of --results, --table and --published.")
    if (tasks or repeats) and not table:
        raise BadInput("--tasks and --repeats describe a table. Give them with --table.")
    changes = [price_change(text) for text in change or []]
    if table or published:
        from twentyfold.pricing.audit.of_table import audit_table

        if rate or snapshot:
            raise BadInput("A table has no tokens for --rate or --snapshot to price. Use --change.")
        found = audit_table(open_table(table, tasks, repeats), changes)
    else:
        from twentyfold.pricing.audit.of_result import audit_result
        from twentyfold.report.locate import find_results

        stored = find_results(results or Path("results"))
        if html and html.resolve().is_relative_to(stored.folder.resolve()):
            raise BadInput(f"{html}: inside the versioned results. Give --html another folder.")
        found = audit_result(
            stored,
            today(),
            snapshots=[open_snapshot(name) for name in snapshot or []],
            overrides=[rate_override(text) for text in rate or []],
            changes=changes,
        )
    if html:
        note(printable(f"Wrote {write_document(audit_document(found), html)}"))
    if as_json:
        print_json(found)
    else:
        print_document(audit_document(found))
    if not found.holds:
        raise typer.Exit(1)
