"""Find a phrase in text as a reader would: whatever its case, spacing or Markdown emphasis."""

import re
import unicodedata

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010", "''\"\"-", "*`")


def plain(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(folded.translate(_TYPOGRAPHY).split())


def reveals(text: str, phrase: str) -> bool:
    """Anywhere at all: the last digits of a card are also given away inside its whole number."""
    return plain(phrase) in plain(text) if plain(phrase) else phrase in text


def states(text: str, phrase: str) -> bool:
    """Like `reveals`, but a number must be whole: 15.94 does not state 5.94, and 30.00 is 30."""
    wanted = plain(phrase)
    if not wanted:
        return phrase in text
    pattern = re.escape(wanted)
    if wanted[0].isdecimal():
        pattern = rf"(?<!\d)(?<!\d[.,]){pattern}"
    if wanted[-1].isdecimal():
        pattern += "0*" if re.search(r"\.\d+$", wanted) else r"(?:[.,]00?)?"
        pattern += r"(?![.,]?\d)"
    return re.search(pattern, plain(text)) is not None
