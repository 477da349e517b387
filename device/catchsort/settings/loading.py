"""Reads the settings file, lets flags override it, and explains what is wrong with it."""

import difflib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import (
    BaseModel,
    ValidationError,
)

from catchsort.cameras import CameraSettings
from catchsort.core.errors import SettingsError
from catchsort.settings.belt import BeltSettings
from catchsort.settings.broker import BrokerSettings
from catchsort.settings.gate import GateSettings
from catchsort.settings.lanes import LaneSettings, Rule
from catchsort.settings.station import Settings
from catchsort.settings.storage import StorageSettings
from catchsort.settings.weight import WeightSettings

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def load_settings(path: Path | None = None, flags: Mapping[str, object] | None = None) -> Settings:
    """The settings in `path`, or the defaults without one.

    `flags` maps dotted names, such as `broker.url`, to values that win; None and () mean not given.
    """
    values = _read(path) if path else {}
    if isinstance(values.get("broker"), str):
        values["broker"] = {"url": values["broker"]}
    given = {name: value for name, value in (flags or {}).items() if value not in (None, ())}
    for name, value in given.items():
        table, _, key = name.rpartition(".")
        target = values.setdefault(table, {}) if table else values
        if isinstance(target, dict):
            target[key] = _from_here(value)
    try:
        settings = Settings.model_validate(values, context=path.absolute().parent if path else None)
    except ValidationError as error:
        name, problem = _explain(error)
        in_file = path and not any(f"{name}.".startswith(f"{flag}.") for flag in given)
        raise SettingsError(f"{path}: {problem}" if in_file else problem) from None
    return settings.model_copy(update={"source": given["source"]}) if "source" in given else settings


def _from_here(value: object) -> object:
    """Paths in flags start from the working folder, not from the settings file's."""
    if isinstance(value, list | tuple):
        return [_from_here(item) for item in value]
    return value.expanduser().absolute() if isinstance(value, Path) else value


def _read(path: Path) -> dict[str, Any]:
    try:
        values: dict[str, Any] = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{path}: cannot read the settings: {error.strerror}") from None
    except ValueError as error:
        raise SettingsError(f"{path}: not a UTF-8 TOML file: {error}") from None
    return values


def _explain(error: ValidationError) -> tuple[str, str]:
    """The dotted name of the first bad setting, and one line about it that never quotes its value."""
    # A misspelt name also makes the right one missing, and is the better thing to report.
    first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    name = ".".join(part for part in first["loc"] if isinstance(part, str))
    if first["type"] == "extra_forbidden":
        names = _setting_names()
        close = [known for known in names if known.rpartition(".")[2] == first["loc"][-1]]
        close = close or difflib.get_close_matches(name, names, n=1)
        return name, f"unknown setting {name!r}" + (f"; did you mean '{close[0]}'?" if close else "")
    problem = first["msg"].removeprefix("Value error, ")
    return name, f"{name}: {problem}" if name else problem


def _setting_names() -> list[str]:
    tables: dict[str, type[BaseModel]] = {
        "": Settings,
        "camera.": CameraSettings,
        "belt.": BeltSettings,
        "broker.": BrokerSettings,
        "gate.": GateSettings,
        "lanes.": LaneSettings,
        "lanes.rules.": Rule,
        "weight.": WeightSettings,
        "storage.": StorageSettings,
    }
    return [prefix + name for prefix, table in tables.items() for name in table.model_fields]
