"""The building blocks of a schema. Each writes one kind of value as JSON, and reads it back.

Reading refuses anything unexpected with a ValueError, as the file may come from anywhere.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any


@dataclass(frozen=True, slots=True)
class Codec:
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def _unexpected(value: object, expected: str) -> ValueError:
    return ValueError(f"{str(value)[:60]!r} is not {expected}")


def scalar(*types: type) -> Codec:
    """A value that JSON holds as it is, and that has one of these exact types."""

    def read(value: Any) -> Any:
        # Other JSON writers turn 2.0 into 2.
        if type(value) is int and int not in types and float in types:
            return float(value)
        if type(value) not in types:
            raise _unexpected(value, f"of type {' or '.join(kind.__name__ for kind in types)}")
        if type(value) is float and not math.isfinite(value):
            raise _unexpected(value, "finite")
        if type(value) is str:
            value.encode()  # JSON can spell half a character, which no other format can hold.
        return value

    return Codec(lambda value: value, read)


def choice(options: type[StrEnum]) -> Codec:
    return Codec(str, options)


def optional(codec: Codec) -> Codec:
    return Codec(
        lambda value: None if value is None else codec.write(value),
        lambda value: None if value is None else codec.read(value),
    )


def sequence(item: Codec) -> Codec:
    """A tuple, as a list."""

    def read(values: Any) -> tuple[Any, ...]:
        if not isinstance(values, list):
            raise _unexpected(values, "a list")
        return tuple(map(item.read, values))

    return Codec(lambda values: list(map(item.write, values)), read)


def unordered(item: Codec) -> Codec:
    """A frozenset, as a sorted list."""
    listed = sequence(item)
    return Codec(
        lambda values: listed.write(sorted(values)),
        lambda values: frozenset(listed.read(values)),
    )


def mapping(key: Codec, item: Codec) -> Codec:
    """A dict, as a list of pairs, so that its keys keep their type and their order."""

    def read_pair(pair: Any) -> tuple[Any, Any]:
        if not isinstance(pair, list) or len(pair) != 2:
            raise _unexpected(pair, "a pair")
        return key.read(pair[0]), item.read(pair[1])

    pairs = sequence(Codec(lambda pair: [key.write(pair[0]), item.write(pair[1])], read_pair))
    return Codec(lambda given: pairs.write(given.items()), lambda saved: dict(pairs.read(saved)))


def record(
    build: Callable[..., Any], keys: Mapping[str, Codec], attributes: Mapping[str, str] = {}
) -> Codec:
    """An object with exactly these keys.

    Each key is saved from the attribute of the same name, unless `attributes` gives another.
    """
    fields = [(key, attributes.get(key, key), codec) for key, codec in keys.items()]

    def write(value: Any) -> dict[str, Any]:
        return {key: codec.write(getattr(value, name)) for key, name, codec in fields}

    def read(saved: Any) -> Any:
        if not isinstance(saved, dict) or saved.keys() != keys.keys():
            raise _unexpected(saved, f"an object with the keys {', '.join(keys)}")
        return build(**{name: codec.read(saved[key]) for key, name, codec in fields})

    return Codec(write, read)


def tagged(variants: Mapping[str, tuple[type, Codec]]) -> Codec:
    """One of several records, told apart by the key "type"."""
    tags = {kind: tag for tag, (kind, _) in variants.items()}

    def write(value: Any) -> dict[str, Any]:
        tag = tags[type(value)]
        return {"type": tag, **variants[tag][1].write(value)}

    def read(saved: Any) -> Any:
        if not isinstance(saved, dict) or saved.get("type") not in variants:
            raise _unexpected(saved, f"one of {', '.join(variants)}")
        rest = {key: value for key, value in saved.items() if key != "type"}
        return variants[saved["type"]][1].read(rest)

    return Codec(write, read)
