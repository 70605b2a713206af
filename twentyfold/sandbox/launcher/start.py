"""Load the launcher without putting any of Twentyfold on the server's import path."""

import importlib
import sys
import types

if __name__ == "__main__":
    package = types.ModuleType("_twentyfold_launcher")
    package.__path__ = [__file__.rpartition("/")[0]]
    sys.modules[package.__name__] = package
    sys.path[:] = [entry for entry in sys.path if entry != package.__path__[0]]
    importlib.import_module("_twentyfold_launcher.forking").main(sys.argv[1:])
