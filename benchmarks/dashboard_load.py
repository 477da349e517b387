"""The dashboard under load, on loopback: `python -m benchmarks.dashboard_load live|outage|history`."""

import contextlib
import json
import random
import statistics
import tempfile
import threading
import time
from bisect import bisect_left
from collections import Counter
from functools import partial
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

import click

from benchmarks.dashboard_fill import fill
from tests.support.browser import chromium
from tests.support.dashboard import SICK, Talkers, Visitor
from tests.support.models import colour_model
from tests.support.mosquitto import Mosquitto, wait_for
from tests.support.station import GREEN, RED, HandCamera, blobs, catchsort, event, running, settings_for

STATIONS = [f"boat-{number:02}" for number in range(50)]
PER_SECOND = 1000
GALLERIES = (
    *("", "lane=reject", "lane=none", "class=disease:none", "no=7", "stream=1&before=100"),
    *("label=health:healthy", "label=health:", "label=:&lane=reject"),
)
WATCH = """() => {
    window.seen = [];
    const totals = () => [...document.querySelectorAll('[data-count="total"]')];
    const read = () => totals().map((total) => +total.textContent.replace(/\\D/g, ""));
    const note = () => requestAnimationFrame(() => setTimeout(() => seen.push([Date.now() / 1000, read()])));
    new MutationObserver(note).observe(document.body, { subtree: true, characterData: true });
}"""


