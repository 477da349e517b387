"""Connects a real Home Assistant core to a broker on this machine, and prints what it makes of the stations.

Run it with a Python that has `homeassistant` and its MQTT integration's requirements: PORT SECONDS.
Only that integration is loaded, so nothing is discovered on the network or reported anywhere.
"""

import asyncio
import logging
import sys
import tempfile
from pathlib import Path

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.core_config import async_process_ha_core_config
from homeassistant.setup import async_setup_component


async def main(folder: str, port: int, seconds: float) -> None:
    Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    await async_process_ha_core_config(hass, {})
    for name in ("homeassistant", "http"):
        assert await async_setup_component(hass, name, {"http": {"server_host": ["127.0.0.1"]}})
    flows = hass.config_entries.flow
    form = await flows.async_init("mqtt", context={"source": "user"})
    await flows.async_configure(form["flow_id"], {"broker": "127.0.0.1", "port": port})
    changes = []
    hass.bus.async_listen("state_changed", core.callback(lambda event: changes.append(event)))
    await hass.async_start()
    print("Listening.", flush=True)
    await asyncio.sleep(seconds)
    last = {}
    for change in changes:
        if (state := change.data["new_state"]) and state.state != "unavailable":
            last[state.entity_id] = f"{state.state} {state.attributes.get('unit_of_measurement', '')}"
    for state in hass.states.async_all():
        print(f"{state.entity_id}: {state.state}; last known {last.get(state.entity_id)}")
    print(f"{len(changes)} changes of state")
    await hass.async_stop()


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(scratch, int(sys.argv[1]), float(sys.argv[2])))
