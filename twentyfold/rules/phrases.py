"""Find a phrase in text as a reader would: whatever its case, spacing or Markdown emphasis."""

import re
import unicodedata

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010", "''\"\"-", "*`")
_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?:,\d{3})+(?!,?\d)")


def plain(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(folded.translate(_TYPOGRAPHY).split())


def _ungrouped(text: str) -> str:
    """Models write 1200 as 1,200."""
    return _THOUSANDS.sub(lambda number: number[0].replace(",", ""), plain(text))


def reveals(text: str, phrase: str) -> bool:
    """Anywhere at all: the last digits of a card are also given away inside its whole number."""
    if not plain(phrase):
        return phrase in text
    return any(form(phrase) in form(text) for form in (plain, _ungrouped))


def states(text: str, phrase: str) -> bool:
    """Like `reveals`, but a number must be whole: 15.94 does not state 5.94, and 30.00 is 30."""
    wanted = _ungrouped(phrase)
    if not wanted:
        return phrase in text
    pattern = re.escape(wanted)
    if wanted[0].isdecimal():
        pattern = rf"(?<!\d)(?<!\d[.,]){pattern}"
    if wanted[-1].isdecimal():
        pattern += "0*" if re.search(r"\.\d+$", wanted) else r"(?:[.,]00?)?"
        pattern += r"(?![.,]?\d)"
    return re.search(pattern, _ungrouped(text)) is not None
