"""One measured campaign against the scripted endpoint: Twentyfold, Inspect AI or `tb infer`."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx
import yaml
from measure import Measured, measuring, memory_mb, run, timed

from twentyfold.judges.conversation.rubric import DEFAULT_PROMPT as JUDGE_PROMPT
from twentyfold.schema import Json
from twentyfold.suite import Call, Suite, Task
from twentyfold.tasks.formats import SuiteSection, load_suite
from twentyfold.trial.users import BRIEF
from twentyfold.trial.users import DEFAULT_PROMPT as USER_PROMPT

TWENTYFOLD = Path(sys.executable).with_name("twentyfold")
_PRICE = {"input": 2.5, "cache_read": 0.25, "output": 15}


@dataclass(frozen=True)
class Load:
    tasks: list[str]
    repeats: int
    concurrency: int
    latency: float = 0
    models: int = 1
    """Each is at an endpoint of its own."""
    memory: bool = False

    @property
    def trials(self) -> int:
        return len(self.tasks) * self.repeats * self.models


@dataclass(frozen=True)
class Result:
    load: Load
    measured: Measured
    stats: dict[str, float]
    passed: int
    stored_bytes: int = 0
    journal_bytes: int = 0

    def __post_init__(self) -> None:
        if self.passed != self.load.trials:
            raise RuntimeError(f"only {self.passed} of {self.load.trials} trials passed")


def open_suite(suite: Json) -> Suite:
    return load_suite(SuiteSection.model_validate(suite), Path.cwd())


def _params(suite: Json, load: Load, ports: Sequence[int]) -> str:
    def role(name: str, port: int = ports[0]) -> Json:
        return {"base_url": f"http://127.0.0.1:{port}/v1", "model": name, "price": dict(_PRICE)}

    sizes = {"campaign": "bench", "repeats": load.repeats, "concurrency": load.concurrency}
    models = {f"m{n}": role("agent", port) for n, port in enumerate(ports)}
    roles = {"models": models, "user": role("user"), "judge": role("judge")}
    return yaml.safe_dump(sizes | roles | {"suite": suite | {"tasks": load.tasks}})


@contextmanager
def endpoint(folder: Path, suite: Json, load: Load, *flags: str) -> Iterator[tuple[int, int]]:
    """Its process id and first port. The new folder gets a params.yaml whose models it plays."""
    folder.mkdir(parents=True)
    (folder / "params.yaml").write_text(_params(suite, load, [1]))
    command = [sys.executable, str(Path(__file__).with_name("endpoint.py")), *flags]
    command += ["--latency", str(load.latency), "--more-ports", str(load.models - 1)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            ports = [int(process.stdout.readline()) for _ in range(load.models)]
            (folder / "params.yaml").write_text(_params(suite, load, ports))
            yield process.pid, ports[0]
        finally:
            process.kill()


def stats_of(port: int) -> dict[str, float]:
    """Since they were last asked for."""
    return httpx.get(f"http://127.0.0.1:{port}/stats", trust_env=False).json()


def first_run(program: Path, folder: Path, load: Load, pid: int, port: int) -> Result:
    timed([program, "init", "."], folder, [pid])
    measured = timed([program, "run"], folder, [pid], memory=load.memory)
    models = json.loads((folder / "results/metrics.json").read_text())["models"]
    passed = sum(metrics["passed"] for metrics in models.values())
    stored = sum(p.stat().st_size for name in models for p in (folder / "results" / name).iterdir())
    journal = sum(path.stat().st_size for path in (folder / ".twentyfold").glob("journal.db*"))
    return Result(load, measured, stats_of(port), passed, stored, journal)


def run_twentyfold(program: Path, folder: Path, suite: Json, load: Load) -> Result:
    with endpoint(folder, suite, load) as (pid, port):
        return first_run(program, folder, load, pid, port)


def run_inspect(program: Path, folder: Path, suite: Json, load: Load) -> Result:
    with endpoint(folder, suite, load) as (pid, port):
        samples = asyncio.run(_samples(open_suite(suite | {"tasks": load.tasks})))
        (folder / "samples.json").write_text(json.dumps(samples))
        shutil.copy(Path(__file__).with_name("inspect_job.py"), folder)
        command = [program, "eval", "inspect_job.py", "--model", "openai-api/bench/agent"]
        for role in ("user", "judge"):
            command += ["--model-role", f"{role}=openai-api/bench/{role}"]
        command += ["--epochs", load.repeats, "--max-connections", load.concurrency]
        env = {"BENCH_BASE_URL": f"http://127.0.0.1:{port}/v1", "BENCH_API_KEY": "none"}
        measured = timed([*command, "--display", "plain"], folder, [pid], os.environ | env)
        stats = stats_of(port)
    (log,) = (folder / "logs").glob("*.eval")
    dump = [program, "log", "dump", "--header-only", log]
    results = json.loads(subprocess.run(dump, capture_output=True, check=True).stdout)["results"]
    accuracy = results["scores"][0]["metrics"]["accuracy"]["value"]
    return Result(load, measured, stats, round(accuracy * results["completed_samples"]))


async def _samples(suite: Suite) -> list[Json]:
    try:
        return [await _sample(suite, task) for task in suite.tasks]
    finally:
        await suite.aclose()


async def _sample(suite: Suite, task: Task) -> Json:
    """A task for inspect_job.py, with what each of the endpoint's calls returns and writes."""
    baseline = await suite.prepare(task)
    searches = [tool.name for tool in baseline.tools if tool.name.endswith("search_policy")]
    calls = [*(Call(name, {"query": task.opening}) for name in searches[:1]), *task.reference]
    steps, before = [], baseline.state
    async with suite.open(task) as session:
        for call in calls:
            result, after = await session.call(call.tool, call.arguments), await session.state()
            rows = [[table, row] for table in after for row in after[table]]
            writes = [[table, row] for table, row in rows if row not in before[table]]
            step = {"tool": call.tool, "arguments": call.arguments, "result": result.text}
            steps.append(step | {"writes": writes})
            before = after
    return {
        "id": task.id,
        "system": baseline.system,
        "opening": baseline.opening,
        "tools": [tool.model_dump() for tool in baseline.tools],
        "user_prompt": USER_PROMPT.replace(BRIEF, task.brief),
        "judge_prompt": JUDGE_PROMPT,
        "rubrics": task.rubrics,
        "steps": steps,
    }


