"""Writes the fixtures that `make test` replays; see tests/support/fixture.h."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    numbers = np.asarray(value, np.float32).ravel() + np.float32(0)
    return " ".join(str(number).removesuffix(".0") for number in numbers)


def write_fixture(path: Path, peer: str, blocks: Iterable[dict[str, Any]]) -> None:
    """The first block holds what the cases share, and may be empty."""
    heading = f"# Answers of {peer}, written by tests/oracle/{Path(sys.argv[0]).name}.\n"
    texts = ("".join(f"{key} {text_of(value)}\n" for key, value in b.items()) for b in blocks)
    path.write_text(heading + "\n".join(texts), encoding="utf-8")
