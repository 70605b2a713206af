"""One published result for many tests, and a forger who leaves no loose end."""

import shutil
from functools import cache

from tests.support.campaigns import PARCEL, endpoint, plays, roles, rubric_task, run, workspace
from tests.support.providers import Faults, Raw, responses
from tests.support.providers.server import TOKENS
from tests.support.publishing import git, set_remote
from twentyfold.campaign.metrics import write_metrics
from twentyfold.campaign.publishing.publish import publish
from twentyfold.campaign.publishing.storage import dvc_repo
from twentyfold.campaign.stages import keys, summary
from twentyfold.report.site import write_report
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


def shared_result(tmp_path_factory):
    return _result_in(tmp_path_factory.getbasetemp() / "shared-result")


@cache
def _result_in(folder):
    """A published result on the bundled retail domain, whose endpoint is switched off again."""
    root = folder / "origin"
    shutil.copytree(f"{BUILTIN}/retail", root / "suite/retail")
    with endpoint(billed, faults=Faults(0.2, kinds=("429", "500"))) as server:
        suite = {"path": "suite", "tasks": [PARCEL, rubric_task().id]}
        settings = roles(server, "responses")
        settings["models"]["careless"] = {"scripted": "careless", "price": "openai/gpt-5.4"}
        return published_from(workspace(root, suite=suite, **settings))


def forge(root, last, change, *, report=False):
    """Alter a result, work out again all that follows the `last` thing altered, and tag it anew.

    The report is slow to draw and is compared last, so it is drawn only when asked for.
    """
    results = Results(root / "results")
    if not results.report_path.exists():
        with dvc_repo(root) as repo:
            repo.pull()
    change()
    after = ["rates", "costs", "priced", "metrics"].index(last)
    for model in results.metrics().models:
        if after < 1:
            summary.price(results, model)
        if after < 2:
            keys.write_priced(results, model)
    if after < 3:
        write_metrics(results)
    if report:
        write_report(results)
    with dvc_repo(root) as repo:
        repo.commit(force=True, relink=False)
    git(root, "add", "--all", "results")
    git(root, "commit", "--allow-empty", "-am", "Forged")
    git(root, "tag", "--force", "result/one")
