"""Reads the C declarations of the preprocessed gbt.h, and returns them as ctypes types.

It knows the few forms that the public API uses. Every pointer but a string is a plain address.
"""

import ctypes
import re
from collections.abc import Iterator
from typing import Any

SCALARS: dict[str, Any] = {
    "void": None,
    "char": ctypes.c_char,
    "bool": ctypes.c_bool,
    "_Bool": ctypes.c_bool,
    "int": ctypes.c_int,
    "unsigned": ctypes.c_uint,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "size_t": ctypes.c_size_t,
    "ptrdiff_t": ctypes.c_ssize_t,
} | {
    f"{sign}int{bits}_t": getattr(ctypes, f"c_{sign}int{bits}")
    for sign in ("", "u")
    for bits in (8, 16, 32, 64)
}


def split_outside_brackets(text: str, separator: str) -> Iterator[str]:
    depth = start = 0
    for at, character in enumerate(text + separator):
        depth += (character in "({") - (character in ")}")
        if character == separator and depth == 0:
            if part := text[start:at].strip():
                yield part
            start = at + 1


class Declarations:
    def __init__(self, header: str) -> None:
        self.types = dict(SCALARS)
        self.constants: dict[str, int] = {}
        self.functions: dict[str, tuple[str, list[str]]] = {}  # Result and parameters, in C.
        for statement in split_outside_brackets(" ".join(header.split()), ";"):
            if re.search("gbt_|GBT_", statement):
                self.read(statement)

    def read(self, statement: str) -> None:
        if match := re.fullmatch(r"(?:typedef )?enum ?(\w*) ?\{(.*)\} ?\w*", statement):
            self.read_enum(match[1], match[2])
        elif match := re.fullmatch(r"(?:typedef )?struct (\w+) ?\{(.*)\} ?\w*", statement):
            self.read_struct(match[1], match[2])
        elif match := re.fullmatch(r"extern (.*?)(\w+) ?\((.*)\)", statement):
            parameters = list(split_outside_brackets(match[3], ","))
            self.functions[match[2]] = match[1], [] if parameters == ["void"] else parameters
        elif statement.startswith("typedef") and "(*" in statement:
            name, kind = self.variable(statement)
            self.types[name] = kind

    def read_enum(self, name: str, body: str) -> None:
        self.types[name] = ctypes.c_int
        value = -1
        for member in split_outside_brackets(body, ","):
            constant, _, given = member.partition("=")
            value = self.number(given) if given else value + 1
            self.constants[constant.strip()] = value

    def read_struct(self, name: str, body: str) -> None:
        fields = []
        for line in split_outside_brackets(body, ";"):
            first, *others = split_outside_brackets(line, ",")
            base = re.sub(r"[*\s]*\w+(\[.*\])?$", "", first)
            fields += [self.variable(text) for text in [first, *(f"{base} {o}" for o in others)]]
        # Without slots, a misspelt field would be set in Python and never reach C.
        self.types[name] = type(name, (ctypes.Structure,), {"_fields_": fields, "__slots__": ()})

    def number(self, text: str) -> int:
        text = text.strip(" ()")
        return self.constants[text] if text in self.constants else int(text, 0)

    def type_of(self, text: str) -> Any:
        words = [word for word in re.findall(r"\w+|\*", text) if word != "const"]
        if words == ["char", "*"]:
            return ctypes.c_char_p
        return ctypes.c_void_p if "*" in words else self.types[words[-1]]

    def variable(self, text: str) -> tuple[str, Any]:
        """The name and type in a declaration such as `const char *names[4]`."""
        if match := re.search(r"\(\*(\w+)\)", text):
            return match[1], ctypes.c_void_p
        match = re.fullmatch(r"(.*?)(\w+)((?:\[.*?\])*)", text)
        assert match, f"cannot read the declaration `{text}`"
        kind = self.type_of(match[1])
        for length in reversed(re.findall(r"\[(.*?)\]", match[3])):
            kind *= self.number(length)
        return match[2], kind
