"""Which search engine a suite's settings ask for."""

from twentyfold.sandbox.search.backend import SearchBackend
from twentyfold.suite import TypesenseSettings


def backend(settings: TypesenseSettings | None) -> SearchBackend:
    if settings:
        from twentyfold.sandbox.search.typesense import Typesense

        return Typesense(settings)
    from twentyfold.sandbox.search.embedded import Embedded

    return Embedded()
