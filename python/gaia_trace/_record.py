"""Builds frozen dataclasses from JSON objects, as their annotations direct."""

import dataclasses
from collections.abc import Mapping
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

RecordType = TypeVar("RecordType", bound="Record")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Record:
    """An object of the report. Keys that have no field of their own are in `extra`."""

    extra: Mapping[str, Any] = dataclasses.field(default_factory=dict, repr=False)

    @classmethod
    def from_dict(cls: type[RecordType], data: Mapping[str, Any]) -> RecordType:
        types = {each.name: each.type for each in dataclasses.fields(cls) if each.name != "extra"}
        known = {key: _convert(types[key], data[key]) for key in data if key in types}
        extra = {key: data[key] for key in data if key not in types}
        try:
            return cls(**known, extra=extra)
        except TypeError as error:
            raise ValueError(f"this is no {cls.__name__} of gaia-trace: {error}") from None


def _convert(hint: Any, value: Any) -> Any:
    if value is None:
        return None
    origin = get_origin(hint)
    if origin is UnionType:  # always X | None
        return _convert(get_args(hint)[0], value)
    if origin is tuple:
        return tuple(_convert(get_args(hint)[0], item) for item in value)
    if origin is None and issubclass(hint, Record):
        return hint.from_dict(value)
    return value
