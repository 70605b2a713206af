"""The simulated user: a model, or a script for runs without one. Neither can end a trial."""

import re
from importlib.resources import files

from twentyfold.errors import ErrorKind, TrialError
from twentyfold.llm.policy import POLICY
from twentyfold.messages import DONE, Chat, Message, Request
from twentyfold.suite import Fact, Task

DEFAULT_PROMPT = files("twentyfold.trial").joinpath("user_prompt.txt").read_text(encoding="utf-8")
BRIEF = "{brief}"
FALLBACK = "Sorry, I don't know."

_CONFIRMATION = re.compile(r"\b((shall|should|may) i|you (like|want|agree)|go ahead|proceed)\b")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        "about also been before could does from give have help know like need please provide "
        "that their there they this tell what when where which will with would your",
    )
)


class ModelUser:
    def __init__(self, chat: Chat, prompt: str) -> None:
        self._chat = chat
        self._prompt = prompt

    async def answer(self, task: Task, messages: list[Message], log: list[Request]) -> str:
        facts = "\n".join(f"- {fact.topic}: {fact.answer}" for fact in task.facts)
        brief = task.user_context + (f"\n\nWhat you know, if asked:\n{facts}" if facts else "")
        speakers = {"user": "You", "assistant": "Agent"}
        dialogue = "\n\n".join(
            f"{speakers[m.role]}: {m.text or '(says nothing)'}"
            for m in messages
            if m.role in speakers and (m.text or not m.calls)
        )
        request = [
            Message(role="system", text=self._prompt.replace(BRIEF, brief)),
            Message(
                role="user", text=f"The conversation so far:\n\n{dialogue}\n\nWhat do you say?"
            ),
        ]
        try:
            reply = await self._chat.reply(request, [], log)
        except TrialError as error:
            # Whatever the cause, even a context overflow, it is not the agent's.
            kind = error.kind if POLICY[error.kind].stops_model else ErrorKind.BROKEN_USER
            raise TrialError(kind, f"simulated user: {error}") from None
        return reply.text.replace(DONE, "").strip() or FALLBACK


class ScriptedUser:
    """Tells the facts whose cues are in the agent's message, and agrees to what is proposed."""

    async def answer(self, task: Task, messages: list[Message], log: list[Request]) -> str:
        asked = messages[-1].text.lower()
        facts = task.facts or _facts_in(task.user_context)
        told = [fact.answer for fact in facts if _is_asked(fact, asked)]
        refuses = any(re.match(r"no\b", answer, re.IGNORECASE) for answer in told)
        told += ["Yes, please go ahead."] if _CONFIRMATION.search(asked) and not refuses else []
        return " ".join(dict.fromkeys(told)) or FALLBACK


def _keywords(text: str) -> tuple[str, ...]:
    return tuple(word for word in re.findall(r"[a-z]{4,}", text.lower()) if word not in _COMMON)


def _facts_in(context: str) -> tuple[Fact, ...]:
    """Where a suite gives prose, each sentence with a number or an address stands for a fact."""
    sentences = (s.strip(" -") for s in re.split(r"\n|(?<=[.!?]) ", context))
    return tuple(Fact(s, s) for s in sentences if re.search(r"[\d@]", s))


def _is_asked(fact: Fact, asked: str) -> bool:
    cues = fact.cues or _keywords(fact.topic) or (fact.topic,)
    return any(re.search(rf"(?<!\w){re.escape(cue.lower())}", asked) for cue in cues)
