"""The settings as a result stores them."""

import re
from dataclasses import asdict
from typing import Any

_HIDDEN = "(hidden)"
_PLAIN_OPTIONS = {
    "format", "header", "sep", "delimiter", "quote", "escape", "comment", "encoding", "compression",
    "multiline", "mergeschema", "basepath", "pathglobfilter", "recursivefilelookup", "versionasof",
    "timestampasof", "snapshot-id", "as-of-timestamp", "branch", "tag",
}  # fmt: skip


def without_secrets(settings: Any) -> dict[str, Any]:
    """Any reader option may be a credential, so only those known not to be keep their value."""
    stored = asdict(settings)
    for name, value in stored.items():
        if name.endswith("_options"):
            stored[name] = [_option(pair) for pair in value]
        elif isinstance(value, str):
            stored[name] = _address(value)
    return stored


def _option(pair: str) -> str:
    key, _, value = pair.partition("=")
    return f"{key}={_address(value) if key.strip().lower() in _PLAIN_OPTIONS else _HIDDEN}"


def _address(text: str) -> str:
    """A URI without its password and its query, which may hold a signed token."""
    text = re.sub(r"(?<=://)[^/@:]*:[^@]*@", f"{_HIDDEN}@", text)
    return re.sub(r"(://[^?]*\?).*=.*", rf"\1{_HIDDEN}", text)
