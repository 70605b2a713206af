import asyncio
import json
import random
import signal
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from tests.support.campaigns import (
    PARCEL,
    endpoint,
    plays,
    retail,
    roles,
    rubric_task,
    run,
    set_params,
    slips,
    trials_begun,
    workspace,
)
from tests.support.cli import lines, processes_in, start, twentyfold, wait_until
from tests.support.providers import HANG, Faults, Say, error
from twentyfold.campaign.scheduling.lease import holding, until_lost
from twentyfold.errors import Stopped
from twentyfold.store.journal import Journal

pytestmark = pytest.mark.usefixtures("prefect_api")
ONCE = {"max_attempts": 1, "first_wait": 0.01, "give_up_after": 0.2}


def journal(root):
    return closing(sqlite3.connect(root / ".twentyfold/journal.db", isolation_level=None))


def count(root, status):
    with journal(root) as db:
        query = "SELECT count(*) FROM twentyfold_attempts WHERE status = ?"
        return db.execute(query, [status]).fetchone()[0]


def without_costs(value):
    if not isinstance(value, dict):
        return value
    return {k: without_costs(v) for k, v in value.items() if "cost" not in k and "usd" not in k}


def test_faults_and_five_kills_change_nothing_and_cost_a_request_for_each_live_trial(tmp_path):
    sizes = {"suite": {"tasks": ["retail/*"]}, "repeats": 5, "concurrency": 12, "workers": 2}
    with endpoint() as server:
        calm = workspace(tmp_path / "calm", **sizes, **roles(server))
        run(calm)
        needed = len(server.requests)
    faults, chance = Faults(0.3, seed=1), random.Random(1)
    with endpoint(faults=faults) as server:
        stormy = workspace(tmp_path / "stormy", **sizes, **roles(server, timeout=1))
        for _ in range(5):
            moment = len(server.requests) + chance.randint(20, 160)
            process = start(stormy, "run")
            wait_until(
                lambda p=process, n=moment: len(server.requests) >= n or p.poll() is not None
            )
            process.kill()
            assert process.wait() == -signal.SIGKILL
            wait_until(lambda: not processes_in(stormy), 10)
        assert 0 < count(stormy, "done") < 60
        run(stormy)
    assert len(faults.injected) == 6
    assert count(stormy, "done") == 60
    assert count(stormy, "restarted") == 0
    assert len(server.requests) - faults.injected.total() <= needed + 5 * sizes["concurrency"]
    for name in ("verdicts", "errors"):
        assert lines(stormy / f"results/m/{name}.jsonl") == lines(calm / f"results/m/{name}.jsonl")
    one, other = (
        json.loads((root / "results/metrics.json").read_text()) for root in (calm, stormy)
    )
    assert without_costs(one) == without_costs(other)
    assert 0 < one["models"]["m"]["passed"] < 60


def test_ctrl_c_keeps_what_finished_and_a_second_run_is_refused_meanwhile(tmp_path):
    stuck = threading.Event()

    def three_then_hang(seen):
        if trials_begun(server) == 4 and seen.step == 2 and not stuck.is_set():
            stuck.set()
            return HANG
        return plays(seen)

    with endpoint(three_then_hang) as server:
        root = workspace(tmp_path, repeats=5, concurrency=1, **roles(server))
        process = start(root, "run")
        assert stuck.wait(120)
        assert "already running" in twentyfold(root, "run", status=2).stderr
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1]
        assert (process.returncode, "Traceback" in said) == (3, False)
        wait_until(lambda: not processes_in(root), 10)
        assert run(root).models["m"].passed == 5
        assert trials_begun(server) == 5
    usage = lines(root / "results/m/usage.jsonl")
    unanswered = [line["repeat"] for line in usage for r in line["requests"] if "trouble" in r]
    assert (len(usage), unanswered) == (5, [3])


def test_errors_count_against_the_headline_until_a_rerun_that_can_be_written(tmp_path):
    down = True

    def one_trial_only(seen):
        return error("chat", 503, "Down") if down and trials_begun(server) > 1 else plays(seen)

    with endpoint(one_trial_only) as server:
        sizes = {"suite": {"tasks": [PARCEL, rubric_task().id]}, "repeats": 2, "concurrency": 1}
        root = workspace(tmp_path, **sizes, **roles(server, retry=ONCE) | {"judge": "none"})
        done = twentyfold(root, "run", "--json", status=3)
        metrics = json.loads(done.stdout)
        m = metrics["models"]["m"]
        assert (m["pass_at_1"], m["pass_at_1_graded"], m["errors"], m["not_run"]) == (0.5, 1, 1, 2)
        assert (metrics["complete"], metrics["frontier"]) == (False, [])
        assert "1 x unreachable" in done.stderr

        down = False
        with journal(root) as db:
            refuse = "SELECT raise(ABORT, 'database or disk is full')"
            db.execute(
                f"CREATE TRIGGER full BEFORE INSERT ON twentyfold_attempts BEGIN {refuse}; END"
            )
            with pytest.raises(Stopped, match=r"disk is full\. Finished trials are kept"):
                run(root)
            db.execute("DROP TRIGGER full")
        assert (count(root, "done"), count(root, "error")) == (1, 0)
        assert run(root).models["m"].passed == 4
    assert len(lines(root / "results/m/verdicts.jsonl")) == 4
    assert lines(root / "results/m/errors.jsonl") == []


