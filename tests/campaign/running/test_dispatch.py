import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from twentyfold.campaign.running.dispatch import (
    deal,
    fair_shares,
    first_trials_ahead,
    interleaved,
    longest_before_the_end,
)
from twentyfold.store.budget_rules import (
    SURPRISE,
    Commitment,
    Costs,
    Reservation,
    may_promise,
    may_send,
    may_start_unchecked,
)
from twentyfold.suite import Call, Task

SIZES = st.lists(st.integers(1, 30), min_size=1, max_size=5)


@given(SIZES)
def test_any_first_part_of_the_order_has_each_domain_in_proportion(sizes):
    tasks = [Task(f"{d}/{n}", str(d), "") for d, size in enumerate(sizes) for n in range(size)]
    order, seen = interleaved(tasks), Counter()
    assert sorted(task.id for task in order) == sorted(task.id for task in tasks)
    for count, task in enumerate(order, 1):
        seen[task.domain] += 1
        for domain, size in enumerate(sizes):
            assert abs(seen[str(domain)] - count * size / len(tasks)) <= 0.5 + len(sizes) / 2


@given(SIZES, st.integers(1, 8), st.randoms(use_true_random=False))
def test_every_trial_is_dealt_once_and_a_models_slots_add_up_to_its_limit(limits, workers, chance):
    order = [f"t{n}" for n in range(12)]
    limits = {f"m{n}": limit for n, limit in enumerate(limits)}
    owed = {m: {t: [0, 1] for t in chance.sample(order, chance.randint(1, 12))} for m in limits}
    shards = deal([Task(task, "d", "") for task in order], owed, limits, workers)
    for model, limit in limits.items():
        dealt = [task for work, _ in shards for task in work.get(model, ())]
        assert sorted(dealt) == sorted(owed[model])
        slots = [slots[model] for work, slots in shards if model in work]
        assert (sum(slots), min(slots) > 0) == (limit, True)


def of_lengths(lengths):
    return [Task(f"t{n}", "d", "", reference=(Call("a", {}),) * k) for n, k in enumerate(lengths)]


def rounds(tasks, owed, slots):
    free_at = [0] * slots
    for task in tasks:
        for _ in owed.get(task.id, ()):
            free_at[free_at.index(min(free_at))] += len(task.reference) + 4
    return max(free_at)


@given(st.integers(1, 24), st.integers(1, 12), st.integers(0, 1000))
def test_workers_take_no_longer_than_one_queue_would(limit, workers, seed):
    chance = random.Random(seed)
    tasks = of_lengths(chance.choices(range(15), k=300))
    owed = {task.id: [0, 1, 2, 3] for task in tasks}
    shards = deal(tasks, {"m": owed}, {"m": limit}, workers)
    slowest = max(rounds(tasks, work["m"], slots["m"]) for work, slots in shards)
    assert slowest <= 1.07 * rounds(tasks, owed, limit)


def test_models_with_other_limits_and_other_debts_meet_a_task_in_the_same_worker():
    tasks = of_lengths([2, 9, 10, 11, 3, 0, 7, 5])
    owed = {"all": {t.id: [0, 1] for t in tasks}, "some": {t.id: [1] for t in tasks[3:]}}
    shards = deal(tasks, owed, {"all": 5, "some": 16}, 2)
    assert len(shards) == 2
    for work, _ in shards:
        assert work["some"].keys() <= work["all"].keys()


def test_no_trial_waits_when_there_are_slots_for_all():
    tasks = of_lengths([30, 0])
    shards = deal(tasks, {"m": {task.id: list(range(10)) for task in tasks}}, {"m": 20}, 2)
    assert [slots for _, slots in shards] == [{"m": 10}, {"m": 10}]


@given(st.integers(0, 100), SIZES)
def test_memory_is_shared_so_that_no_model_starves_another(room, wanted):
    wanted = dict(enumerate(wanted))
    shares = fair_shares(room, wanted)
    assert sum(shares.values()) <= max(room, len(wanted))
    for model, share in shares.items():
        assert min(wanted[model], max(1, room // len(wanted))) <= share <= wanted[model]


@given(st.integers(0, 1000), st.integers(1, 200), st.integers(1, SURPRISE))
def test_the_budget_holds_and_is_used_when_requests_suddenly_cost_more(seed, slots, jump):
    chance, budget = random.Random(seed), 100_000
    costs, spent, under_way, cheap = Costs(1, 100, 100), 0, [], chance.randint(0, 900)
    while True:
        asked = Reservation(costs.worst_case, costs.highest)
        answer = may_send(budget, spent, sum(held for held, _ in under_way), asked)
        if answer == "stop":
            break
        if answer == "go" and len(under_way) < slots:
            under_way.append((asked.at_most, 100 * (jump if (cheap := cheap - 1) < 0 else 1)))
        else:
            _, cost = under_way.pop(chance.randrange(len(under_way)))
            spent += cost
            costs.add(cost)
    assert 0.95 * budget <= spent <= 1.05 * budget


def test_the_judge_may_spend_what_the_agent_had_to_leave():
    assert may_send(100, 90, 0, Reservation(5, 5, keep=6)) == "stop"
    assert may_send(100, 98, 0, Reservation(5, 5, urgent=True)) == "go"
    assert may_send(100, 101, 0, Reservation(5, 5, urgent=True)) == "stop"


def test_a_model_runs_ahead_only_while_the_others_can_still_catch_up():
    idle, lagging = Commitment(), Commitment(planned=80, live=1)
    assert may_promise(1000, lagging, idle, 10, 1) == "go"
    assert may_promise(100, lagging, idle, 10, 1) == "wait"
    assert may_promise(100, idle, lagging, 10, 2) == "wait"
    assert may_promise(10, idle, idle, 10, 1) == "go"
    assert may_promise(9, idle, idle, 10, 1) == "stop"
    assert may_promise(85, Commitment(planned=80), idle, 10, 1) == "stop"


def test_an_agent_that_pays_for_itself_starts_alone_until_its_cost_is_known():
    assert may_start_unchecked(1000, 0, Costs())
    assert not may_start_unchecked(1000, 1, Costs())
    assert may_start_unchecked(1000, 3, Costs(1, 10, 10))
    assert not may_start_unchecked(1000, 4, Costs(1, 10, 10))


def test_only_the_last_tasks_go_longest_first():
    lengths = [1, 9, 2, 3, 8, 5]
    tasks = [Task(str(n), "", "", reference=(Call("tool", {}),) * n) for n in lengths]
    owed = {"model": {task.id: [0, 1] for task in tasks}}
    order = longest_before_the_end(tasks, owed, {"model": 3})
    assert [len(task.reference) for task in order] == [1, 9, 2, 8, 5, 3]


def test_a_tasks_first_trial_starts_before_the_last_repeats_of_the_task_before():
    tasks = list("aaaabbbbcccc")
    order = first_trials_ahead(tasks, slots=12)
    assert "".join(tasks[place] for place in order) == "aabaabcbbccc"
    assert first_trials_ahead(tasks, slots=3) == list(range(12))
    assert first_trials_ahead(list("abcdef"), slots=12) == list(range(6))
