"""Times gbt and pandas in turn, from a CSV file in the page cache to a table of floats.

Each run has a fresh process, and the best of the turns counts. "ratio" is pandas' time over gbt's.
"peak" is the most resident memory that a reader added, over the size of gbt's table.
"""

import argparse
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path

import memory
import numpy as np
import pandas as pd
from binding import lib

ROW = "{:<12}{:>16}{:>7}{:>10}{:>13}{:>8}{:>10}{:>13}"
DISTINCT_CELLS = 500_000  # A file repeats so many, since writing is far slower than reading.

Maker = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]

# Rows, columns with the label, and how the cells are made.
FILES: dict[str, tuple[int, int, Maker]] = {
    "floats": (1_000_000, 29, lambda rng, shape: rng.standard_normal(shape, np.float32)),
    "doubles": (500_000, 29, lambda rng, shape: rng.standard_normal(shape)),
    "wide": (20_000, 1001, lambda rng, shape: rng.standard_normal(shape, np.float32)),
    "integers": (1_000_000, 29, lambda rng, shape: rng.integers(0, 256, shape)),
    "words": (1_000_000, 15, lambda rng, shape: np.char.mod("w%d", rng.integers(0, 500, shape))),
}


def write_file(path: Path, rows: int, columns: int, make: Maker) -> int:
    """Returns the rows written, which are a whole number of repeats."""
    part = pd.DataFrame(make(np.random.default_rng(1), (DISTINCT_CELLS // columns, columns)))
    text = part.to_csv(header=False, index=False)
    repeats = max(1, round(rows / len(part)))
    with path.open("w") as file:
        file.write(",".join(["label", *(f"x{i}" for i in range(1, columns))]) + "\n")
        file.writelines([text] * repeats)
    return repeats * len(part)


def read_with_gbt(path: Path, threads: int) -> int:
    table = lib.gbt_table_load(path, lib.struct("gbt_table_options", nthread=threads))
    return int(lib.gbt_table_describe(table).x.rows)


def read_with_pandas(path: Path, _threads: int) -> int:
    return len(pd.read_csv(path, dtype="category" if path.stem == "words" else np.float32))


def measure(read: Callable[[Path, int], int], path: Path, threads: int, out: Connection) -> None:
    peak = memory.watch_host()
    start = time.perf_counter()
    rows = read(path, threads)
    out.send((time.perf_counter() - start, peak(), rows))


def run_apart(read: Callable[[Path, int], int], path: Path, threads: int) -> tuple[float, int, int]:
    receiver, sender = multiprocessing.Pipe(duplex=False)
    context = multiprocessing.get_context("fork")
    child = context.Process(target=measure, args=(read, path, threads, sender))
    child.start()
    child.join()
    if not receiver.poll():
        raise SystemExit(f"{read.__name__} failed on {path.name}")
    seconds, peak, rows = receiver.recv()
    return seconds, peak, rows


def compare(path: Path, scale: float, threads: int, turns: int) -> None:
    rows, columns, make = FILES[path.stem]
    rows = write_file(path, int(rows * scale), columns, make)
    readers = (read_with_gbt, read_with_pandas)
    runs = [[run_apart(read, path, threads) for read in readers] for _ in range(turns)]
    ours, theirs = (min(turn[i] for turn in runs) for i in range(len(readers)))
    if not rows == ours[2] == theirs[2]:
        raise SystemExit(f"of {rows} rows, gbt read {ours[2]} and pandas {theirs[2]}")
    megabytes = path.stat().st_size / 1e6
    speeds = [f"{megabytes / run[0]:.0f}" for run in (ours, theirs)]
    peaks = [f"{run[1] / (4 * rows * columns):.2f}" for run in (ours, theirs)]
    shape, ratio = f"{rows} x {columns}", f"{theirs[0] / ours[0]:.1f}"
    print(ROW.format(path.stem, shape, f"{megabytes:.0f}", *speeds, ratio, *peaks), flush=True)
    path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help=f"of {', '.join(FILES)}; by default all")
    parser.add_argument("--threads", type=int, default=0, help="gbt's; pandas has one")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows")
    options = parser.parse_args()
    titles = "file", "shape", "MB", "gbt MB/s", "pandas MB/s", "ratio", "gbt peak", "pandas peak"
    print(ROW.format(*titles))
    with tempfile.TemporaryDirectory() as folder:
        for name in options.files or FILES:
            compare(Path(folder, f"{name}.csv"), options.scale, options.threads, options.turns)


if __name__ == "__main__":
    main()
