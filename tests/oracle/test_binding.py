"""The binding that the other tests use agrees with the C compiler."""

import ctypes
import os
import subprocess

import gbt
import numpy as np
from binding import GbtError, lib
from harness import scratch


def test_layouts_and_constants_are_the_compilers():
    facts = [f"{name} == {value}" for name, value in lib.declared.constants.items()]
    for name, kind in lib.declared.types.items():
        for field, _ in getattr(kind, "_fields_", []):
            facts.append(f"sizeof({name}) == {ctypes.sizeof(kind)}")
            facts.append(f"offsetof({name}, {field}) == {getattr(kind, field).offset}")
    assert any("gbt_data_options, weights" in fact for fact in facts)
    source = scratch("layouts.c")
    source.write_text('#include "gbt.h"\n' + "".join(f'_Static_assert({f}, "");\n' for f in facts))
    subprocess.run([os.environ.get("CC", "cc"), "-I.", "-fsyntax-only", source], check=True)


def test_every_declared_function_is_in_the_library():
    assert all(callable(getattr(lib, name)) for name in lib.declared.functions)


def test_a_failure_raises_with_its_message():
    try:
        gbt.Data(np.zeros((2, 1)), [0, 1], weights=[1, -1])
    except GbtError as error:
        assert error.status == "GBT_ERROR_DATA" and "row 1" in str(error)
    else:
        raise AssertionError("a negative weight was taken")
