"""The command line's flags and the TOML keys, both derived from the settings."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import Field
from pathlib import Path
from typing import Any, NamedTuple

from fairspark import __version__
from fairspark.errors import InputError
from fairspark.settings.catalog import JOBS
from fairspark.settings.option import by_topic, describe
from fairspark.settings.parsing import flag, is_list

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_REDRAW = "Draw a stored result's report.html again."


class Command(NamedTuple):
    job: str
    flags: dict[str, object]
    config: str | None
    shows_traceback: bool

    def settings(self) -> dict[str, object]:
        """As given, with the flags over the keys of the --config file."""
        return (_read_config(self.config) if self.config else {}) | self.flags


def read_command(arguments: Sequence[str] | None = None) -> Command:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser("fairspark", description="PageRank fairness on Spark.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="job", required=True, metavar="JOB")
    for name, settings in JOBS.items():
        command = commands.add_parser(
            name,
            help=settings.__doc__,
            description=settings.__doc__,
            usage=f"fairspark {name} [flags]",
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        command.add_argument("--config", metavar="FILE", help="A TOML file of settings. Flags win.")
        if name in arguments:  # to add every job's flags would slow each start
            for topic, own in by_topic(settings).items():
                _add_group(command, topic, own)
    report = commands.add_parser("report", help=_REDRAW, description=_REDRAW)
    report.add_argument("folder", metavar="DIR", help="The folder of a finished run.")
    for command in commands.choices.values():
        command.add_argument("--traceback", action="store_true", help="Show a failure's stack.")
    flags = vars(parser.parse_args(arguments))
    job, config = flags.pop("job"), flags.pop("config", None)
    shows_traceback = flags.pop("traceback", False)
    return Command(job, flags, config, shows_traceback)


def default_of(field: Field[Any]) -> str:
    """As it would be typed. Empty for a switch, and where the description says it."""
    if field.default is None or field.type is bool:
        return ""
    values = field.default if isinstance(field.default, tuple) else [field.default]
    return " ".join(map(str, values))


def _add_group(command: argparse.ArgumentParser, topic: str, settings: list[Field[Any]]) -> None:
    add = command.add_argument_group(topic).add_argument
    for field in settings:
        text = describe(field) + (f" Default: {default}." if (default := default_of(field)) else "")
        text = text.replace("%", "%%")
        if field.type is bool:
            add(flag(field.name), action=argparse.BooleanOptionalAction, help=text)
        else:
            add(flag(field.name), nargs="+" if is_list(field) else None, metavar="X", help=text)


def _read_config(path: str) -> dict[str, Any]:
    try:
        keys = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the --config file {path}: {error}") from None
    return {key.replace("-", "_"): value for key, value in keys.items()}
