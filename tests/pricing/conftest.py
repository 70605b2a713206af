from tests.support.prices import prices

__all__ = ["prices"]
