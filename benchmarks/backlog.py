"""How fast `catchsort run` delivers a backlog to `mosquitto_sub`, and in how much memory."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import click

from catchsort.station.storage.event_log import EventLog
from tests.support.mosquitto import Mosquitto, wait_for
from tests.support.station import GREEN, blobs, catchsort, fill, write_video


@click.command()
@click.option("--events", default=1_000_000)
def main(events: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        store = EventLog(folder / "events.db")
        fill(store, events)
        store.close()
        video, received = write_video(folder / "belt.avi", blobs([GREEN])), folder / "received"
        with Mosquitto(folder, config="log_type subscribe") as broker, received.open("w") as output:
            subscribe = f"mosquitto_sub -h 127.0.0.1 -p {broker.port} -q 1 -t catchsort/+/animal --nodelay"
            with subprocess.Popen(subscribe.split(), stdout=output) as subscriber:
                try:
                    wait_for(lambda: "animal" in (broker.folder / "log").read_text())
                    began = time.monotonic()
                    with catchsort(
                        "run", "--source", video, "--broker", broker.url, "--state", folder
                    ) as station:
                        usage = os.wait4(station.pid, 0)[2]
                    seconds = time.monotonic() - began
                    time.sleep(1)
                finally:
                    subscriber.terminate()
        with received.open() as lines:
            numbers = [json.loads(line)["seq"] for line in lines]
        result = {
            "stored": events + 1,
            "received": len(numbers),
            "in_order": numbers == list(range(1, events + 2)),
            "per_second": round(events / seconds),
            "station_cpu_us_each": round(1e6 * (usage.ru_utime + usage.ru_stime) / events),
            "station_peak_mb": round(usage.ru_maxrss / 1000),
            "database_mb": round((folder / "events.db").stat().st_size / 1e6),
        }
    click.echo(json.dumps(result))


if __name__ == "__main__":
    main()
