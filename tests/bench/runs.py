"""One timed training, in a process of its own."""

import multiprocessing
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import memory
from losses import loss
from trainers import TRAINERS, Job, Predictor

WARM_UP_ROWS = 2000

Result = TypeVar("Result")


@dataclass
class Run:
    seconds: float
    host_bytes: int
    device_bytes: int | None
    loss: float


def held_out_loss(job: Job, predict: Predictor) -> float:
    return loss(job.params["objective"], job.test.y, predict(job.test.x), job.test.query_ids)


def measure(library: str, job: Job) -> Run:
    train = TRAINERS[library]
    train(replace(job, train=job.train[:WARM_UP_ROWS], test=job.test[:WARM_UP_ROWS], rounds=2))
    device_peak = memory.watch_device() if job.on_gpu else None
    host_peak = memory.watch_host()
    start = time.perf_counter()
    predict = train(job)
    seconds = time.perf_counter() - start
    peaks = host_peak(), device_peak() if device_peak else None
    return Run(seconds, *peaks, held_out_loss(job, predict))


def apart(work: Callable[[], Result]) -> Result | None:
    """Forks, so that the data is shared and no library's threads or memory outlive its run."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=lambda: sender.send(work()))
    child.start()
    child.join()
    return receiver.recv() if receiver.poll() else None


def run_apart(library: str, job: Job) -> Run | None:
    return apart(lambda: measure(library, job))


def losses_apart(library: str, jobs: list[Job]) -> list[float] | None:
    return apart(lambda: [held_out_loss(job, TRAINERS[library](job)) for job in jobs])
