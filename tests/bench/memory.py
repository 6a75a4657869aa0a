"""The most memory that a stretch of code holds beyond what was held before it, in bytes."""

import contextlib
import ctypes
import os
import re
import threading
from collections.abc import Callable
from pathlib import Path

SAMPLE_SECONDS = 0.01


def process_status(field: str) -> int:
    """A size from the kernel's account of this process, or 0 where it keeps none."""
    match = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(match[1]) * 1024 if match else 0


class SampledPeak:
    """Reads a gauge in the background. A spike between two samples goes unseen."""

    def __init__(self, read: Callable[[], int]) -> None:
        self.read = read
        self.before = self.most = read()
        self.stopped = threading.Event()
        self.sampler = threading.Thread(target=self.sample, daemon=True)
        self.sampler.start()

    def sample(self) -> None:
        while not self.stopped.wait(SAMPLE_SECONDS):
            self.most = max(self.most, self.read())

    def stop(self) -> int:
        self.stopped.set()
        self.sampler.join()
        return max(self.most, self.read()) - self.before


def watch_host() -> Callable[[], int]:
    """Starts watching resident memory, and returns what ends that and gives the peak."""
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)  # Or free pages that glibc kept would hide new use.
    try:
        Path("/proc/self/clear_refs").write_text("5")  # Resets the kernel's high-water mark.
    except OSError:
        return SampledPeak(lambda: process_status("VmRSS")).stop
    before = process_status("VmRSS")
    return lambda: process_status("VmHWM") - before


def watch_device() -> Callable[[], int] | None:
    """The same for the first visible NVIDIA card, which must have no other user."""
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return None
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")[0]
    index = int(first) if first.isdigit() else 0
    card = ctypes.c_void_p()
    if nvml.nvmlInit_v2() != 0 or nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(card)):
        return None

    def used() -> int:
        total_free_used = (ctypes.c_ulonglong * 3)()
        nvml.nvmlDeviceGetMemoryInfo(card, total_free_used)
        return int(total_free_used[2])

    return SampledPeak(used).stop
