"""Writes the files in `29159d1/`. It runs only against that commit, whose own code writes each of them.

    git worktree add ../released 29159d1 && cd ../released
    PYTHONPATH=device:train:export:. python ../catchsort/tests/released/make.py

The animals are drawn or simulated, and the labels are set by this script.
"""

# ruff: noqa: I001 (the modules are that commit's)
import contextlib
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from gpiozero.pins.mock import MockFactory

from catchsort.protocol.commands import ApplySetup, InstallModel, Setup
from catchsort.settings import load_settings
from catchsort.simulator.crayfish import draw_crayfish
from catchsort.simulator.sprite import Sprite
from tests.support.dashboard import Visitor, dashboard
from tests.support.models import colour_model
from tests.support.mosquitto import Listener, Mosquitto, wait_for
from tests.support.station import BLUE, GREEN, RED, HandCamera, blobs, running, stored

OUT = Path(__file__).parent / "29159d1"
SETTINGS = """\
version = 1
station = "deck-1"
source = "picamera"
state = "station"
threads = 1

[camera]
width = 320
height = 120
fps = 30

[belt]
direction = "right"
mm_per_px = 1.0
views = 2

[broker]
url = "mqtt://localhost"
keepalive_s = 10
photos_per_second = 20

[gate]
distance_mm = 600
pins = { pass = 17, reject = 27, brood = [22, 23] }
lead_ms = 30

[[lanes.rules]]
lane = "brood"
sex = "female"
min_length_mm = 20

[storage]
keep_days = 90
photos_mb = 2000
min_free_mb = 0
"""
DOUBTFUL = (60, 60, 75)


def write_json(name, value):
    (OUT / name).write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def copy(folder):
    """The event log keeps its write-ahead log, as after a power cut. The others' are folded in, for size."""
    for path in folder.glob("**/*.db"):
        if path.name != "events.db":
            with contextlib.closing(sqlite3.connect(path)) as connection:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copytree(
        folder,
        OUT / folder.name,
        ignore=shutil.ignore_patterns("*-shm", "*.lock", "index.db-wal", "dashboard.db-wal"),
    )


def write_models():
    """The released demo network, and what it said of some simulated crayfish."""
    folder = OUT / "model"
    folder.mkdir()
    shutil.copy("device/catchsort/model/demo.onnx", folder / "network.onnx")
    photos, rng = [], np.random.default_rng(0)
    for index in range(6):
        picture = np.full((240, 320, 3), (170, 104, 36), np.uint8)
        view = draw_crayfish(rng, sick=index % 2 == 1, female=index >= 3, length=130)
        Sprite.turned(view, 50 * index, 0).paint(picture, 160, 120)
        photos.append(f"{index}.jpg")
        cv2.imwrite(str(folder / photos[-1]), picture)
    command = [sys.executable, "-m", "catchsort", "classify", folder / "network.onnx", *photos, "--json"]
    verdicts = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    (folder / "verdicts.jsonl").write_text(verdicts)


def write_runs():
    """A run from photos and one from a table, each with what the released export made of its data."""
    folder, rng = OUT / "runs", np.random.default_rng(0)
    folder.mkdir()

    def catchsort(*words):
        command = [sys.executable, "-m", "catchsort", *words]
        return subprocess.run(command, cwd=work, check=True, capture_output=True, text=True).stdout

    with tempfile.TemporaryDirectory() as name:
        work, rows = Path(name), ["sex,length,claw"]
        for index in range(60):
            picture = np.full((72, 96, 3), (170, 104, 36), np.uint8)
            view = draw_crayfish(rng, sick=index % 2 == 1, female=False, length=44)
            Sprite.turned(view, 50 * index, 0).paint(picture, 48, 36)
            path = work / "photos" / ("healthy", "sick")[index % 2] / f"{index}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(path), picture)
            length, claw = rng.normal(80, 5), rng.normal(30 - index % 2 * 8)
            rows.append(f"{('male', 'female')[index % 2]},{length:.1f},{claw:.1f}")
        (work / "table.csv").write_text("\n".join(rows))
        for run, data, *options in (
            ("photos", "photos", "--model", "texture-svm"),
            ("table", "table.csv", "--label", "sex", "--model", "table-svm"),
        ):
            catchsort("train", data, "--out", "run", *options)
            unread = shutil.ignore_patterns("cache", "report.*", "*.csv")
            shutil.copytree(work / "run", folder / run, ignore=unread)
            report = catchsort("export", "run", "--out", f"{run}.onnx", "--miss-rate", "0.25", "--json")
            (folder / f"{run}.json").write_text(report)
            shutil.rmtree(work / "run")


