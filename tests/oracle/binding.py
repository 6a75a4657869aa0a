"""The whole public API of the shared library in $BUILD/shared, under its C names.

    options = lib.struct("gbt_data_options", weights=weights)
    data = lib.gbt_data_create(lib.gbt_dense(x, *x.shape), labels, options)

Where C wants a pointer, pass an array, a struct, text, a list of texts or structs, a ctypes
function or None. Leave out a final gbt_error: a failure raises GbtError. Constants are lib.GBT_F64
and so on.
"""

import ctypes
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from declarations import Declarations

BUILD = Path(os.environ.get("BUILD", "build"))


class GbtError(Exception):
    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


def to_c(value: Any, kind: Any, keep: list[Any]) -> Any:
    """`value` as C's `kind` takes it. What must outlive the result is added to `keep`."""
    if isinstance(value, str | Path):
        value = str(value).encode()
    if isinstance(value, list):
        item = type(value[0]) if value and not isinstance(value[0], str) else ctypes.c_char_p
        value = (item * len(value))(*(to_c(entry, item, keep) for entry in value))
    keep.append(value)
    if kind is not ctypes.c_void_p or value is None or isinstance(value, int):
        return value
    if isinstance(value, np.ndarray):
        return value.ctypes.data
    if isinstance(value, bytes) or callable(value):
        return ctypes.cast(value, ctypes.c_void_p).value
    return ctypes.addressof(value)


class Library:
    def __init__(self, folder: Path) -> None:
        self.declared = Declarations((folder / "gbt.i").read_text())
        self.shared = ctypes.CDLL(str((folder / "libgbt.so").resolve()))
        self.kept: list[Any] = []  # Structs are copied by value, so no one copy can own this.

    def struct(self, type_name: str, /, **fields: Any) -> Any:
        """A struct that is zero but for `fields`."""
        return self.fill(self.declared.types[type_name](), **fields)

    def fill(self, struct: Any, /, **fields: Any) -> Any:
        """Sets fields of a struct. What they point to stays alive from then on."""
        kinds = dict(struct._fields_)
        for name, value in fields.items():
            setattr(struct, name, to_c(value, kinds[name], self.kept))
        return struct

    def __getattr__(self, name: str) -> Any:
        if name in self.declared.constants:
            return self.declared.constants[name]
        if name not in self.declared.functions:
            raise AttributeError(f"gbt.h declares no {name}")
        setattr(self, name, self.wrap(name))
        return getattr(self, name)

    def wrap(self, name: str) -> Callable[..., Any]:
        result, parameters = self.declared.functions[name]
        function = getattr(self.shared, name)
        function.restype = self.declared.type_of(result)
        function.argtypes = kinds = [self.declared.variable(text)[1] for text in parameters]
        can_fail = bool(parameters) and "gbt_error" in parameters[-1]

        def call(*given: Any) -> Any:
            error = self.struct("gbt_error")
            arguments = (*given, error) if can_fail else given
            keep: list[Any] = []
            value = function(*(to_c(a, k, keep) for a, k in zip(arguments, kinds, strict=True)))
            if error.status != self.GBT_OK:
                status = self.gbt_status_name(error.status)
                raise GbtError(status, error.message.decode(errors="replace"))
            return value.decode() if isinstance(value, bytes) else value

        return call


lib = Library(BUILD / "shared")
