"""From a finished trial to its verdict."""

import weakref
from functools import partial

from twentyfold.errors import CutShort, ErrorKind, TrialError
from twentyfold.judges.conversation import transcript
from twentyfold.judges.conversation.rubric import RubricJudge
from twentyfold.judges.conversation.rulebook import Rulebook
from twentyfold.judges.conversation.signatures import signature, signature_by_steps, weak_graders
from twentyfold.judges.conversation.user_flags import user_flags
from twentyfold.judges.state.effects import effects
from twentyfold.judges.state.own_test import Judge, OwnTest, Ruling
from twentyfold.judges.steps.tracer import Tracer
from twentyfold.records import delta
from twentyfold.records.messages import Message
from twentyfold.records.trial import Trial
from twentyfold.records.verdict import Effect, RubricAnswer, Signature, Verdict
from twentyfold.schema import digest
from twentyfold.suite import Baseline, StateComparison, Suite, Task
from twentyfold.trial.grader import Evaluation, Evaluator

_LONGEST_OUTPUT = 200
_OUTCOMES_KEPT = 64


class SuiteGrader:
    """The suite's own test or evaluator decides. Without one, the state, rules and rubrics do."""

    def __init__(self, suite: Suite, judge: RubricJudge | None, *, explains: bool = True) -> None:
        """Only a grader that `explains` finds wrong steps and flags the user."""
        self._suite = suite
        self._judge = judge
        self._rulebook = Rulebook(suite)
        self._tracer = Tracer(suite) if explains else None
        self._outcomes: dict[str, tuple[weakref.ref[Baseline], Task, list[Effect]]] = {}

    async def grade(self, task: Task, baseline: Baseline, trial: Trial) -> Verdict:
        def failed(why: str, signature: Signature) -> Verdict:
            of = {"task": task.id, "domain": task.domain, "repeat": trial.repeat, "end": trial.end}
            return Verdict.model_validate(
                of | {"passed": False, "signature": signature, "reason": why}
            )

        if trial.end == "backend_broken":
            return failed("After the agent's calls, the records could not be read.", "tool_usage")
        try:
            return await self._grade(baseline.as_begun(task), baseline, trial)
        except CutShort as refusal:
            why = f"The judge could not take what the agent wrote: {refusal}"
            return failed(why, "incomplete_resolution")

    async def _grade(self, task: Task, baseline: Baseline, trial: Trial) -> Verdict:
        if trial.end == "error":
            kind = trial.error.kind if trial.error else ErrorKind.INTERNAL
            raise TrialError(kind, "the trial ended in an error, so there is nothing to grade")
        final = delta.apply(baseline.state, trial.delta)
        asks = None if trial.crash else self._judge  # No answer could make a crash pass.
        evaluation = await self._evaluation(task, trial, asks)
        compared = evaluation is None or evaluation.state_counts
        comparison = await self._suite.compare(task, baseline.state, final) if compared else None
        found = self._effects(task, baseline, trial, comparison) if comparison else []
        broken = await self._rulebook.broken(task, baseline, trial, comparison, found)
        judge = partial(asks.answer, task.id, trial.repeat) if asks else None
        if evaluation:
            broken, result = evaluation.broken_rules, _by_evaluator(evaluation, found)
        elif checker := self._suite.checker(task):
            system = [Message(role="system", text=text) for text in baseline.system]
            result = await OwnTest(
                checker, system + baseline.history + trial.messages, final
            ).result(judge)
        elif comparison is None:
            raise TrialError(ErrorKind.BROKEN_CHECK, "the task has no expected state and no test")
        elif found or broken:
            result = Ruling(False, str(broken[0]) if broken else None, [])
        else:
            result = await _by_rubrics(task, trial, judge)
        if trial.crash or (trial.end == "agent_crash" and result.passed):
            result = Ruling(False, _crashed(trial), result.rubrics)
        asked = {rubric.question for rubric in result.rubrics}
        unasked = [RubricAnswer(question=q, answer=None) for q in task.rubrics if q not in asked]
        verdict = Verdict(
            task=task.id,
            domain=task.domain,
            repeat=trial.repeat,
            passed=result.passed,
            effects=found,
            rubrics=result.rubrics + unasked,
            weak_graders=weak_graders(trial),
            end=trial.end,
            reason=result.reason,
            broken_rules=broken,
            direct_access=trial.direct_changes is not None,
        )
        if not verdict.passed:
            # With no expected records, a failed assertion is the only sign of a missing change.
            implied = task.reference or not result.judge_decided
            verdict.signature = signature(
                trial,
                {tool.name for tool in baseline.tools},
                change_required=bool(found if comparison or evaluation else implied),
                rubric_failed=result.judge_decided or bool(broken and not found),
            )
        if self._tracer:
            verdict.user_flags = user_flags(task, trial, baseline.history)
            if comparison and found and not verdict.passed:
                verdict.steps = await self._tracer.steps(task, trial, comparison, found)
            if evaluation and not verdict.passed:
                verdict.signature = signature_by_steps(trial, verdict)
        return verdict

    def _effects(
        self, task: Task, baseline: Baseline, trial: Trial, comparison: StateComparison
    ) -> list[Effect]:
        """A task's repeats often leave the very same records."""
        name = digest(repr([task.id, trial.delta]))
        kept = self._outcomes.pop(name, None)
        if not (kept and kept[0]() is baseline and kept[1] == task):
            kept = weakref.ref(baseline), task, effects(comparison)
        self._outcomes[name] = kept
        if len(self._outcomes) > _OUTCOMES_KEPT:
            del self._outcomes[next(iter(self._outcomes))]
        return list(kept[2])

    async def _evaluation(
        self, task: Task, trial: Trial, judge: RubricJudge | None
    ) -> Evaluation | None:
        if not isinstance(self._suite, Evaluator):
            return None
        consult = partial(judge.reply, task.id, trial.repeat) if judge else None
        return await self._suite.evaluate(task, trial, consult)


def _crashed(trial: Trial) -> str:
    """One line. A program's last line of output is where its exception stands."""
    told = trial.crash or next(reversed(trial.notes), "its program failed.")
    headline, _, output = told.partition(" Its last output:\n")
    quotes_it = " raised " in headline and ": " in headline
    last = "" if quotes_it else output.strip().rpartition("\n")[2][:_LONGEST_OUTPUT]
    return f"Crashed: {headline} {last}".strip()


def _by_evaluator(evaluation: Evaluation, found: list[Effect]) -> Ruling:
    refused = any(rubric.answer is False for rubric in evaluation.rubrics)
    reason = evaluation.reason
    if evaluation.state_counts and not (found or reason):
        reason = "The records differ only in form, such as 25 for 25.0, which this suite counts."
    return Ruling(evaluation.passed, reason, evaluation.rubrics, judge_decided=refused)


async def _by_rubrics(task: Task, trial: Trial, judge: Judge | None) -> Ruling:
    if judge is None:
        return Ruling(True, None, [])
    rubrics = [
        RubricAnswer(question=q, answer=await judge(*transcript.case(task, trial, q)))
        for q in task.rubrics
    ]
    passed = all(rubric.answer for rubric in rubrics)
    return Ruling(passed, None, rubrics, judge_decided=not passed)
