import json
import re
import shutil

import pytest

from tests.support.campaigns import (
    PARCEL,
    endpoint,
    plays,
    roles,
    rubric_task,
    run,
    set_params,
    trials_begun,
    workspace,
)
from tests.support.cli import twentyfold
from tests.support.providers import Faults, Raw, Say, responses
from tests.support.providers.server import TOKENS
from tests.support.publishing import git, set_remote
from tests.support.thinkingbox import checkout, edit
from twentyfold.campaign.publishing.publish import publish
from twentyfold.campaign.publishing.storage import dvc_repo
from twentyfold.campaign.reproducing.reproduce import reproduce
from twentyfold.campaign.stages import keys
from twentyfold.errors import BadInput
from twentyfold.flows.launch import run_campaign
from twentyfold.store.results import Results
from twentyfold.tasks import native

BUILTIN = native.__path__[0] + "/../builtin"


def clone_of(root, folder):
    git(root.parent, "clone", "--quiet", root, folder)
    set_remote(folder, root.parent / "store")
    return folder


def published_from(root):
    set_remote(root, root.parent / "store")
    git(root, "add", ".")
    git(root, "commit", "-m", "The suite")
    run(root)
    publish(root)
    return root


def billed(seen):
    """As `plays`, with OpenRouter's `usage.cost`."""
    body = responses.write(seen, plays(seen), TOKENS) | {"model": seen.body["model"]}
    return Raw(200, body | {"usage": body["usage"] | {"cost": 0.00125}})


@pytest.fixture(scope="module")
def origin(tmp_path_factory, prefect_api):
    """A published result on the bundled retail domain, whose endpoint is switched off again."""
    root = tmp_path_factory.mktemp("published") / "origin"
    shutil.copytree(f"{BUILTIN}/retail", root / "suite/retail")
    with endpoint(billed, faults=Faults(0.2, kinds=("429", "500"))) as server:
        suite = {"path": "suite", "tasks": [PARCEL, rubric_task().id]}
        settings = roles(server, "responses")
        settings["models"]["careless"] = {"scripted": "careless"}
        return published_from(workspace(root, suite=suite, **settings))


@pytest.fixture
def clone(origin, tmp_path):
    return clone_of(origin, tmp_path / "clone")


def again(root, **options):
    return reproduce(root, "one", **options)


def test_a_fresh_clone_reproduces_every_byte_with_no_endpoint_and_stays_clean(clone, tmp_path):
    another_date = "import time_machine; time_machine.travel(2_000_000_000).start()"
    (tmp_path / "sitecustomize.py").write_text(another_date)
    done = twentyfold(clone, "reproduce", "result/one", "--json", PYTHONPATH=str(tmp_path))
    report = json.loads(done.stdout)
    assert (report["holds"], report["compared"], report["trials"]) == (True, "bytes", 12)
    assert report["framework_is_pinned"]
    assert git(clone, "status", "--porcelain") == ""


def test_retried_and_billed_requests_are_among_what_reproduces(origin):
    usage = Results(origin / "results").model("m").usage()
    requests = [request for line in usage for request in line.requests]
    assert any(request.trouble for request in requests)
    assert any(request.billed_usd for request in requests)
    assert again(origin).holds


def test_a_fresh_clone_runs_without_paying_again(clone, origin):
    assert run(clone).complete
    for name in ("metrics.json", "m/verdicts.jsonl", "m/trials.jsonl.zst"):
        assert (clone / "results" / name).read_bytes() == (origin / "results" / name).read_bytes()
    set_params(clone, step_limit=200, judge="none")
    assert run(clone).models["m"].passed == 6


def test_a_clone_that_cannot_fetch_paid_trials_refuses_to_pay_for_them_again(clone):
    set_remote(clone, clone / "nowhere")
    with pytest.raises(BadInput, match="already has paid trials"):
        run(clone)


def test_a_changed_tool_diverges_at_its_first_call(clone):
    (module,) = [p for p in clone.glob("suite/**/*.py") if "def update_ticket" in p.read_text()]
    edit(module, "ticket.status = status", "ticket.status = 'solved'")
    said = twentyfold(clone, "reproduce", "one", status=1).stdout
    assert f"{module.relative_to(clone / 'suite')} has changed" in said
    assert re.search(r"repeat \d: message \d+", said)
    assert "the result of update_ticket" in said


def test_a_changed_seed_row_diverges_at_the_start(clone):
    (seed,) = clone.glob("suite/retail/seed/customers.*")
    edit(seed, "@example.com", "@example.org")
    report = again(clone)
    assert not report.holds
    assert "the start: state.customers[0]" in report.divergence.detail


def forge(clone, change):
    """Alter the result and publish it again, so that every hash agrees with the forgery."""
    with dvc_repo(clone) as repo:
        repo.pull()
    results = Results(clone / "results")
    change(results.model("m"))
    keys.write_priced(results, "m")
    with dvc_repo(clone) as repo:
        repo.commit(force=True)
    git(clone, "commit", "-am", "Forged")
    git(clone, "tag", "--force", "result/one")


def test_a_changed_reply_is_executed_and_found_out(clone):
    def change(files):
        tasks = list(files.trials())
        parcel = next(task for task in tasks if task.task == PARCEL)
        reply = [message for message in parcel.trials[1].messages if message.calls][-1]
        reply.raw = json.loads(json.dumps(reply.raw).replace("hold", "solved"))
        reply.calls[0].arguments = reply.calls[0].arguments.replace("hold", "solved")
        files.write_trials(tasks)

    forge(clone, change)
    found = again(clone).divergence
    assert (found.model, found.task, found.repeat) == ("m", PARCEL, 1)
    assert "the result of update_ticket" in found.detail


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("verdicts", '"passed":true', '"passed":false'), ("judgements", '["Yes"]', '["No"]')],
)
def test_a_changed_verdict_or_judges_reply_is_found_out(clone, name, old, new):
    forge(clone, lambda files: edit(files.folder / f"{name}.jsonl", old, new))
    report = again(clone)
    assert not report.holds
    assert report.divergence.file.startswith("results/m/verdicts.jsonl:")
    assert report.divergence.detail.startswith("passed was")


def test_a_server_that_reads_the_real_clock_is_compared_by_its_verdicts(tmp_path, prefect_api):
    checkout(tmp_path)
    suite = {"path": "../kiosk", "tasks": ["jammed_door"], "clock": "wall"}
    root = workspace(tmp_path / "origin", suite=suite, models={"m": {"scripted": "careless"}})
    report = again(published_from(root))
    assert (report.holds, report.compared) == (True, "verdicts")
    assert "Only the verdicts could be compared" in report.notes[0]


def test_live_calls_the_model_again_and_notices_one_that_got_worse(tmp_path, prefect_api):
    lazy = False

    def decide(seen):
        return Say("No. <DONE>") if lazy and seen.body["model"] == "agent" else plays(seen)

    with endpoint(decide) as server:
        root = published_from(workspace(tmp_path / "origin", repeats=10, **roles(server)))
        assert again(root, live=run_campaign).holds
        lazy = True
        report = again(root, live=run_campaign)
        assert (report.holds, trials_begun(server)) == (False, 30)
    assert "beyond sampling error" in report.notes[0]
