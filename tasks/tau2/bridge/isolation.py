"""Keep tau2-bench off the network, and make it answer the same on every run and machine."""

import itertools
import pathlib
import socket
import sys
import uuid
from typing import Any
from unittest.mock import MagicMock

_MODEL_CLIENT = ("litellm", "litellm.caching", "litellm.caching.caching", "litellm.main")
_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")


def install() -> None:
    sys.addaudithook(_refuse_the_network)
    # Twentyfold makes every request to a model, and this client takes seconds to import.
    sys.modules.update(dict.fromkeys(_MODEL_CLIENT, MagicMock()))
    path: Any = pathlib.Path
    glob = path.glob
    # Documents are indexed in the order of the disk, which then breaks ties in a search.
    path.glob = lambda *given, **options: iter(sorted(glob(*given, **options)))


def repeat_random_ids() -> None:
    """A tool that draws an id gets the same ones in a trial, its replay and the reference."""
    numbers = itertools.count()
    uuid.uuid4 = lambda: uuid.uuid5(uuid.NAMESPACE_OID, str(next(numbers)))


def _refuse_the_network(event: str, details: tuple[Any, ...]) -> None:
    sends = event in ("socket.connect", "socket.sendto") and details[0].family != socket.AF_UNIX
    if sends or event in _LOOKUPS:
        raise PermissionError("Twentyfold keeps tau2-bench off the network")
