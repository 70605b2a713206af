"""Load the bridge without putting any of Twentyfold on tau2-bench's import path.

start.py describe     answers one JSON request on standard input with the catalogue
start.py serve        is an MCP server, which the launcher forks for each session
"""

import importlib
import sys
import types


def _load(name: str) -> types.ModuleType:
    return importlib.import_module(f"_twentyfold_bridge.{name}")


_package = types.ModuleType("_twentyfold_bridge")
_package.__path__ = [__file__.rpartition("/")[0]]
sys.modules[_package.__name__] = _package
del sys.path[0]
_load("isolation").install()
_program = _load(sys.argv[1])

if __name__ == "__main__":
    _program.main()
