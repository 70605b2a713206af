"""One process of `twentyfold check`.

It reads the suite's settings and then task ids, one JSON value a line, and answers each id with
its audit. Bad input is answered with `{"bad_input": message}`.
"""

import asyncio
import json
import os
from pathlib import Path
from typing import TextIO

from flows.suites import load_suite
from judges.audit.auditor import Auditor
from twentyfold.errors import BadInput
from twentyfold.secrets import load_dotenv, redact
from twentyfold.suite import SuiteSettings


async def _serve(requests: TextIO, answers: TextIO) -> None:
    suite = load_suite(SuiteSettings.model_validate_json(requests.readline()), Path.cwd())
    tasks = {task.id: task for task in suite.tasks}
    auditor = Auditor(suite)
    try:
        while line := await asyncio.to_thread(requests.readline):
            audit = await auditor.audit(tasks[json.loads(line)])
            print(json.dumps(audit.model_dump(mode="json")), file=answers, flush=True)
    finally:
        await suite.aclose()


def main() -> None:
    # A suite's tools and tests run in this process, and what they print must not join the answers.
    with os.fdopen(os.dup(0), encoding="utf-8") as requests, os.fdopen(os.dup(1), "w") as answers:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        load_dotenv(Path.cwd())
        try:
            asyncio.run(_serve(requests, answers))
        except BadInput as error:
            print(json.dumps({"bad_input": redact(str(error))}), file=answers, flush=True)


if __name__ == "__main__":
    main()
