"""Times `gbt train` on the tall workload under mpirun, with one thread and one file for each rank.

"training" is binning and the rounds, as rank 0 reports them, and "speed-up" compares it with the
first line's. "whole" adds starting MPI and reading. Every run must give the same model bytes.
"""

import argparse
import os
import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from workloads import WORKLOADS

ROW = "{:>5}{:>13}{:>11}{:>10}"
PROGRAM = Path(os.environ.get("BUILD", "build"), "gbt")


def seconds_in(pattern: str, messages: str) -> float:
    match = re.search(pattern, messages)
    if not match:
        raise SystemExit(f"gbt did not train:\n{messages}")
    return float(match[1])


def run(command: list[str]) -> tuple[float, float]:
    start = time.perf_counter()
    messages = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False).stderr
    whole = time.perf_counter() - start
    rounds = seconds_in(r"rounds? in ([\d.]+) s", messages)
    return seconds_in(r"([\d.]+) to set up", messages) + rounds, whole


def main() -> None:
    workload = WORKLOADS["tall"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ranks", nargs="*", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=workload.rounds)
    parser.add_argument("--turns", type=int, default=3, help="the best counts")
    parser.add_argument("--mpirun", default="mpirun", help="with any options of its own")
    options = parser.parse_args()
    table = workload.make()[: workload.train_rows]
    rows = np.column_stack([table.y, table.x])
    settings = workload.params | {"num_round": options.rounds, "nthread": 1, "verbosity": 2}
    print(ROW.format("ranks", "training s", "speed-up", "whole s"))
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.ubj")
        train = [str(PROGRAM), "train", f"{folder}/{{rank}}.npy", "--label", "0", "-o", str(model)]
        train += [f"{name}={value}" for name, value in settings.items()]
        first: tuple[float, bytes] | None = None
        for count in options.ranks:
            for rank, share in enumerate(np.array_split(rows, count)):
                np.save(Path(folder, f"{rank}.npy"), share)
            command = [*shlex.split(options.mpirun), "-n", str(count), *train]
            training, whole = min(run(command) for _ in range(options.turns))
            first = first or (training, model.read_bytes())
            if model.read_bytes() != first[1]:
                raise SystemExit(f"{count} ranks gave another model")
            cells = f"{training:.2f}", f"{first[0] / training:.2f}", f"{whole:.2f}"
            print(ROW.format(count, *cells), flush=True)


if __name__ == "__main__":
    main()
