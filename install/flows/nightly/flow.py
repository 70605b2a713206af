"""The entry point that nightly deployments registered by Twentyfold 0.1.0 name.

These folders have no `__init__.py`, so a user's own `flows` is found as well.
"""

from twentyfold.flows.nightly import nightly

__all__ = ["nightly"]
