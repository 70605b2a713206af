"""Do once, before forking, what a server's libraries would put off until each fork needs it."""

import contextlib
import gc
import importlib
import sys


def libraries() -> None:
    """No tool runs here. A failure only leaves the work to the forks."""
    with contextlib.suppress(Exception):
        if "httpx" in sys.modules:  # Typesense's client is built on it.
            importlib.import_module("httpcore")
    with contextlib.suppress(Exception):
        if sys.modules["fastmcp"].__version__.startswith("3."):
            _fastmcp_validators()


def _fastmcp_validators() -> None:
    """FastMCP 3 builds a tool's validator at its first call, and caches each of these steps."""
    tools = sys.modules["fastmcp.tools.function_tool"]
    dependencies = importlib.import_module("fastmcp.server.dependencies")
    for tool in [each for each in gc.get_objects() if type(each) is tools.FunctionTool]:
        plain = dependencies.without_injected_parameters(tool.fn, run_in_thread=tool.run_in_thread)
        tools.get_cached_typeadapter(tools._wrap_body_errors(plain))
