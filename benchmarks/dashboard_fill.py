"""Fills a dashboard's database with five million events, copied in SQL from a thousand stored normally.

Half are in the first station's current lot, and half in 2,500 lots of the others, in 20 tanks. There are
100,000 photos, a fifth of them labelled.
"""

import random

from catchsort.dashboard import photos
from catchsort.dashboard.database import Database
from catchsort.dashboard.fleet import Fleet
from catchsort.dashboard.ingest.ledger import BLOCK, Ledger
from catchsort.dashboard.services import DATABASE
from tests.support.dashboard import DOUBTFUL, SICK, jpeg
from tests.support.station import event

SEED, COPIES = 1000, 2500

COPY = f"""
CREATE TEMP TABLE seed AS SELECT * FROM events;
CREATE TEMP TABLE copies AS
    WITH RECURSIVE numbers(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM numbers LIMIT {2 * COPIES - 1})
    SELECT k, iif(k < {COPIES}, 1, k - {COPIES} + 2) AS lot, iif(k < {COPIES}, 1, 2 + k % 49) AS station,
        {SEED} * iif(k < {COPIES}, k, (k - {COPIES}) / 49) AS shift FROM numbers;
INSERT INTO lots (id, station, name, tank, began, ended)
    SELECT lot, station, 'lot ' || lot, 'tank ' || (lot % 20), 1.8e9 + 600 * k, 1.8e9 + 600 * k + 500
    FROM copies WHERE lot > 1;
INSERT INTO events SELECT printf('%016x%016x', k, seq), copies.lot, station, seq + shift, time, time_reliable,
    health, health_p, sex, sex_p, length_mm, lane, reason, gate, health_model, sex_model, demo, chosen,
    width_mm, area_mm2, weight_g, doubt, tasks FROM copies CROSS JOIN seed;
INSERT INTO blocks SELECT copies.lot, station, block + shift / {BLOCK}, time + 600 * k, judged, sick, model
    FROM copies CROSS JOIN blocks;
INSERT INTO tallies SELECT copies.lot, kind, value, n FROM copies CROSS JOIN tallies WHERE copies.lot > 1;
INSERT INTO sizes SELECT copies.lot, measure, bin, n, total, squares FROM copies CROSS JOIN sizes
    WHERE copies.lot > 1;
UPDATE tallies SET n = n * {COPIES} WHERE lot = 1;
UPDATE sizes SET n = n * {COPIES}, total = total * {COPIES}, squares = squares * {COPIES} WHERE lot = 1;
UPDATE streams SET due = (SELECT max(shift) + {SEED} FROM copies WHERE station = streams.station);
UPDATE streams SET held = json_array(json_array(1, due)), settled = json_array(json_array(1, due));
INSERT INTO photos (event, bytes, has_evidence) SELECT id, 15000, 0 FROM events WHERE rowid % 50 = 0;
"""
LABEL = """
UPDATE photos SET chosen = iif(id % 2, 'doubtful', 'random');
INSERT INTO labels (photo, task, label, at, queue, lot, verdict)
    SELECT id, task, label, id, chosen, lot, label FROM photos
    CROSS JOIN (SELECT 'health' AS task, 'healthy' AS label UNION SELECT 'sex', 'male') WHERE id % 5 = 0;
"""


def fill(state, stations):
    state.mkdir(parents=True)
    database, rng = Database(state / DATABASE), random.Random(0)
    fleet = Fleet(database)
    ids = [fleet.admit(name).id for name in stations]
    with database.writing() as db:
        ledger = Ledger(db)
        for station in ids:
            ledger.stream(station, "s")
        for seq in range(1, SEED + 1):
            length = rng.gauss(100, 15)
            sizes = {"length_mm": length, "width_mm": length / 6, "weight_g": 8e-6 * length**3}
            changes = rng.choice([SICK, DOUBTFUL, *[{}] * 8]) | sizes
            ledger.add(ids[0], event(seq, stream="s", lot="haul", **changes), 0)
        ledger.flush()
    db.executescript(f"PRAGMA journal_mode = OFF; BEGIN; {COPY} COMMIT;")
    photos.match_events(db)
    db.executescript(LABEL)
    db.execute("INSERT INTO pictures SELECT id, ?, NULL FROM photos", (jpeg(),))
    db.execute("PRAGMA journal_mode = WAL")
    assert database.value("SELECT count(*) FROM events") == 2 * SEED * COPIES
    database.close()
