"""A station's settings: one TOML file, which flags override."""

from catchsort.settings.belt import BeltSettings
from catchsort.settings.broker import BROKER_PORTS, BrokerSettings
from catchsort.settings.gate import GateSettings
from catchsort.settings.lanes import LaneSettings, Rule
from catchsort.settings.loading import load_settings
from catchsort.settings.station import SYSTEM_SETTINGS, Settings, default_state
from catchsort.settings.storage import StorageSettings
from catchsort.settings.weight import WeightSettings

__all__ = [
    "BROKER_PORTS",
    "SYSTEM_SETTINGS",
    "BeltSettings",
    "BrokerSettings",
    "GateSettings",
    "LaneSettings",
    "Rule",
    "Settings",
    "StorageSettings",
    "WeightSettings",
    "default_state",
    "load_settings",
]
