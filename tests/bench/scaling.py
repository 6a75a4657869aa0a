"""Reads each kind of table at one size and at ten times that, to show that the cost is linear.

Each run has a fresh process and one thread, and the best of the turns counts. "seconds" is its
processor time, and "MiB" the most resident memory that it added. "x" is the growth.
"""

import argparse
import ctypes
import io
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import gbt
import memory
import numpy as np
import pyarrow as pa
from binding import lib
from runs import apart

ROW = "{:<22}{:>10}{:>9}{:>9}{:>6}{:>9}{:>9}{:>6}"
READ = ctypes.CFUNCTYPE(ctypes.c_ssize_t, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)

Job = Callable[[], Any]


def load(text: bytes, **options: Any) -> Any:
    settings = lib.struct("gbt_table_options", nthread=1, **options)
    return lib.gbt_table_load_memory(text, len(text), settings)


def read_in_batches(text: bytes, like: Any) -> None:
    """As `gbt predict` reads."""
    source = io.BytesIO(text)
    read = READ(lambda _, out, size: source.readinto((ctypes.c_char * size).from_address(out)))
    settings = lib.struct("gbt_table_options", nthread=1, like=like, features_only=1)
    reader = lib.gbt_table_reader_create(lib.struct("gbt_byte_stream", read=read), settings)
    while lib.gbt_table_reader_next(reader):
        pass


def line(cells: Iterable[Any]) -> bytes:
    return ",".join(map(str, cells)).encode() + b"\n"


def names(columns: int) -> list[str]:
    return ["label", *(f"x{i}" for i in range(1, columns))]


def numbers(rows: int, columns: int) -> bytes:
    return line(i % 97 + 0.25 for i in range(columns)) * rows


def words(count: int) -> list[str]:
    return [f"word {i}" for i in np.random.default_rng(1).permutation(count)]


def categories(count: int, repeats: int) -> bytes:
    return b"label,x\n" + b"".join(line([1, word]) for word in words(count)) * repeats


def csv(rows: int, columns: int) -> Job:
    return partial(load, line(names(columns)) + numbers(rows, columns))


def libsvm(rows: int, columns: int) -> Job:
    entries = " ".join(f"{i * 5}:{i % 97}.25" for i in range(columns))
    return partial(load, f"1 {entries}\n".encode() * rows)


def npy(rows: int, columns: int) -> Job:
    file = io.BytesIO()
    np.save(file, np.ones((rows, columns)))
    return partial(load, file.getvalue(), features_only=1)


def arrow(rows: int, columns: int) -> Job:
    table = pa.table([pa.array(np.ones(rows))] * columns, names(columns))
    return partial(gbt.table_from_arrow, *gbt.exported(table.to_batches(10_000)))


def arrow_dictionary(count: int) -> Job:
    """The batches share one dictionary."""
    column = pa.array(words(count) * 10).dictionary_encode()
    table = pa.table([np.ones(len(column)), column], names(2))
    return partial(gbt.table_from_arrow, *gbt.exported(table.to_batches(1000)))


def by_name(columns: int) -> Job:
    like = load(line(names(columns)) + numbers(2, columns))
    return partial(read_in_batches, line(reversed(names(columns))) + numbers(40, columns), like)


def by_text(count: int) -> Job:
    return partial(read_in_batches, categories(count, 20), load(categories(count, 1)))


# What grows, its smaller count, and what makes the job of a count.
CASES: dict[str, tuple[int, Callable[[int], Job]]] = {
    "csv rows": (50_000, partial(csv, columns=30)),
    "csv columns": (30_000, partial(csv, 50)),
    "csv categories": (50_000, lambda count: partial(load, categories(count, 10))),
    "libsvm rows": (50_000, partial(libsvm, columns=30)),
    "libsvm columns": (30_000, partial(libsvm, 50)),
    "npy rows": (50_000, partial(npy, columns=30)),
    "npy columns": (30_000, partial(npy, 50)),
    "arrow rows": (200_000, partial(arrow, columns=30)),
    "arrow columns": (10_000, partial(arrow, 50)),
    "arrow categories": (30_000, arrow_dictionary),
    "columns by name": (30_000, by_name),
    "categories by text": (50_000, by_text),
}


def measure(job: Job) -> tuple[float, float]:
    peak = memory.watch_host()
    start = time.process_time()
    job()
    return time.process_time() - start, peak() / 2**20


def run_apart(job: Job) -> tuple[float, float]:
    return apart(partial(measure, job)) or sys.exit("a table could not be read")


def compare(name: str, turns: int) -> None:
    count, make = CASES[name]
    jobs = (make(count), make(10 * count))
    small, large = (min(run_apart(job) for _ in range(turns)) for job in jobs)
    seconds = f"{small[0]:.3f}", f"{large[0]:.3f}", f"{large[0] / small[0]:.1f}"
    sizes = f"{small[1]:.1f}", f"{large[1]:.1f}", f"{large[1] / max(small[1], 0.1):.1f}"
    print(ROW.format(name, count, *seconds, *sizes), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="keep the cases whose name has one")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    print(ROW.format("what grows", "from", "seconds", "at 10x", "x", "MiB", "at 10x", "x"))
    for name in CASES:
        if any(word in name for word in options.words or [""]):
            compare(name, options.turns)


if __name__ == "__main__":
    main()