def test_a_wrong_key_stops_that_model_at_once_and_is_not_repeated_in_the_error(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("WRONG_KEY", "sk-wrong-0123456789")
    with endpoint(key="sk-right-0123456789") as server:
        wrong = server.settings(api_key_env="WRONG_KEY")
        models = {"m": wrong, "other": {"scripted": "idle"}}
        root = workspace(tmp_path, suite={"tasks": ["retail/*"]}, workers=1, models=models)
        metrics = run(root)
        assert len(server.requests) <= 12
    (only,) = lines(root / "results/m/errors.jsonl")
    assert only["kind"] == "wrong_key"
    assert "sk-wrong" not in only["message"]
    assert (metrics.models["m"].not_run, metrics.models["other"].complete) == (35, True)


def test_the_budget_covers_all_roles_and_resumes_and_continues_when_raised(tmp_path):
    per_request = (100 * 2 + 800 * 0.2 + 50 * 2.5 + 50 * 10) / 1e6
    with endpoint() as server:
        sizes = {"suite": {"tasks": ["retail/*"]}, "repeats": 6, "workers": 2}
        root = workspace(tmp_path, **sizes, **roles(server))
        for budget in (0.25, 0.5):
            set_params(root, budget_usd=budget)
            assert not run(root).complete
            assert 0.9 * budget < len(server.requests) * per_request <= 1.05 * budget
        set_params(root, budget_usd=50)
        finished = run(root).models["m"]
        assert (finished.complete, trials_begun(server)) == (True, 72)
        assert finished.bill_usd == pytest.approx(len(server.requests) * per_request)


def test_an_unreadable_judge_is_an_error_and_only_the_judge_is_asked_again(tmp_path):
    answer = "Perhaps"

    def judge(seen):
        return Say(answer) if seen.body["model"] == "judge" else plays(seen)

    with endpoint(judge) as server:
        root = workspace(tmp_path, suite={"tasks": [rubric_task().id]}, **roles(server))
        assert run(root).models["m"].errors == 3
        answer = "No"
        judged = run(root).models["m"]
        assert (judged.errors, judged.passed, trials_begun(server)) == (0, 0, 3)


def test_stop_on_failure_saves_trials_and_keeps_the_count_of_dependable_tasks(tmp_path):
    failing = sum(map(slips, retail()))
    with endpoint() as server:
        root = workspace(tmp_path, suite={"tasks": ["retail/*"]}, **roles(server))
        set_params(root, stop_on_failure=True)
        early = run(root).models["m"]
        assert (early.trials_saved, trials_begun(server)) == (2 * failing, 36 - 2 * failing)
        assert (early.complete, early.pass_at_k) == (True, None)
        set_params(root, stop_on_failure=False)
        whole = run(root).models["m"]
        assert trials_begun(server) == 36
    assert early.observed_k_of_k == whole.observed_k_of_k == 12 - failing < 12


def test_a_user_outage_stops_the_spending_and_a_cheaper_model_frees_no_budget(tmp_path):
    def no_user(seen):
        return error("chat", 500, "Down") if seen.body["model"] == "user" else plays(seen)

    with endpoint(no_user) as server:
        sizes = {"suite": {"tasks": ["retail/*"]}, "repeats": 8, "concurrency": 2, "workers": 1}
        root = workspace(tmp_path, **sizes, **roles(server, retry=ONCE))
        assert run(root).models["m"].not_run > 90
        begun = trials_begun(server)
        cheap = roles(server, model="agent-2", price={"input": 0.01, "output": 0.01})
        set_params(root, budget_usd=0.0009, **cheap)
        run(root)
        assert trials_begun(server) == begun


def test_repeats_wait_for_the_first_answer_so_that_they_find_the_prompt_cached(tmp_path):
    arrived_before_an_answer = []

    def slow_at_first(seen):
        if len(server.requests) == 1:
            time.sleep(0.5)
            arrived_before_an_answer.append(len(server.requests))
        return plays(seen)

    with endpoint(slow_at_first) as server:
        run(workspace(tmp_path, repeats=6, **roles(server)))
    assert arrived_before_an_answer == [1]


@pytest.mark.anyio
async def test_a_clusters_shard_stops_when_its_driver_has_gone(tmp_path):
    with closing(Journal(tmp_path / "journal.db")) as shared:
        with holding(shared, "one") as lease:
            watch = asyncio.create_task(until_lost(shared, "one", lease))
            await asyncio.sleep(0.1)
            assert not watch.done()
        await asyncio.wait_for(watch, 20)
