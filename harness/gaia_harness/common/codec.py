"""Dataclasses to JSON and back. Every value that is read is checked against its annotation."""

import contextlib
import dataclasses
import functools
import json
import types
import typing
from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

_TAG = "message"
_MOST_INTEGER_BITS = 64


class Message:
    """A dataclass that travels as one JSON object. A field's key is its name, with - for _."""

    # Whether the object also holds the name of its class.
    is_tagged: ClassVar[bool] = True


M = TypeVar("M", bound=Message)


class MalformedMessage(ValueError):
    pass


def encode(message: Message, edit_text: Callable[[str], str] = str) -> bytes:
    """`edit_text` is applied to every string but paths and fixed words."""
    tag = {_TAG: type(message).__name__} if message.is_tagged else {}
    return json.dumps(tag | _to_json(message, edit_text)).encode()


def decode(line: bytes, expected: Sequence[type[M]]) -> M:
    """Raises MalformedMessage unless the line is one of the `expected` messages."""
    try:
        value = json.loads(line)
        tag = _checked(value, dict).get(_TAG)
        for kind in expected:
            if not kind.is_tagged or tag == kind.__name__:
                return _from_json(value, kind)
    except (ValueError, OverflowError, RecursionError) as error:
        raise MalformedMessage(str(error)) from None
    raise MalformedMessage(f"expected {' or '.join(kind.__name__ for kind in expected)}")


@functools.cache
def _fields(kind: Any) -> list[tuple[str, str, Any]]:
    """The name, key and annotation of each field."""
    return [(f.name, f.name.replace("_", "-"), f.type) for f in dataclasses.fields(kind)]


def _to_json(value: Any, edit: Callable[[str], str]) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, str):
        return edit(value)
    if isinstance(value, list | tuple):
        return [_to_json(item, edit) for item in value]
    if isinstance(value, dict):
        return {_to_json(key, edit): _to_json(item, edit) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        kind: Any = type(value)
        return {key: _to_json(getattr(value, name), edit) for name, key, _ in _fields(kind)}
    return value


def _checked(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise ValueError(f"expected {kinds[0].__name__}, not {type(value).__name__}")
    return value


def _from_json(value: Any, kind: Any) -> Any:
    if kind is int and _checked(value, int).bit_length() > _MOST_INTEGER_BITS:
        raise ValueError("a number is too large")
    if kind in (str, int, bool, types.NoneType):
        return _checked(value, kind)
    if kind is float:
        return float(_checked(value, float, int))
    if kind is Any:
        return value
    if origin := typing.get_origin(kind):
        return _generic_from_json(value, origin, typing.get_args(kind))
    if kind is Path or issubclass(kind, Enum):
        return kind(_checked(value, str))
    _checked(value, dict)
    if missing := [key for _, key, _ in _fields(kind) if key not in value]:
        raise ValueError(f"{kind.__name__} lacks {', '.join(missing)}")
    return kind(**{name: _from_json(value[key], inner) for name, key, inner in _fields(kind)})


def _generic_from_json(value: Any, origin: Any, arguments: tuple[Any, ...]) -> Any:
    if origin in (list, tuple):
        return origin(_from_json(item, arguments[0]) for item in _checked(value, list))
    if origin is dict:
        items = _checked(value, dict).items()
        return {_from_json(k, arguments[0]): _from_json(v, arguments[1]) for k, v in items}
    if origin is Literal and value in arguments:
        return value
    if origin in (types.UnionType, typing.Union):
        for alternative in arguments:
            with contextlib.suppress(ValueError):
                return _from_json(value, alternative)
    raise ValueError(f"expected one of {arguments}")
