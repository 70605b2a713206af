"""The `search_policy` tool of a domain with articles: BM25, so the same query ranks the same."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Annotated

from pydantic import Field

from twentyfold.schema import Json
from twentyfold.toolkit import Context

RESULTS = 3
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75
_ENDING = re.compile(r"(?<=\w{3})(ations?|ings?|ies|ied|ed|es|(?<!s)s|e|y)$")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")  # Chinese and Japanese have no spaces.


def _terms(text: str) -> list[str]:
    """Words without case, accents or English endings: `Cancelled` finds `cancellation`."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    words = _WORD.findall("".join(c for c in letters if not unicodedata.combining(c)))
    return [re.sub(r"([a-z])\1$", r"\1", _ENDING.sub("", word)) for word in words]


def search_tool(articles: Mapping[str, str]) -> Callable[..., Json]:
    # An article's name and first line say most about it, so they count twice more.
    counts = {
        name: Counter(_terms(text) + 2 * _terms(name + " " + text.partition("\n")[0]))
        for name, text in articles.items()
    }
    mean_length = sum(count.total() for count in counts.values()) / len(counts) or 1
    spread = Counter(term for count in counts.values() for term in count)

    def score(count: Counter[str], terms: list[str]) -> float:
        damping = _SATURATION * (1 + _LENGTH_WEIGHT * (count.total() / mean_length - 1))
        return sum(
            math.log((len(counts) + 1) / (spread[t] + 0.5)) * count[t] / (count[t] + damping)
            for t in terms
            if t in count
        )

    def search_policy(
        ctx: Context, query: Annotated[str, Field(description="Keywords for the rule you need.")]
    ) -> Json:
        """Search the policy articles by keyword. Returns the three best matches in full."""
        terms = sorted(set(_terms(query)))
        ranked = sorted((-round(score(count, terms), 9), name) for name, count in counts.items())
        best = [name for negated, name in ranked[:RESULTS] if negated]
        return {"articles": [{"name": name, "text": articles[name]} for name in best]}

    return search_policy
