"""Turn what a user gave into checked settings."""

from collections.abc import Mapping
from dataclasses import fields
from difflib import get_close_matches
from os import PathLike, fspath
from typing import Any, TypeVar, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError

from fairspark.errors import InputError

Settings = TypeVar("Settings")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse(kind: type[Settings], given: Mapping[str, Any]) -> Settings:
    """Check keywords, flags or TOML keys. A list setting also takes one bare value."""
    types = {field.name: field.type for field in fields(kind)}  # type: ignore[arg-type]
    values = {}
    for name, value in given.items():
        if name not in types:
            near = get_close_matches(name, types, n=1)
            hint = f" Did you mean '{near[0]}'?" if near else ""
            raise InputError(f"Unknown setting '{name}'.{hint}")
        if value is not None:
            values[name] = _plain(value, is_list=get_origin(types[name]) is tuple)
    config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
    try:
        # pydantic takes no config for a bare dataclass, but does for a list of them.
        return TypeAdapter(list[kind], config=config).validate_python([values])[0]  # type: ignore[valid-type]
    except ValidationError as error:
        first = error.errors()[0]
        if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
            raise cause from None
        setting = flag(str(first["loc"][1]))
        raise InputError(f"{setting} is {first['input']!r}: {first['msg'].lower()}.") from None


def _plain(value: Any, is_list: bool) -> Any:
    if is_list and isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    if is_list and not isinstance(value, list | tuple):
        return [value]
    return fspath(value) if isinstance(value, PathLike) else value
