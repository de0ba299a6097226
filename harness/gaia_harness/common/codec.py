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
_AS_THEY_ARE = frozenset((int, float, bool, types.NoneType))


class Message:
    """A dataclass that travels as one JSON object. A field's key is its name, with - for _."""

    # Whether the object also holds the name of its class.
    is_tagged: ClassVar[bool] = True


M = TypeVar("M", bound=Message)
# Checks what JSON has given, and makes a value of it. Raises ValueError.
_Reader = Callable[[Any], Any]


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
                return typing.cast(M, _reader(typing.cast(Any, kind))(value))
    except (ValueError, OverflowError, RecursionError) as error:
        raise MalformedMessage(str(error)) from None
    raise MalformedMessage(f"expected {' or '.join(kind.__name__ for kind in expected)}")


@functools.cache
def _fields(kind: Any) -> list[tuple[str, str, Any]]:
    """The name, key and annotation of each field."""
    return [(f.name, f.name.replace("_", "-"), f.type) for f in dataclasses.fields(kind)]


def _to_json(value: Any, edit: Callable[[str], str]) -> Any:
    if type(value) in _AS_THEY_ARE:
        return value
    if dataclasses.is_dataclass(value):
        kind: Any = type(value)
        return {key: _to_json(getattr(value, name), edit) for name, key, _ in _fields(kind)}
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
    return value


def _checked(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise ValueError(f"expected {kinds[0].__name__}, not {type(value).__name__}")
    return value


def _read_integer(value: Any) -> Any:
    if _checked(value, int).bit_length() > _MOST_INTEGER_BITS:
        raise ValueError("a number is too large")
    return value


@functools.cache
def _reader(kind: Any) -> _Reader:
    """Made once for each annotation, since replies are read while the GPU is held."""
    if kind is int:
        return _read_integer
    if kind in (str, bool, types.NoneType):
        return lambda value: _checked(value, kind)
    if kind is float:
        return lambda value: float(_checked(value, float, int))
    if kind is Any:
        return lambda value: value
    if origin := typing.get_origin(kind):
        return _generic_reader(origin, typing.get_args(kind))
    if kind is Path or issubclass(kind, Enum):
        return lambda value: kind(_checked(value, str))
    return _dataclass_reader(kind)


def _dataclass_reader(kind: Any) -> _Reader:
    fields = [(name, key, _reader(inner)) for name, key, inner in _fields(kind)]

    def read(value: Any) -> Any:
        _checked(value, dict)
        if missing := [key for _, key, _ in fields if key not in value]:
            raise ValueError(f"{kind.__name__} lacks {', '.join(missing)}")
        return kind(**{name: read_field(value[key]) for name, key, read_field in fields})

    return read


def _generic_reader(origin: Any, arguments: tuple[Any, ...]) -> _Reader:
    if origin in (list, tuple):
        read_item = _reader(arguments[0])
        return lambda value: origin(map(read_item, _checked(value, list)))
    if origin is dict:
        read_key, read_item = map(_reader, arguments)
        return lambda value: {read_key(k): read_item(v) for k, v in _checked(value, dict).items()}
    if origin is Literal:
        return functools.partial(_read_word, arguments)
    if origin in (types.UnionType, typing.Union):
        return _union_reader(arguments)
    raise ValueError(f"no message may hold a {origin}")


def _read_word(words: tuple[Any, ...], value: Any) -> Any:
    if value not in words:
        raise ValueError(f"expected one of {words}")
    return value


def _union_reader(kinds: tuple[Any, ...]) -> _Reader:
    alternatives = list(map(_reader, kinds))

    def read(value: Any) -> Any:
        if value is None and types.NoneType in kinds:
            return None
        for alternative in alternatives:
            with contextlib.suppress(ValueError):
                return alternative(value)
        raise ValueError(f"expected one of {kinds}")

    return read
