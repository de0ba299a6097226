"""Reading the YAML and JSON that describe a problem, with errors that name the file and the key."""

import importlib
import json
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from ..common.errors import UsageError

_REQUIRED: Any = object()
_NOUNS = {
    dict: "a mapping",
    list: "a list",
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    type(None): "null",
}


def read_bytes(path: Path) -> bytes:
    try:
        # The source view redirects this function, and on some Pythons not Path's own.
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def text_of(content: bytes, path: Path) -> str:
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text") from None


def require_library(module: str, package: str, path: Path) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise UsageError(
            f"reading {path} needs {package}, which {sys.executable} lacks; install it with pip"
        ) from None


class Fields:
    """A mapping from a file. `where` says which, for messages."""

    def __init__(self, values: Any, where: str) -> None:
        if not isinstance(values, dict):
            raise UsageError(f"{where} must be a mapping")
        self.values: dict[str, Any] = values
        self.where = where

    @classmethod
    def from_json(cls, text: str, where: str) -> "Fields":
        try:
            return cls(json.loads(text), where)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{where} is not valid JSON: {error}") from None

    @classmethod
    def from_yaml(cls, path: Path) -> "Fields":
        yaml = require_library("yaml", "PyYAML", path)
        try:
            return cls(yaml.safe_load(text_of(read_bytes(path), path)), str(path))
        except yaml.YAMLError as error:
            raise UsageError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None

    def fault(self, text: str) -> UsageError:
        return UsageError(f"{self.where}: {text}")

    def get(self, key: str, *kinds: type, default: Any = _REQUIRED) -> Any:
        """Null counts as missing, unless it is among the kinds."""
        value = self.values.get(key)
        if type(value) in kinds or (type(value) is int and float in kinds):
            return value
        if value is not None:
            raise self.fault(f"`{key}` must be {' or '.join(_NOUNS[kind] for kind in kinds)}")
        if default is _REQUIRED:
            raise self.fault(f"`{key}` is missing")
        return default

    def strings(self, key: str, default: Any = _REQUIRED) -> list[str]:
        values = self.get(key, list, default=default)
        if not all(isinstance(value, str) for value in values):
            raise self.fault(f"`{key}` must be a list of strings")
        return list(values)

    def part(self, key: str, default: Any = _REQUIRED) -> "Fields":
        return Fields(self.get(key, dict, default=default), f"{self.where}, in `{key}`")

    def named_parts(self, key: str, default: Any = _REQUIRED) -> dict[str, "Fields"]:
        values = self.get(key, dict, default=default)
        return {name: Fields(v, f"{self.where}, in `{key}.{name}`") for name, v in values.items()}

    def listed_parts(self, key: str, default: Any = _REQUIRED) -> list["Fields"]:
        values = self.get(key, list, default=default)
        return [Fields(v, f"{self.where}, in `{key}[{n}]`") for n, v in enumerate(values)]
