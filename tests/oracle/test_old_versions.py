"""Each version of XGBoost reads what gbt writes, as far as that version knows the model's kind.

OLD_PYTHONS lists interpreters that have other versions, with spaces between them.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import gbt
import numpy as np
from harness import cases, scratch
from record_models import OBJECTIVES, STRUCTURES

FIXTURES = Path("tests/formats/fixtures")


def recorded(version):
    for block in (FIXTURES / f"xgboost-{version}.txt").read_text().split("\n\n")[1:]:
        yield dict(line.split(" ", 1) for line in block.splitlines())


def write_models(folder):
    """Yields each file's name, the first version that should read it, and our predictions."""
    folder.mkdir(exist_ok=True)
    # Up to 3.0, all outputs share one intercept.
    for case in [*recorded("3.0.5"), *recorded("3.4.2")]:
        _, version, kind = case["name"].split()
        scratch("theirs.json").write_text(case["json"])
        model = gbt.load(scratch("theirs.json"))
        rows = np.array(case["rows"].split(), np.float32).reshape(-1, 3)
        stem = f"{version}-{kind.replace(':', '-')}"
        np.save(folder / f"{stem}.npy", rows)
        since = (STRUCTURES | OBJECTIVES)[kind][0]
        if '"base_score":"[' in model.save(folder / f"{stem}.json").read_text():
            since = max(since, (3, 1))
        model.save(folder / f"{stem}.ubj")
        for suffix in ("json", "ubj"):
            yield f"{stem}.{suffix}", since, model.predict(rows).ravel()


@cases([sys.executable, *os.environ.get("OLD_PYTHONS", "").split()])
def test_reads_what_we_write(python):
    models = list(write_models(scratch("models")))
    command = [python, "tests/oracle/old_xgboost.py", scratch("models")]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    for name, since, ours in models:
        if tuple(report["version"]) >= since:
            theirs = report["answers"][name]
            assert theirs is not None, f"{name} was refused"
            np.testing.assert_allclose(theirs, ours, rtol=1e-6, atol=1e-6, err_msg=name)