def run_tb(program: Path, folder: Path, suite: Json, load: Load) -> Result:
    """Search is answered by the endpoint's process, so `tb infer` is not charged for it."""
    data = Path(suite["path"])
    with endpoint(folder, suite, load, "--typesense") as (pid, port):
        with socket.create_server(("127.0.0.1", 0)) as free:
            proxy_port = free.getsockname()[1]
        (folder / "config.yaml").write_text(_tb_config(port, proxy_port))
        (folder / "list.yaml").write_text(yaml.safe_dump(load.tasks))
        serve = [program, "mcp-start", "--host", "127.0.0.1", "--port", str(proxy_port)]
        serve += ["--servers", data / "servers/servers.yaml"]
        infer = [program, "infer", "-c", "config.yaml", "-d", data / "dataset", "-a", "think"]
        infer += ["--test-list", "list.yaml", "-r", load.repeats, "-b", load.concurrency]
        env = os.environ | {"THINKINGBOX_DATA": str(data), "FASTMCP_CHECK_FOR_UPDATES": "off"}
        quiet = subprocess.DEVNULL
        with (
            measuring([pid]) as measured,
            subprocess.Popen(serve, cwd=folder, env=env, stdout=quiet, stderr=quiet) as proxy,
        ):
            try:
                wait_for_port(proxy_port, proxy)
                sample = partial(memory_mb, [pid]) if load.memory else None
                run([*infer, "-o", "out.jsonl"], folder, measured, sample)
            finally:
                proxy.terminate()
        stats = stats_of(port)
    output = (folder / "out.jsonl").read_bytes()
    passed = sum(
        (json.loads(line)["test_result"] or {}).get("result", 0) for line in output.splitlines()
    )
    return Result(load, measured, stats, passed, len(output))


def _tb_config(port: int, proxy_port: int) -> str:
    def role(name: str) -> Json:
        url = f"http://127.0.0.1:{port}/v1/chat/completions"
        return {"type": "aoai", "deployment": name, "endpoint_url": url, "timeout": 600}

    return yaml.safe_dump(
        {
            "mcp_proxy": {"endpoint_url": f"http://127.0.0.1:{proxy_port}", "timeout": 300},
            "orchestrator": {"type": "thinkingbox", "agent_model": role("agent")},
            "user_model": role("user"),
            "judge_model": role("judge"),
        }
    )


def wait_for_port(port: int, process: "subprocess.Popen[bytes]") -> None:
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise RuntimeError("`tb mcp-start` ended. It needs the release's servers and fastmcp 3.x.")


def find(program: str) -> Path:
    return Path(shutil.which(program) or sys.exit(f"{program} is not a program")).absolute()
