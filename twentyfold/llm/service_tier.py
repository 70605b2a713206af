"""Service tiers: which one a reply was served on, and when to give up on flex."""

import re

from twentyfold.error_policy import POLICY
from twentyfold.errors import ErrorKind
from twentyfold.llm.payload import as_dict, as_text
from twentyfold.llm.provider_errors import ProviderError, clean
from twentyfold.llm.settings import ModelSettings
from twentyfold.records.messages import REGIONAL
from twentyfold.schema import Json

_STANDARD = {"", "default", "standard", "auto", "on_demand"}
_OPENAI_REGION = re.compile(r"[a-z]{2}\.api\.openai\.com")
_OLDER_GPT = re.compile(r"(ft:|chat)?(gpt-[34]|gpt-5(\.[123])?(-|$)|o[134])")
"""OpenAI's surcharge is for models from 2026-03-05 on."""
_DEARER_ON_CLOUDS = re.compile(r"claude-[a-z]+-(4-[5-9]\b|[5-9])|openai\.gpt-[5-9]")
_NAMES_THE_TIER = re.compile(r"\bflex\b|service.tier", re.I)
_NO_CAPACITY = re.compile(r"HTTP (408|498|503)\b|unavailable|capacity|no answer in", re.I)


def served_on(reply: dict[str, Json], settings: ModelSettings) -> str | None:
    """The tier that the provider names, or None for the standard one."""
    counts = as_dict(reply.get("usage"))
    named = (counts.get("speed"), reply.get("service_tier"), counts.get("service_tier"))
    tiers = (clean(as_text(one)).lower()[:40] for one in named)
    tier = next((tier for tier in tiers if tier not in _STANDARD), None)
    return in_its_region(tier, settings, counts.get("inference_geo"))


def in_its_region(tier: str | None, settings: ModelSettings, geo: Json = None) -> str | None:
    """With `regional` added, if keeping this model's requests in one region has a surcharge."""
    model = settings.model.lower()
    if _OPENAI_REGION.fullmatch(settings.host):
        is_regional = not _OLDER_GPT.match(model)
    elif settings.on_cloud == "bedrock":
        is_regional = bool(_DEARER_ON_CLOUDS.search(model)) and "global." not in model
    elif settings.on_cloud == "vertex":
        is_global = "/locations/global" in settings.base_url
        is_regional = "claude" in model and bool(_DEARER_ON_CLOUDS.search(model)) and not is_global
    else:
        is_regional = (geo or settings.extra_body.get("inference_geo")) == "us"
    return "+".join(filter(None, [tier, REGIONAL])) if is_regional else tier


def flex_is_not_offered(error: ProviderError) -> bool:
    refusals = (ErrorKind.REQUEST_REFUSED, ErrorKind.WRONG_SETTING, ErrorKind.UNKNOWN_MODEL)
    about_flex = error.kind in refusals and _NAMES_THE_TIER.search(error.message)
    return bool(about_flex) and not _NO_CAPACITY.search(error.message)


def flex_is_busy(error: ProviderError) -> bool:
    """An ordinary rate limit or outage is waited out on flex: the standard tier costs more."""
    # Other faults may quote the model, and what it did is never drawn again.
    turned_away = POLICY[error.kind].retry or error.kind is ErrorKind.REQUEST_REFUSED
    return turned_away and any(p.search(error.message) for p in (_NO_CAPACITY, _NAMES_THE_TIER))
