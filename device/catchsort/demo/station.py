"""The whole product in one process: a simulated belt or table, a station, a broker and the dashboard."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from gpiozero.pins.mock import MockFactory
from paho.mqtt.client import Client, MQTTMessage
from pydantic import ValidationError

from catchsort.core.errors import SettingsError
from catchsort.dashboard.server import Dashboard
from catchsort.model import DEMO_MODEL
from catchsort.protocol.events import AnimalEvent
from catchsort.protocol.mqtt import BrokerError, make_client
from catchsort.protocol.pairing import station_key
from catchsort.protocol.topics import topic
from catchsort.settings import BeltSettings, BrokerSettings, GateSettings, Settings
from catchsort.simulator.belt import Belt
from catchsort.simulator.camera import BeltCamera
from catchsort.simulator.scene import Scene
from catchsort.simulator.table import Table
from catchsort.station.daemon import Station

STATION, LOT = "demo", "demo-haul"
SCENE = Scene(animals=None, per_hour=3600, width=960, height=540, length=160, sick_share=0.2)
ON_BELT_S = 3
MM_PER_PX = 0.6
USUAL_PORT = 8080
SUBSCRIBE_S = 30
END_MARK = "catchsort-demo/end"


def demo_station(
    broker: BrokerSettings, state: Path, seconds: float | None, *, table: bool = False
) -> Station:
    """Its gate or lamps are on mock pins, whatever the machine has."""
    settings = Settings(
        station=STATION,
        scene="table" if table else "belt",
        model=(DEMO_MODEL,),
        state=state / STATION,
        broker=broker,
        belt=BeltSettings(direction=SCENE.direction, mm_per_px=MM_PER_PX),
        gate=GateSettings(distance_mm=None if table else 200, pins={"pass": (17,), "reject": (27,)}),
    )
    if table:
        frames = takewhile(lambda frame: seconds is None or frame.time < seconds, Table(SCENE))
        return Station(settings, BeltCamera(frames), MockFactory())
    # The feed ends in time for the last animal to reach the gate.
    animals = None if seconds is None else max(1, round((seconds - ON_BELT_S) * SCENE.per_hour / 3600))
    return Station(settings, BeltCamera(Belt(replace(SCENE, animals=animals))), MockFactory())


def paired_dashboard(
    stack: contextlib.ExitStack, broker: BrokerSettings, state: Path, port: int | None
) -> Dashboard:
    serve = partial(Dashboard, broker, state=state / "dashboard")
    try:
        page = stack.enter_context(serve(port=USUAL_PORT if port is None else port))
    except SettingsError:
        if port is not None:
            raise
        page = stack.enter_context(serve(port=0))
    page.pair(STATION, station_key(state / STATION))
    return page


@contextlib.contextmanager
def listening(broker: BrokerSettings, heard: Callable[[AnimalEvent], None]) -> Iterator[None]:
    """Subscribes as any consumer would. On exit, all that the station delivered has been heard."""
    client, subscribed, marked = make_client(broker), threading.Event(), threading.Event()
    animals = topic(STATION, "animal")

    def on_message(client: Client, userdata: object, message: MQTTMessage) -> None:
        if not message.payload:
            marked.set()
        with contextlib.suppress(ValidationError):
            heard(AnimalEvent.model_validate_json(message.payload))

    def on_connect(*_: object) -> None:
        client.subscribe([(animals, 1), (END_MARK, 1)])

    client.on_connect = on_connect
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = on_message
    client.loop_start()
    try:
        if not subscribed.wait(SUBSCRIBE_S):
            raise BrokerError("the demo's broker did not start")
        yield
        client.publish(END_MARK, qos=1)
        marked.wait(2)
    finally:
        client.disconnect()
        client.loop_stop()
