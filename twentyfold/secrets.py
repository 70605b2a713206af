"""Secrets come from the environment or a `.env` file, and are struck from any text we keep.

A value is a secret if a setting takes it as one, or if its variable's name or its own form says so.
"""

import io
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import AnyStr
from urllib.parse import quote, unquote

from dotenv import dotenv_values

from twentyfold.errors import BadInput
from twentyfold.schema import Json
from twentyfold.text.text_file import read_text

_from_file: dict[str, str] = {}
_withheld: dict[str, str] = {}
_withholders: Counter[str] = Counter()
_withholding = Lock()
_known: set[str] = set()
_handed_on: set[str] = set()
"""The variables that an agent or a tool server was given."""
_SHORTEST = 8  # Placeholders such as "none" or "x" would garble every message.
_STRUCK = "[secret]"

_SECRET_NAME = re.compile(
    r"(SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIALS?|TOKEN|(API|ACCESS|PRIVATE)_?KEY)(_|\d*$)"
    r"|_(PASS|PWD)$"
)
_MAYBE_SECRET_NAME = re.compile(r"(^|_)(KEYS?|AUTH|AUTHORIZATION|BEARER|PAT|COOKIE|SALT)(_|\d*$)")
_ABOUT_A_SECRET = re.compile(
    r"_(FILE|PATH|DIR|SOCK|URL|URI|ENDPOINT|HOST|DOMAIN|NAME|USER|USERNAME|ID|TYPE|MODE|METHOD"
    r"|HEADER|PREFIX|ENV|LIMIT|TTL|VERSION|MODEL|TENANT|REGION|SHA|HASH)$"
)
_WORDS = re.compile(r"[A-Za-z][a-z]*([_ .][a-z]+)*|[A-Z_]+")
_ISSUED = re.compile(
    r"(sk|rk|gsk|xai|xox[a-z]|gh[pousr]|github_pat|glpat|hf)[-_][\w-]{16,}|eyJ[\w.-]{30,}"
)
_RANDOM = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=(.*\d){2})[A-Za-z0-9]{20,}")
_HEX = re.compile(r"[0-9a-f]{32,}")
_IN_A_URL = re.compile(
    r"://[^/\s:@]*:([^/\s]+)@|://([^/\s:@]{16,})@"
    r"|(?:^|[?&;\s])\w*(?:key|token|secret|password|pwd|sig|signature)=([^&;\s]+)"
    r"|://(?:hooks\.[^/\s]+|[^\s?]+/(?:web)?hook\w*)/([^\s?]{16,})",
    re.IGNORECASE,
)


def load_dotenv(folder: Path) -> None:
    """Read `folder/.env`. Its values stay out of `os.environ`, so no child inherits them."""
    path = folder / ".env"
    values = dotenv_values(stream=io.StringIO(read_text(path))) if path.is_file() else {}
    _from_file.update({name: value for name, value in values.items() if value})


def variable(name: str) -> str | None:
    """A variable's value, from the environment or else from .env."""
    value = os.environ.get(name) or _withheld.get(name) or _from_file.get(name)
    return (value or "").strip() or None


def secret(name: str, place: str) -> str:
    """The value of a variable that the setting `place` names, for a key or the like."""
    return remember(_value(name, place))


def handed_on(name: str, place: str) -> str:
    """The value of a variable to hand on, which may be a secret or a plain setting."""
    value = _value(name, place)
    _handed_on.add(name)
    for part in _secrets_in(name, value, True):
        remember(part)
    return value


def plain_value(name: str) -> str | None:
    """A variable's value, if it has one that holds no secret."""
    value = variable(name)
    return value if value and not _secrets_in(name, value, True) else None


def url_holds_secret(url: str) -> bool:
    return bool(_IN_A_URL.search(url) or _RANDOM.search(url[:2000].rpartition("/")[2]))


def _value(name: str, place: str) -> str:
    if not name.isidentifier() or (
        name not in {*os.environ, *_withheld, *_from_file} and not name.isupper()
    ):
        raise BadInput(  # It may be the secret itself, so it is not repeated.
            f"{place}: name a variable that is set in the environment or in .env, not its value."
        )
    value = variable(name)
    if not value:
        raise BadInput(f"{place}: {name} is not set. Export it, or put it in .env.")
    return value


@contextmanager
def withheld(names: Collection[str]) -> Iterator[None]:
    """Take variables out of `os.environ`, where an agent's libraries look. `secret` finds them."""
    with _withholding:
        _withholders.update(names)
        for name in filter(os.environ.__contains__, names):
            _withheld[name] = os.environ[name]
            del os.environ[name]
    try:
        yield
    finally:
        with _withholding:
            _withholders.subtract(names)
            for name in [name for name in _withheld if not _withholders[name]]:
                os.environ.setdefault(name, _withheld[name])
                del _withheld[name]


