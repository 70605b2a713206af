"""A stand-in for a checkout of ThinkingBox: the same names in the same files, and our own words."""

from tests.support.thinkingbox import git

_FILES = {
    "user_simulated_answer.py": """
raise SystemExit("this file must never run")

def _sanitize_content(content):
    replacements = {"BRIEF:": "(brief)", "<DONE>": "(done)"}

def _clean_response_content(content):
    role_prefixes = ["Me:", "You:"]
    return content or "Pass."

def generate():
    last_assistant_content = said if said else "(silence)"

SYSTEM_PROMPT = "Be a traveller."
SYSTEM_PROMPT_WITH_END = "Be a traveller, and leave."
USER_PROMPT = "{transcript}|BRIEF: {user_context}|{last_assistant_message}"
""",
    "judge.py": """
SYSTEM_TEXT_YESNO = "Decide."
USER_TEXT_YESNO = "<said>{message}</said>{question}"
""",
    "agent_session.py": """
async def _handle_tool(call):
    return f"Nobody knows [{call.name}]."
""",
}


def framework_checkout(folder):
    common = folder / "framework/thinkingbox/common"
    common.mkdir(parents=True)
    for name, text in _FILES.items():
        (common / name).write_text(text)
    for command in (["init"], ["add", "."], ["commit", "-m", "A stand-in"]):
        git(folder / "framework", *command)
    return common
