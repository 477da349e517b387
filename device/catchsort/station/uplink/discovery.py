"""Describes a station to Home Assistant, as one MQTT device."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence

from catchsort.core.types import LABELS, Task
from catchsort.protocol.events import Status, Totals
from catchsort.protocol.link import Link
from catchsort.protocol.topics import topic

STATUS_TOPIC = "homeassistant/status"

Entity = dict[str, object]

_COUNTS = {
    "total": "Animals in lot",
    "healthy": "Healthy",
    "sick": "Sick",
    "unknown_health": "Not judged",
    "male": "Males",
    "female": "Females",
}
_MEAN_LENGTH = "(value_json.length_sum_mm / value_json.measured) | round(1) if value_json.measured else None"
_MEAN_WEIGHT = "(value_json.weight_sum_g / value_json.weighed) | round(1) if value_json.weighed else None"
_BIOMASS = (
    "(value_json.weight_sum_g / value_json.weighed * value_json.total / 1000) | round(3) "
    "if value_json.weighed else None"
)


class Discovery:
    """Announces the station at each connection, and when it gains or loses a task or a measurement."""

    def __init__(self, station: str, link: Link) -> None:
        self._station, self._link = station, link
        self._told: object = None
        self._measured = self._weighed = False
        self._announced: set[str] = set()

    def repeat(self) -> None:
        self._told = None

    def update(self, status: Status, totals: Totals | None) -> None:
        if totals is not None:
            self._measured |= totals.measured > 0
            self._weighed |= totals.weighed > 0
        news = self._link.connections, status.tasks, self._measured, self._weighed
        if news == self._told:
            return
        self._told, station = news, self._station
        device = f"catchsort_{_identifier(station)}"
        present = entities(station, status.tasks, lengths=self._measured, weights=self._weighed)
        # An entity with nothing but its platform is removed.
        components: dict[str, Entity] = {key: {"platform": "sensor"} for key in sorted(self._announced)}
        components |= {key: {**entity, "unique_id": f"{device}_{key}"} for key, entity in present.items()}
        self._announced = set(present)
        config = {
            "device": {
                "identifiers": [device],
                "name": station,
                "manufacturer": "Catchsort",
                "model": "Station",
            },
            "origin": {"name": "catchsort", "sw_version": status.version},
            "components": components,
            "qos": 1,
        }
        self._link.publish(f"homeassistant/device/{device}/config", json.dumps(config), retain=True)


def entities(
    station: str, tasks: Mapping[Task, Sequence[str]], *, lengths: bool, weights: bool
) -> dict[str, Entity]:
    """Figures come from `totals`, since a sensor that changed with each animal would flood the history."""

    def entity(name: str, source: str, value: str, platform: str = "sensor", **more: object) -> Entity:
        return {
            "platform": platform,
            "name": name,
            "state_topic": topic(station, source),
            "value_template": f"{{{{ {value} }}}}",
            **more,
        }

    def figure(name: str, value: str, **more: str) -> Entity:
        return entity(name, "totals", value, "sensor", state_class="measurement", **while_up, **more)

    while_up = {
        "availability_topic": topic(station, "status"),
        "availability_template": "{{ 'offline' if value_json.state == 'offline' else 'online' }}",
    }
    alarm = "'ON' if value_json.active else 'OFF'"
    found = {
        "state": entity("State", "status", "value_json.state"),
        "reason": entity("Reason", "status", "(value_json.reason or 'none')[:255]"),
        "lot": entity("Lot", "totals", "value_json.lot or 'none'"),
        **{field: figure(name, f"value_json.{field}") for field, name in _COUNTS.items()},
        "backlog": entity(
            "Backlog", "status", "value_json.backlog", entity_category="diagnostic", **while_up
        ),
        "alarm": entity("Alarm", "alarm", alarm, "binary_sensor", device_class="problem"),
    }
    if lengths:
        found["mean_length"] = figure("Mean length", _MEAN_LENGTH, unit_of_measurement="mm")
    if weights:
        found["mean_weight"] = figure("Mean weight", _MEAN_WEIGHT, unit_of_measurement="g")
        found["biomass"] = figure("Biomass", _BIOMASS, unit_of_measurement="kg")
    for task, classes in tasks.items():
        for name in () if task in LABELS else classes:
            count = f"value_json.tasks.get({_literal(task)}, dict()).get({_literal(name)}, 0)"
            found[_identifier(f"{task}/{name}")] = figure(f"{task}: {name}", count)
    return found


def _identifier(name: str) -> str:
    """Ids allow few characters, so a hash keeps apart names that differ only in the others."""
    return f"{re.sub('[^a-zA-Z0-9_-]', '_', name)}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _literal(text: str) -> str:
    """A string in a Jinja template, which stays text whatever it holds."""
    return "'" + "".join(char if char.isalnum() else f"\\U{ord(char):08x}" for char in text) + "'"
