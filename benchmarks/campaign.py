"""What a campaign costs apart from its models, beside Inspect AI and an earlier commit. Linux only.

    python benchmarks/campaign.py [PART...] [--data DIR --release TAG --python FILE [--tb FILE]]

Without --data every part uses the bundled suite. docs/performance.md describes the parts.
"""

import argparse
import itertools
import json
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

from contenders import KEPT, commit_of, earlier_checkout, inspect_program
from harnesses import TWENTYFOLD, find
from parts import PARTS, Bench, Part
from ratios import EARLIER, INSPECT, OURS, TB, Figures, lines, summarise

from twentyfold.schema import Json

NAMES = {OURS: "Twentyfold", INSPECT: "Inspect AI", TB: "tb infer", "own": "the model's own time"}


def measure(part: Part, bench: Bench, count: int) -> Json:
    """A contender that fails is left out of the part, and the others go on."""
    began = time.monotonic()
    contenders = [name for name in (OURS, *part.beside) if name in bench.programs]
    rounds: list[dict[str, Figures]] = [{} for _ in range(count)]
    failures: dict[str, str] = {}
    for number, figures in enumerate(rounds):
        first = number % len(contenders)  # So that none always follows the same other.
        for contender in contenders[first:] + contenders[:first]:
            if failures.keys() & {OURS, contender}:
                continue
            try:
                figures[contender] = part.measure(bench, contender)
            except Exception:
                failures[contender] = traceback.format_exc()
    rows = [summarise(row, rounds) for row in part.rows if row.figure in rounds[0].get(OURS, {})]
    return {"rows": rows, "failures": failures, "seconds": time.monotonic() - began}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", help=f"of {', '.join(PARTS)}; `cpu:5` gives one its own rounds")
    add("--data", type=Path)
    add("--release")
    add("--python", type=find)
    add("--tb", type=find)
    add("--beside", default="3d42253", help="a commit, or a checkout after `make .venv/dev`")
    add("--inspect", type=find, help="an installed `inspect` program")
    add("--alone", action="store_true", help="without the earlier commit and Inspect AI")
    add("--rounds", type=int, default=3)
    add("--quick", action="store_true", help="one round at tiny sizes, to see that it runs")
    add("--json", type=Path, default=KEPT / "figures.json")
    add("--keep", type=Path, help="a new folder in which to keep the workspaces")
    options = parser.parse_args()
    if options.tb and not options.data:
        parser.error("--tb needs --data")
    given = options.parts or [name for name, part in PARTS.items() if part.by_default]
    options.parts = {}
    for name, _, own in (word.partition(":") for word in given):
        rounds = own or str(1 if options.quick else options.rounds)
        if name not in PARTS:
            parser.error(f"there is no part {name}. Choose from {', '.join(PARTS)}")
        if not rounds.isdecimal() or not int(rounds):
            parser.error(f"{name} needs 1 or more rounds, not {rounds}")
        options.parts[name] = int(rounds)
    return options


def _bench(options: argparse.Namespace, home: Path) -> Bench:
    wanted = set() if options.alone else {c for name in options.parts for c in PARTS[name].beside}
    programs, commits = {OURS: TWENTYFOLD}, {OURS: commit_of("HEAD")}
    if EARLIER in wanted:
        checkout = earlier_checkout(options.beside)
        programs[EARLIER] = checkout / ".venv/bin/twentyfold"
        commits[EARLIER] = commit_of("HEAD", checkout)
    if INSPECT in wanted:
        programs[INSPECT] = options.inspect or inspect_program()
    if options.tb:
        programs[TB] = options.tb
    given = {"path": options.data and options.data.resolve(), "python": options.python}
    given["release"] = options.release
    suite = {key: str(value) for key, value in given.items() if value}
    folders = (home / str(number) for number in itertools.count())
    bench = Bench(programs, commits, suite, folders, options.quick, dict(os.environ))
    # Or a checkout would compile its code at every start, while an installed package does not.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    return bench


def main() -> None:
    options = _options()
    with tempfile.TemporaryDirectory() as scratch:
        bench = _bench(options, (options.keep or Path(scratch)).resolve())
        names = NAMES | {EARLIER: bench.commits.get(EARLIER, "the earlier commit")}
        suite, parts = options.release or str(options.data or "the bundled suite"), {}
        record = {"commits": bench.commits, "cores": os.cpu_count(), "suite": suite}
        record |= {"quick": options.quick, "parts": parts}
        print(f"{bench.commits[OURS]} on {os.cpu_count()} cores; {suite}; a scripted endpoint")
        if options.quick:
            print("The sizes are tiny, so the figures mean nothing")
        for name, rounds in options.parts.items():
            parts[name] = part = measure(PARTS[name], bench, rounds)
            print(f"\n== {name}: the median of {rounds} and the range, in {part['seconds']:.0f} s")
            for row in part["rows"]:
                print(*lines(row, names), sep="\n")
            for contender, failure in part["failures"].items():
                print(f"{names[contender]} FAILED, and ran no further round:\n{failure}")
            sys.stdout.flush()
            options.json.parent.mkdir(parents=True, exist_ok=True)
            options.json.write_text(json.dumps(record, indent=1))
    print(f"\nThe figures are in {options.json}")
    sys.exit(any(part["failures"] for part in parts.values()))


if __name__ == "__main__":
    main()
