"""The nightly Prefect flow. Import it after choosing the server: Prefect reads settings once."""

import multiprocessing
import os
import signal
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.states import Cancelled, Completed, Failed, State

from twentyfold.campaign.nightly.night import run_night
from twentyfold.campaign.nightly.record import Night
from twentyfold.campaign.nightly.summary import document, headline
from twentyfold.campaign.workspace import Workspace
from twentyfold.errors import BadInput, TwentyfoldError
from twentyfold.flows.launch import run_campaign
from twentyfold.report.document import Document, print_document
from twentyfold.report.markdown import markdown

NAME = "twentyfold-nightly"


@flow(name=NAME)
def nightly(workspace: str) -> State:
    """Run, gate and publish one night of the campaign in a workspace."""
    _end_with_the_runner()
    with ExitStack() as stack:
        try:
            stack.enter_context(Workspace(Path(workspace)).locked())
        except BadInput as busy:
            return _told(Cancelled(message=f"This night is skipped: {busy}"))
        try:
            night = run_night(Path(workspace), run_campaign)
        except TwentyfoldError as error:
            return _told(Failed(message=f"This night could not start: {error}"))
    state = _conclude(night)
    _show(document(night))
    return state


def night_now(root: Path) -> Night:
    """The same flow in this process, for a caller that holds the lock and wants the findings."""
    nights = []

    @flow(name=NAME)
    def once() -> State:
        nights.append(run_night(root, run_campaign))
        return _conclude(nights[0])

    state = once(return_state=True)
    if not nights:
        state.result()  # Raises what stopped it.
    return nights[0]


def _conclude(night: Night) -> State:
    create_markdown_artifact(markdown(document(night)), key=NAME, description=night.campaign)
    return (Completed if night.status == "ok" else Failed)(message=headline(night))


def _told(state: State) -> State:
    _show(Document(state.message or "", []))
    return state


def _show(page: Document) -> None:
    print_document(page)
    sys.stdout.flush()  # Under a service manager it is a pipe.


def _end_with_the_runner() -> None:
    """Stop paying for trials when the serving process is killed. The next night resumes."""
    if runner := multiprocessing.parent_process():

        def watch() -> None:
            runner.join()
            os.kill(os.getpid(), signal.SIGKILL)

        threading.Thread(target=watch, daemon=True).start()
