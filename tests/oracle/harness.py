"""Runs the test_* functions of one file for tests/run.sh, and gives them a few helpers.

python harness.py FILE [WORD]    with WORD, only the cases whose name has it
"""

import os
import runpy
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from binding import BUILD

Test = Callable[..., None]


def cases(values: Iterable[Any]) -> Callable[[Test], Test]:
    """Runs the decorated test once for each value, which it takes as its argument."""

    def mark(test: Test) -> Test:
        test.__dict__["cases"] = list(values)
        return test

    return mark


def scratch(name: str) -> Path:
    """A path in a folder that is removed after this file's tests."""
    return Path(os.environ.get("SCRATCH", BUILD), name)


def run_gbt(*arguments: object, status: int = 0) -> subprocess.CompletedProcess[str]:
    """Runs the command line, and checks that it ends with `status`."""
    command = [str(BUILD / "gbt"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status, f"{command} ended with {done.returncode}: {done.stderr}"
    return done


def passes(name: str, test: Test, arguments: list[Any]) -> bool:
    try:
        test(*arguments)
    except Exception:
        print(*(f"  {line}" for line in traceback.format_exc().splitlines()[3:]), sep="\n")
        print(f"FAIL {name}", flush=True)
        return False
    print(f"ok {name}", flush=True)
    return True


def main(path: str, word: str = "") -> int:
    runs: list[tuple[str, Test, list[Any]]] = []
    for name, test in runpy.run_path(path).items():
        if name.startswith("test_") and hasattr(test, "cases"):
            runs += [(f"{name}[{case}]", test, [case]) for case in test.cases]
        elif name.startswith("test_"):
            runs.append((name, test, []))
    results = [passes(*run) for run in runs if word in run[0]]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
