"""The suite's tool servers: their commands, and what their interpreter has installed."""

import json
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from twentyfold.bundle import hash_files
from twentyfold.errors import BadInput
from twentyfold.sandbox.forks import ServerProgram
from twentyfold.sandbox.stateful import Remote
from twentyfold.tasks.thinkingbox.dataset import ServersFile, read_file

_ASK_INTERPRETER = """
import importlib.metadata as m, importlib.util as u, json, platform, sys
packages = {d.name.lower(): d.version for d in m.distributions() if d.name}
specs = filter(None, map(u.find_spec, sys.argv[1:]))
folders = {s.name: list(s.submodule_search_locations or []) for s in specs}
print(json.dumps([packages | {"python": platform.python_version()}, folders]))
"""


def read_servers(
    root: Path, names: Iterable[str], python: str, timeout: float
) -> dict[str, ServerProgram | Remote]:
    path = root / "servers" / "servers.yaml"
    entries = read_file(path, ServersFile).servers
    servers: dict[str, ServerProgram | Remote] = {}
    for name in names:
        entry = entries.get(name)
        if entry is None or not (entry.command or entry.endpoint):
            raise BadInput(f"{path}: a scenario needs the server {name}. Add its command.")
        if entry.endpoint:
            servers[name] = Remote(name, entry.endpoint, entry.headers, timeout)
            continue
        try:
            command = [part.format(python=python, env=os.environ) for part in entry.command]
        except (LookupError, ValueError) as error:
            raise BadInput(f"{path}: {name}.command needs {error}. Set it.") from None
        fixed = {
            "THINKINGBOX_DATA": str(root),
            "FASTMCP_LOG_LEVEL": "WARNING",
            "FASTMCP_CHECK_FOR_UPDATES": "off",
            "PYTHONHASHSEED": "0",  # The order of a set must not vary between a run and its replay.
            # Or glibc maps, and the kernel zeroes, fresh pages for every large reply.
            "MALLOC_MMAP_THRESHOLD_": str(1 << 23),
            "MALLOC_TRIM_THRESHOLD_": str(1 << 26),
            "TZ": "UTC",
            "no_proxy": ",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1,localhost"])),
        }
        env = os.environ | fixed | entry.env
        servers[name] = ServerProgram(name, command, env, root / (entry.cwd or "."), timeout)
    return servers


def packages(root: Path, python: str, servers: Iterable[ServerProgram | Remote]) -> dict[str, str]:
    """The interpreter's package versions. Refuses servers installed from a different copy."""
    commands = [list(s.command) for s in servers if isinstance(s, ServerProgram) and s.is_python]
    modules = sorted({c[2].partition(".")[0] for c in commands if c[1] == "-m"})
    asked = subprocess.run(
        [python, "-c", _ASK_INTERPRETER, *modules], capture_output=True, cwd=root
    )
    if asked.returncode:
        cause = asked.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise BadInput(f"suite.python: {python} does not run ({cause}). Name Python 3.10 or newer.")
    versions, folders = json.loads(asked.stdout.splitlines()[-1])
    for module, locations in folders.items():
        ours = [p.parent for p in root.glob(f"servers/*/{module}/__init__.py")]
        installed = Path(root, *locations[:1]).resolve()
        if ours and not installed.is_relative_to(root):
            theirs, expected = hash_files(installed), hash_files(ours[0])
            differing = sorted(f for f in theirs | expected if theirs.get(f) != expected.get(f))
            if differing:
                raise BadInput(
                    f"suite.python: its {module} is not the one in {root} ({differing[0]} is "
                    f"missing or differs). Install that one with `pip install -e {ours[0].parent}`."
                )
    return dict(sorted(versions.items()))
