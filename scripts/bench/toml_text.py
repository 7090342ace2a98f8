"""Writes TOML, which the standard library only reads."""

import json
from collections.abc import Mapping


def _value(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_pairs(value)) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def _pairs(values: Mapping[str, object]) -> list[str]:
    return [f"{json.dumps(key)} = {_value(value)}" for key, value in values.items()]


def table(header: str, values: Mapping[str, object]) -> str:
    return "\n".join([header, *_pairs(values), "", ""])
