"""Reads the settings file, lets flags override it, and explains what is wrong with it."""

import sys
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from catchsort.core.disk.paths import expand_home
from catchsort.core.errors import SettingsError, first_line
from catchsort.core.spelling import suggestion
from catchsort.settings.station import Settings

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 100_000
MAX_LINE = 2000
"""The parser's memory grows with the square of the number of dots in a name."""
MAX_DEPTH = 10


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
    return expand_home(value).absolute() if isinstance(value, Path) else value


def setting_names() -> list[str]:
    """Every setting and table, such as `gate` and `gate.plc.host`."""
    return [prefix + name for prefix, table in _tables().items() for name in table.model_fields]


def _read(path: Path) -> dict[str, Any]:
    try:
        with expand_home(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES or any(len(line) > MAX_LINE for line in data.split(b"\n")):
            raise SettingsError(
                f"{path}: settings are at most {MAX_BYTES // 1000} kB, in lines of {MAX_LINE:,} characters"
            )
        values: dict[str, Any] = tomllib.loads(data.decode("utf-8-sig"))
        _check_values(values, ())
    except OSError as error:
        raise SettingsError(f"{path}: cannot read the settings: {error.strerror}") from None
    except RecursionError:
        raise SettingsError(f"{path}: tables or lists are nested more than {MAX_DEPTH} deep") from None
    except _BadValueError as error:
        raise SettingsError(f"{path}: {error}") from None
    except ValueError as error:
        raise SettingsError(f"{path}: not a UTF-8 TOML file: {first_line(error)}") from None
    return values


class _BadValueError(Exception):
    """A fault that the tables' own checks would miss, or report less clearly."""


def _check_values(value: object, place: tuple[str | int, ...]) -> None:
    if len(place) > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, str) and "\0" in value:
        raise _BadValueError(f"{_dotted(place)}: holds a NUL character")
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        if isinstance(key, str) and _is_misspelt(_dotted(place), key, item):
            raise _BadValueError(_unknown(_dotted(place), key))
        _check_values(item, (*place, key))


def _is_misspelt(table_name: str, key: str, value: object) -> bool:
    """In a table that takes any task as a key: whether this key is rather a setting gone wrong."""
    table = _tables().get(f"{table_name}.")
    if table is None or table.model_config.get("extra") != "allow" or key in table.model_fields:
        return False
    are_classes = all(isinstance(item, str) for item in (value if isinstance(value, list) else [value]))
    return not are_classes or bool(suggestion(key, table.model_fields))


def _explain(error: ValidationError) -> tuple[str, str]:
    """The dotted name of the first bad setting, and one line about it that never quotes its value."""
    # A misspelt name also makes the right one missing, and is the better thing to report.
    first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    name = _dotted(first["loc"])
    if first["type"] == "extra_forbidden":
        return name, _unknown(_dotted(first["loc"][:-1]), str(first["loc"][-1]))
    problem = first["msg"].removeprefix("Value error, ")
    return name, f"{name}: {problem}" if name else problem


def _unknown(table_name: str, key: str) -> str:
    """Suggests a setting of the same table, or else one of this name that was misplaced."""
    prefix = f"{table_name}." if table_name else ""
    table = _tables().get(prefix, Settings)
    hint = suggestion(prefix + key, [prefix + name for name in table.model_fields])
    if not hint and table.model_config.get("extra") == "allow":
        bounds = [repr(name) for name in table.model_fields if key.split("_")[0] in name.split("_")[1:]]
        hint = f"; use {' or '.join(bounds)}" if bounds else "; if it is a task, put its class in quotes"
    if not hint and f"{key}." in _tables():
        hint = f"; [{key}] is a table of its own"
    if not hint and (others := _elsewhere(prefix, key)):
        hint = f"; did you mean {' or '.join(map(repr, others))}?"
    return f"unknown setting {prefix + key!r}{hint}"


def _elsewhere(prefix: str, key: str) -> list[str]:
    """The key in tables within or around this one. A `width` under `[belt]` is not the camera's."""
    tables = (own for own, table in _tables().items() if key in table.model_fields)
    return [own + key for own in tables if own.startswith(prefix) or prefix.startswith(own)]


def _dotted(place: tuple[str | int, ...]) -> str:
    return ".".join(part if part.isprintable() else repr(part) for part in place if isinstance(part, str))


@cache
def _tables() -> dict[str, type[BaseModel]]:
    """Each table's model by the start of its settings' names, such as `gate.plc.`."""

    def within(annotation: Any, prefix: str) -> Iterator[tuple[str, type[BaseModel]]]:
        if arguments := get_args(annotation):
            for argument in arguments:
                yield from within(argument, prefix)
        elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
            yield prefix, annotation
            for name, field in annotation.model_fields.items():
                yield from within(field.annotation, f"{prefix}{name}.")

    return dict(within(Settings, ""))
