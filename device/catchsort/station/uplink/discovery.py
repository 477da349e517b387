"""Describes a station to Home Assistant, as one MQTT device."""

import hashlib
import json
import re
from importlib.metadata import version

from catchsort.protocol.topics import topic

STATUS_TOPIC = "homeassistant/status"

_COUNTS = {
    "total": "Animals in lot",
    "healthy": "Healthy",
    "sick": "Sick",
    "unknown_health": "Not judged",
    "male": "Males",
    "female": "Females",
}


def announcement(station: str) -> tuple[str, str]:
    """The discovery topic and its payload."""
    # Ids allow few characters, so a hash keeps apart names that differ only in the others.
    digest = hashlib.sha256(station.encode()).hexdigest()[:8]
    device = f"catchsort_{re.sub('[^a-zA-Z0-9_-]', '_', station)}_{digest}"

    def entity(platform: str, name: str, source: str, value: str, **more: object) -> dict[str, object]:
        template = f"{{{{ {value} }}}}"
        return {
            "platform": platform,
            "name": name,
            "state_topic": topic(station, source),
            "value_template": template,
            **more,
        }

    while_up = {
        "availability_topic": topic(station, "status"),
        "availability_template": "{{ 'offline' if value_json.state == 'offline' else 'online' }}",
    }
    components = {
        "state": entity("sensor", "State", "status", "value_json.state"),
        "reason": entity("sensor", "Reason", "status", "(value_json.reason or 'none')[:255]"),
        "lot": entity("sensor", "Lot", "totals", "value_json.lot or 'none'"),
        **{
            field: entity(
                "sensor", name, "totals", f"value_json.{field}", state_class="measurement", **while_up
            )
            for field, name in _COUNTS.items()
        },
        "backlog": entity(
            "sensor", "Backlog", "status", "value_json.backlog", entity_category="diagnostic", **while_up
        ),
        "alarm": entity(
            "binary_sensor", "Alarm", "alarm", "'ON' if value_json.active else 'OFF'", device_class="problem"
        ),
    }
    config = {
        "device": {"identifiers": [device], "name": station, "manufacturer": "Catchsort", "model": "Station"},
        "origin": {"name": "catchsort", "sw_version": version("catchsort")},
        "components": {key: {**part, "unique_id": f"{device}_{key}"} for key, part in components.items()},
        "qos": 1,
    }
    return f"homeassistant/device/{device}/config", json.dumps(config)
