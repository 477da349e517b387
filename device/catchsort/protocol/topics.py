"""Topic names: `catchsort/<station>/<name>`. A station's name is always one level, whatever it contains."""

from urllib.parse import quote, unquote

ROOT = "catchsort"


def topic(station: str, name: str) -> str:
    level = "".join(quote(char, safe="") if _is_special(char) else char for char in station)
    return f"{ROOT}/{level}/{name}"


def every_station(name: str) -> str:
    """A subscription to one topic of all stations."""
    return f"{ROOT}/+/{name}"


def split_topic(full: str) -> tuple[str, str] | None:
    """The station and name that `topic` was given, or None for a topic that it cannot have made."""
    levels = full.split("/")
    if len(levels) != 3 or not levels[1]:
        return None
    station, name = unquote(levels[1]), levels[2]
    return (station, name) if topic(station, name) == full else None


def _is_special(char: str) -> bool:
    return char in "/+#%" or not char.isprintable()
