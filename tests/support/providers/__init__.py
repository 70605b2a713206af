"""A loopback server that speaks all three model APIs and refuses what the real ones refuse.

    with serve(lambda seen: Say("Hello"), faults=Faults(rate=0.3, seed=1)) as server:
        params = {"models": {"m": server.settings("anthropic")}}

The function is the only scripted part: it gets a `Seen` and returns a `Say`, a `Raw` response,
`DROP` or `HANG`. It runs in a thread per connection, so it may block.
"""

from tests.support.providers.exchange import DROP, HANG, Raw, Say, Seen, Turn
from tests.support.providers.faults import Faults, error
from tests.support.providers.server import APIS, serve

__all__ = ["APIS", "DROP", "HANG", "Faults", "Raw", "Say", "Seen", "Turn", "error", "serve"]