class Events:
    """A simulated station's store. It makes each event when asked, so that a long run takes no memory."""

    def __init__(self, station):
        self.station, self.last_seq = station, 0

    def __len__(self):
        return self.last_seq

    def __getitem__(self, part):
        return [self.make(index + 1) for index in range(self.last_seq)[part]]

    def make(self, seq):
        name = f"{random.Random(f'{self.station}/{seq}').getrandbits(128):032x}"
        changes = SICK if seq % 10 == 0 else {}
        return event(seq, id=name, station=self.station, stream="s", lot="haul", **changes)

    @property
    def health(self):
        return Counter(sick=self.last_seq // 10, healthy=self.last_seq - self.last_seq // 10)


def run_fleet(talkers, seconds, *, send=True):
    """Returns when each station's events were published."""
    sent, began = [[] for _ in STATIONS], time.time()
    for index in range(int(seconds * PER_SECOND)):
        if index % 10 == 0:
            time.sleep(max(0, began + index / PER_SECOND - time.time()))
        number = index % len(STATIONS)
        events = talkers.events[STATIONS[number]]
        events.last_seq += 1
        if send:
            talkers.say("animal", events.make(events.last_seq))
            sent[number].append(time.time())
        if (events.last_seq + number) % (5 * PER_SECOND // len(STATIONS)) == 0:
            talkers.report(events.station)
    for station in STATIONS:
        talkers.report(station)
    return sent


def is_exact(visitor, talkers):
    shown = visitor.stations()
    return all(Counter(shown[name]["health"]) == talkers.events[name].health for name in STATIONS)


@contextlib.contextmanager
def fleet():
    with (
        tempfile.TemporaryDirectory() as name,
        Mosquitto(Path(name)) as broker,
        Talkers(broker.url) as talkers,
    ):
        for station in STATIONS:
            talkers.events[station] = Events(station)
            talkers.report(station)
        yield Path(name), broker, talkers


@contextlib.contextmanager
def dashboard_process(broker, state):
    with catchsort("dashboard", "--broker", broker.url, "--state", state, "--port", 0) as process:
        visitor = Visitor(process.stderr.readline().split()[-1])
        wait_for(
            lambda: sum(each["state"] == "online" for each in visitor.stations().values()) >= len(STATIONS)
        )
        visitor.pid = process.pid
        yield visitor


def cost(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    peak = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]
    return {"dashboard_cpu_s": (int(user) + int(system)) / 100, "dashboard_peak_mb": int(peak) // 1000}


def timed(visitor, path):
    """The wait, and the dashboard's processor time meanwhile, which other programs do not lengthen."""
    began, before = time.perf_counter(), cost(visitor.pid)["dashboard_cpu_s"]
    assert visitor.open(path).status == 200, path
    return round(time.perf_counter() - began, 2), round(cost(visitor.pid)["dashboard_cpu_s"] - before, 2)


def show(**figures):
    click.echo(json.dumps(figures, indent=2))


@click.group()
def main():
    pass


@main.command()
@click.option("--seconds", type=click.IntRange(1, 600), default=60)
def live(seconds):
    """From publishing an event until Chromium has painted a count that includes it."""
    with fleet() as (folder, broker, talkers), dashboard_process(broker, folder / "state") as visitor:
        with chromium() as browser:
            tab = browser.new_page(viewport={"width": 1920, "height": 1080})
            tab.goto(visitor.url)
            tab.evaluate(WATCH)
            time.sleep(3)  # Chromium goes on starting up after the page has loaded
            sent = run_fleet(talkers, seconds)
            while not is_exact(visitor, talkers):  # on a busy machine the broker drops even the last statuses
                run_fleet(talkers, 0)
                time.sleep(1)
            tab.wait_for_function(
                "(sent) => seen.at(-1)?.[1].reduce((a, b) => a + b) === sent",
                arg=sum(map(len, sent)),
                timeout=30_000,
            )
            seen = tab.evaluate("seen")
        delays = []
        for number, times in enumerate(sent):
            totals = [counts[number] for _, counts in seen]
            delays += [seen[bisect_left(totals, seq)][0] - at for seq, at in enumerate(times, 1)]
        show(
            events=len(delays),
            per_second=round(len(delays) / (sent[-1][-1] - sent[0][0])),
            median_s=round(statistics.median(delays), 2),
            worst_s=round(max(delays), 2),
            exact=is_exact(visitor, talkers),
            **cost(visitor.pid),
        )


@main.command()
@click.option("--seconds", type=click.IntRange(1, 3600), default=600)
def outage(seconds):
    """Kills the dashboard while the simulated fleet and one real station go on, then starts it again."""
    camera, over = HandCamera(), threading.Event()
    with fleet() as (folder, broker, talkers):
        settings = settings_for(folder / "station", broker.url, model=colour_model(folder / "model.onnx"))
        with running(settings, camera) as station:
            camera.play(blobs(iter(lambda: False if over.is_set() else random.choice([GREEN, RED]), False)))
            with dashboard_process(broker, folder / "state"):
                run_fleet(talkers, 5)
            run_fleet(talkers, seconds, send=False)  # with nobody subscribed, the broker would discard them
            over.set()
            time.sleep(5)
            totals, began = station.events.totals(), time.monotonic()
            with dashboard_process(broker, folder / "state") as visitor:
                while not (exact := is_exact(visitor, talkers)) and time.monotonic() - began < 600:
                    time.sleep(1)
                show(
                    events=sum(map(len, talkers.events.values())),
                    exact=exact,
                    real_station_events=totals.total,
                    real_station_exact=visitor.stations()["deck-1"]["lane"] == totals.lanes,
                    caught_up_s=round(time.monotonic() - began),
                    **cost(visitor.pid),
                )


@main.command()
@click.option("--state", type=Path, required=True, help="Filled on first use: about 1.2 GB.")
def history(state):
    """The slowest of five answers from each page, and each download, with five million events stored."""
    if not state.exists():
        fill(state, STATIONS)
    with fleet() as (_, broker, _), dashboard_process(broker, state) as visitor:
        pages = {}
        for path in (
            *("", "alarms", "stations/1", "stations/1/latest", "stations/1/lot"),
            *("stations/1/setup", "stations/1/models", "stations/1/teach"),
            *("lots", "lots?page=40", "lots?search=nothing", "tanks", "tank?name=tank+3"),
            *("lots/1", "lots/2", "lots/1.html", "lots/2.html", "photos/1"),
            *(f"lots/1/animals?{query}" for query in GALLERIES),
            *("review", "review?queue=called-sick&lot=1", "learn", "tasks", "metrics", "api/stations"),
        ):
            pages[f"/{path}"] = [
                max(times) for times in zip(*(timed(visitor, path) for _ in range(5)), strict=True)
            ]
        downloads = {}
        for path in ("lots/2.csv", "lots/1.csv", "catch-log.csv", "dataset.zip"):
            began = time.perf_counter()
            with urlopen(urljoin(visitor.url, path)) as answer:
                size = sum(map(len, iter(partial(answer.read, 1 << 20), b"")))
            downloads[f"/{path}"] = {"mb": round(size / 1e6, 1), "s": round(time.perf_counter() - began, 2)}
        megabytes = (state / "dashboard.db").stat().st_size // 10**6
        show(worst_wall_and_cpu_s=pages, downloads=downloads, database_mb=megabytes, **cost(visitor.pid))


if __name__ == "__main__":
    main()
