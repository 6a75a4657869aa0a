"""Times a round on the GPU with all bins on it, as the only rank, and with half its bins paged."""

import argparse
import ctypes
from typing import Any

import gbt
from binding import lib
from workloads import WORKLOADS

POINTER, SIZE = ctypes.c_void_p, ctypes.c_size_t
ALL_REDUCE = ctypes.CFUNCTYPE(ctypes.c_int, POINTER, POINTER, SIZE)
ALL_GATHER = ctypes.CFUNCTYPE(ctypes.c_int, POINTER, POINTER, SIZE, POINTER)


def all_reduce(_user: int, _values: int, _count: int) -> int:
    return 0


def all_gather(_user: int, mine: int, size: int, gathered: int) -> int:
    ctypes.memmove(gathered, mine, size)
    return 0


def milliseconds_a_round(params: Any, data: gbt.Data) -> float:
    """The first round allocates and uploads, so it is left out."""
    trainer = lib.gbt_trainer_create(params, data.handle, None)
    seconds = []
    while not lib.gbt_trainer_done(trainer):
        lib.gbt_trainer_step(trainer)
        usage = lib.gbt_trainer_usage(trainer)
        seconds.append(usage.gradient_seconds + usage.growing_seconds)
    lib.gbt_trainer_free(trainer)
    return float(1000 * (seconds[-1] - seconds[0]) / (len(seconds) - 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="gpu-tall", choices=WORKLOADS)
    workload = WORKLOADS[parser.parse_args().workload]
    table = workload.make()[: workload.train_rows]
    data = gbt.Data(table.x, table.y)
    settings = workload.params | {"device": "gpu", "num_round": 21}
    ways = {
        "whole": gbt.make_params(settings),
        "as a rank": gbt.make_params(settings),
        "half paged": gbt.make_params(settings | {"device_bin_bytes": table.x.size // 2}),
    }
    callbacks = {"all_reduce": ALL_REDUCE(all_reduce), "all_gather": ALL_GATHER(all_gather)}
    lib.fill(ways["as a rank"].collective, size=1, **callbacks)
    for name, params in ways.items():
        print(f"{name:<12}{milliseconds_a_round(params, data):8.1f} ms a round", flush=True)


if __name__ == "__main__":
    main()