def remember(value: str) -> str:
    """Have `redact` strike this value from now on."""
    if len(value) >= _SHORTEST:
        _known.add(value)
    return value


def redact(text: str) -> str:
    """For errors, notes and posts."""
    if len(text) < _SHORTEST:  # Reading the environment is slow, and most of what comes is blank.
        return text
    return _strike(text, [*_known, *_in_the_environment()])


def redact_conversation(text: str) -> str:
    """Striking changes a trial, so a password such as "postgres" that nobody was given stays."""
    unmistakable = (value for value in _in_the_environment() if not _WORDS.fullmatch(value))
    return _strike(text, [*_known, *unmistakable])


def redact_records(records: Json, is_public: Callable[[str], bool]) -> Json:
    """Each secret gives way to its variable's name, so a row with the wrong one still differs."""
    text, names = json.dumps(records), dict[str, str]()
    for name, value in sorted(_variables()):
        is_handed_on = name in _handed_on
        for part in (*_secrets_in(name, value, is_handed_on), *_known.intersection([value])):
            if is_handed_on or not _WORDS.fullmatch(part):
                found = [form for form in _forms(part) if json.dumps(form)[1:-1] in text]
                if found and not is_public(part):
                    names = dict.fromkeys(found, f"[secret {name}]") | names
    if not names:
        return records
    forms = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))

    def struck(value: Json) -> Json:
        if isinstance(value, dict):
            return {struck(key): struck(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [struck(inner) for inner in value]
        return forms.sub(lambda match: names[match[0]], value) if isinstance(value, str) else value

    return struck(records)


def redact_settings_too(text: str) -> str:
    """Every variable that was handed on, secret or not."""
    values = (
        value for value in map(variable, list(_handed_on)) if value and len(value) >= _SHORTEST
    )
    return _strike(text, [*_known, *values])


def _strike(text: str, values: Iterable[str]) -> str:
    forms = {form for value in values for form in _forms(value) if form in text}
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, _STRUCK)
    return text


@lru_cache(maxsize=4096)
def _forms(value: str) -> frozenset[str]:
    """As it stands in plain text, JSON, a Python exception and a URL."""
    quoted = quote(value, safe="", errors="replace")
    return frozenset({value, json.dumps(value)[1:-1], repr(value)[1:-1], quoted})


def _variables() -> frozenset[tuple[str, str]]:
    """Those that may hold a secret. Each tool call asks, so they are sifted only after a change."""
    # Copies, as agents' threads set and unset variables meanwhile. `os.environ` decodes on reading.
    sources = getattr(os.environ, "_data", os.environ), _from_file, _withheld
    return _long_enough(*(tuple(source.copy().items()) for source in sources))


@lru_cache(maxsize=1)
def _long_enough(*sources: tuple[tuple[AnyStr, AnyStr], ...]) -> frozenset[tuple[str, str]]:
    pairs = ((os.fsdecode(k), os.fsdecode(v).strip()) for source in sources for k, v in source)
    return frozenset((name, value) for name, value in pairs if len(value) >= _SHORTEST)


def _in_the_environment() -> tuple[str, ...]:
    return _secrets_among(_variables())


@lru_cache(maxsize=1)
def _secrets_among(variables: frozenset[tuple[str, str]]) -> tuple[str, ...]:
    return tuple(part for name, value in variables for part in _secrets_in(name, value, False))


@lru_cache(maxsize=4096)
def _secrets_in(name: str, value: str, is_handed_on: bool) -> tuple[str, ...]:
    name = name.upper()
    parts = [part for groups in _IN_A_URL.findall(value) for part in groups if part]
    parts += map(unquote, list(parts))
    is_about_one = _ABOUT_A_SECRET.search(name) or (value.startswith("/") and os.path.exists(value))  # noqa: PTH110
    by_name = _SECRET_NAME.search(name) or (
        _MAYBE_SECRET_NAME.search(name) and not _WORDS.fullmatch(value)
    )
    by_form = _RANDOM.fullmatch(value) or (is_handed_on and _HEX.fullmatch(value))
    if _ISSUED.fullmatch(value) or ((by_name or by_form) and not is_about_one):
        parts += [value, re.sub(r"^(Bearer|Basic|Token) ", "", value)]
    return tuple(part for part in parts if len(part) >= _SHORTEST)