def run_dashboard(page, work, station, camera):
    """Pair, calibrate, install two models, sort two lots and label some photos."""
    services, visitor = page.services, Visitor(page.url)
    wait_for(lambda: visitor.stations().get("deck-1"))
    visitor.post("stations/1/pair", code=(work / "station" / "pairing-code").read_text())
    visitor.post("stations/1/alarm", level="12")
    deck, key = services.fleet.by_id(1), services.pairings.key("deck-1")
    total = 0
    for lot, tasks, colours in (
        ("haul-1", ["health"], [GREEN, RED, DOUBTFUL, GREEN]),
        ("Tank Å", ["health", "sex"], [BLUE, RED, BLUE, DOUBTFUL, BLUE]),
    ):
        model = colour_model(work / f"{'-'.join(tasks)}.onnx", tasks)
        sha256 = services.commander.upload("deck-1", key, model.read_bytes(), lambda held: None)
        services.orders.send(deck, InstallModel(sha256=sha256, name=model.name))
        visitor.post("stations/1/lot", name=lot)
        camera.play(blobs(colours + [None] * 4))
        total += len(colours)
        wait_for(lambda total=total: services.database.rows("SELECT count(lot) FROM photos")[0][0] == total)
        wait_for(lambda: camera._playing.ended)
        services.orders.send(
            deck, ApplySetup(setup=Setup(region=(0, 4, 320, 112), direction="right", mm_per_px=1.25))
        )
    photo = dict(
        map(tuple, services.database.rows("SELECT seq, p.id FROM photos p JOIN events e ON e.id = event"))
    )
    services.labels.label_lot(2, "sex", "female")
    for seq, task, label in (
        (1, "health", "healthy"),
        (1, "sex", "male"),
        (2, "health", "sick"),
        (3, "health", "unsure"),
        (6, "health", "sick"),
    ):
        services.labels.label(photo[seq], task, label)
    (OUT / "dataset.zip").write_bytes(visitor.open("dataset.zip").body)
    for lot in (1, 2):
        (OUT / f"lot-{lot}.csv").write_bytes(visitor.open(f"lots/{lot}.csv").body)
    write_json("api-stations.json", list(visitor.stations().values()))


def main():
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    write_models()
    write_runs()
    with tempfile.TemporaryDirectory() as name, Mosquitto(Path(name)) as broker:
        work, camera = Path(name), HandCamera()
        for folder in (work, OUT):
            (folder / "catchsort.toml").write_text(SETTINGS)
        settings = load_settings(work / "catchsort.toml", {"broker.url": broker.url})
        with Listener(broker.url, "#") as heard, running(settings, camera, MockFactory()) as station:
            with dashboard(broker.url, work / "dashboard") as page:
                run_dashboard(page, work, station, camera)
                stream = station.stages.status().stream
                for name, fields in (("resend", {"first": 1, "last": 2}), ("photo-request", {"seqs": [1]})):
                    request = {"v": 1, "station": "deck-1", "stream": stream, **fields}
                    heard.client.publish(f"catchsort/deck-1/{name}", json.dumps(request))
                wait_for(lambda: heard.payloads("history") and len(heard.payloads("photo")) > 9)
                time.sleep(6)  # for a status and totals that cover everything
            copy(work / "dashboard")
            write_json(
                "messages.json", [{"topic": m.topic, "payload": m.payload.decode()} for m in heard.messages]
            )
            # Three animals while the broker is away, and a power cut with a fourth on its way to the gate.
            broker.stop(kill=True)
            camera.play(blobs([GREEN, RED, BLUE, None, None, None, None]))
            wait_for(lambda: len(list(work.glob("station/photos/*/*/*.jpg"))) == 12 and camera._playing.ended)
            camera.play(blobs([GREEN, None, None, None, None]))
            wait_for(lambda: len(stored(work / "station")) == 13)
            copy(work / "station")
            write_json("events.json", [each.model_dump() for each in stored(work / "station")])


if __name__ == "__main__":
    main()
