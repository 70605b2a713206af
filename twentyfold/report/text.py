"""Keep text from models, tools and tasks from acting on a terminal."""

import re
import sys

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out control characters. Give Rich the result as `Text`, never as markup."""
    return _CONTROL.sub(lambda found: ascii(found.group())[1:-1], text)


def note(text: str) -> None:
    """Tell the user something without touching standard output."""
    print(text, file=sys.stderr, flush=True)
