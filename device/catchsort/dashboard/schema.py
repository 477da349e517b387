"""The dashboard's tables: the first release's, and the changes since. Never edit a step that is released."""

FIRST = """
CREATE TABLE stations (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, lot TEXT, heard REAL,
    alarm_level REAL NOT NULL DEFAULT 0.05, hidden INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE streams (
    id INTEGER PRIMARY KEY, station INTEGER NOT NULL, name TEXT NOT NULL,
    held TEXT NOT NULL DEFAULT '[]', settled TEXT NOT NULL DEFAULT '[]', due INTEGER NOT NULL DEFAULT 0,
    UNIQUE (station, name)
);
CREATE TABLE lots (
    id INTEGER PRIMARY KEY, station INTEGER NOT NULL, name TEXT NOT NULL,  -- '' is outside any lot
    began REAL, ended REAL, demo INTEGER NOT NULL DEFAULT 0, clock_unsure INTEGER NOT NULL DEFAULT 0,
    health TEXT, sex TEXT,  -- labels given to the whole lot
    UNIQUE (station, name)
);
CREATE INDEX lots_by_time ON lots (ended);
CREATE TABLE events (
    id TEXT NOT NULL UNIQUE, lot INTEGER NOT NULL, stream INTEGER NOT NULL, seq INTEGER NOT NULL,
    time TEXT, time_reliable INTEGER, health TEXT, health_p REAL, sex TEXT, sex_p REAL, length_mm REAL,
    lane TEXT, reason TEXT, gate TEXT, health_model TEXT, sex_model TEXT, demo INTEGER, chosen TEXT
);
CREATE INDEX events_by_lot ON events (lot, stream, seq);
CREATE TABLE tallies (
    lot INTEGER, kind TEXT, value TEXT, n INTEGER NOT NULL, PRIMARY KEY (lot, kind, value)
) WITHOUT ROWID;
CREATE TABLE lengths (lot INTEGER, mm INTEGER, n INTEGER NOT NULL, PRIMARY KEY (lot, mm)) WITHOUT ROWID;
CREATE TABLE blocks (  -- runs of consecutive animals, whose order no clock can upset
    lot INTEGER, stream INTEGER, block INTEGER, time REAL, judged INTEGER, sick INTEGER,
    PRIMARY KEY (lot, stream, block)
) WITHOUT ROWID;
CREATE TABLE models (
    id TEXT PRIMARY KEY, sensitivity REAL, sick_n INTEGER, specificity REAL, healthy_n INTEGER
);
CREATE TABLE photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT NOT NULL UNIQUE, bytes INTEGER NOT NULL,
    has_evidence INTEGER NOT NULL,
    lot INTEGER, chosen TEXT,  -- NULL until the event has arrived
    health TEXT, health_at REAL, sex TEXT, sex_at REAL  -- labels given one at a time
);
CREATE INDEX photos_by_lot ON photos (lot);
CREATE INDEX photos_by_health ON photos (health_at) WHERE health_at IS NOT NULL;
CREATE INDEX photos_by_sex ON photos (sex_at) WHERE sex_at IS NOT NULL;
CREATE TABLE pictures (id INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE, jpeg BLOB, evidence BLOB);
"""

_MEASUREMENTS = """
ALTER TABLE events ADD COLUMN width_mm REAL;
ALTER TABLE events ADD COLUMN area_mm2 REAL;
ALTER TABLE events ADD COLUMN weight_g REAL;
ALTER TABLE events ADD COLUMN doubt TEXT;
ALTER TABLE events ADD COLUMN tasks TEXT;  -- JSON: the fields of further tasks
UPDATE events SET doubt = reason WHERE reason IN ('clump', 'partly seen');
CREATE TABLE sizes (  -- a histogram whose sums give the exact mean and spread
    lot INTEGER, measure TEXT, bin REAL, n INTEGER NOT NULL, total REAL NOT NULL, squares REAL NOT NULL,
    PRIMARY KEY (lot, measure, bin)
) WITHOUT ROWID;
INSERT INTO sizes
    SELECT lot, 'length_mm', CAST(length_mm AS INTEGER), count(*), sum(length_mm), sum(length_mm * length_mm)
    FROM events NOT INDEXED WHERE length_mm BETWEEN 0 AND 5000 GROUP BY 1, 3;
DROP TABLE lengths;
CREATE TABLE grades (name TEXT NOT NULL, measure TEXT NOT NULL, least REAL NOT NULL);
"""

_LABELS = """
CREATE TABLE tasks (name TEXT PRIMARY KEY, classes TEXT NOT NULL);  -- beyond health and sex; a JSON list
CREATE TABLE labels (
    photo INTEGER REFERENCES photos, task TEXT, label TEXT NOT NULL, at REAL NOT NULL,
    queue TEXT NOT NULL,  -- how the photo came to be labelled, which says what it is a fair sample of
    reviewer TEXT, earlier_label TEXT, earlier_queue TEXT,  -- for undoing
    lot INTEGER, verdict TEXT, doubt TEXT,  -- the event's
    PRIMARY KEY (photo, task)
) WITHOUT ROWID;
INSERT INTO labels (photo, task, label, at, queue, lot, verdict, doubt)
    SELECT p.id, task, iif(task = 'sex', p.sex, p.health) AS label,
        ifnull(iif(task = 'sex', sex_at, health_at), 0), iif(p.chosen = 'random', 'random', 'doubtful'),
        p.lot, iif(task = 'sex', e.sex, e.health), e.doubt
    FROM photos p CROSS JOIN (SELECT 'health' AS task UNION SELECT 'sex') LEFT JOIN events e ON e.id = p.event
    WHERE label IS NOT NULL;
CREATE INDEX labels_by_lot ON labels (lot, task, label, verdict, doubt, queue);
CREATE INDEX labels_by_time ON labels (at);
CREATE TABLE lot_labels (
    lot INTEGER, task TEXT, label TEXT NOT NULL,
    animals INTEGER, last_stream INTEGER, last_seq INTEGER,  -- what it covers, if the lot was continued
    PRIMARY KEY (lot, task)
) WITHOUT ROWID;
INSERT INTO lot_labels (lot, task, label)
    SELECT id, 'health', health FROM lots WHERE health IS NOT NULL
    UNION ALL SELECT id, 'sex', sex FROM lots WHERE sex IS NOT NULL;
CREATE TABLE suspects (  -- labels that training found likely to be wrong
    photo INTEGER REFERENCES photos ON DELETE CASCADE, task TEXT, label TEXT NOT NULL,
    suggested TEXT NOT NULL, rank INTEGER NOT NULL, at REAL NOT NULL, PRIMARY KEY (photo, task)
) WITHOUT ROWID;
CREATE TABLE new_photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT NOT NULL UNIQUE, bytes INTEGER NOT NULL,
    has_evidence INTEGER NOT NULL,
    lot INTEGER, stream INTEGER, seq INTEGER, chosen TEXT, called_sick INTEGER, demo INTEGER  -- the event's
);
INSERT INTO new_photos
    SELECT p.id, event, bytes, has_evidence, e.lot, stream, seq, e.chosen,
        e.health = 'sick' AND doubt IS NULL, demo
    FROM photos p LEFT JOIN events e ON e.id = p.event;
DROP TABLE photos;
ALTER TABLE new_photos RENAME TO photos;
CREATE INDEX photos_by_lot ON photos (lot, stream, seq);
"""

_LOTS = """
CREATE TABLE new_lots (
    id INTEGER PRIMARY KEY, station INTEGER NOT NULL, name TEXT NOT NULL,  -- '' is outside any lot
    began REAL, ended REAL, demo INTEGER NOT NULL DEFAULT 0, clock_unsure INTEGER NOT NULL DEFAULT 0,
    tank TEXT, notes TEXT, latitude REAL, longitude REAL, end_latitude REAL, end_longitude REAL,
    UNIQUE (station, name)
);
INSERT INTO new_lots (id, station, name, began, ended, demo, clock_unsure)
    SELECT id, station, name, began, ended, demo, clock_unsure FROM lots;
DROP TABLE lots;
ALTER TABLE new_lots RENAME TO lots;
CREATE INDEX lots_by_time ON lots (ended);
CREATE INDEX lots_by_tank ON lots (tank, ended);
CREATE TABLE reported (  -- a station's own count of a lot
    lot INTEGER, stream INTEGER, total INTEGER NOT NULL, last_seq INTEGER NOT NULL, last_id TEXT,
    PRIMARY KEY (lot, stream)
) WITHOUT ROWID;
CREATE TABLE count_warnings (
    lot INTEGER, gist TEXT, text TEXT NOT NULL, PRIMARY KEY (lot, gist)
) WITHOUT ROWID;
"""

_ALARMS = """
ALTER TABLE models ADD COLUMN miss_rate REAL;
ALTER TABLE blocks ADD COLUMN model TEXT;
UPDATE blocks SET model = (
    SELECT iif(count(*) = 1, value, NULL) FROM tallies WHERE lot = blocks.lot AND kind = 'model'
);
CREATE INDEX blocks_in_order ON blocks (stream, block);
CREATE TABLE alarms (
    id INTEGER PRIMARY KEY, station INTEGER NOT NULL, kind TEXT NOT NULL, lot INTEGER, level REAL,
    message TEXT NOT NULL, raised REAL NOT NULL, cleared REAL, acknowledged REAL
);
CREATE INDEX alarms_by_lot ON alarms (lot);
CREATE TABLE notices (  -- alarms that have yet to reach a phone
    id INTEGER PRIMARY KEY, phone TEXT NOT NULL, title TEXT NOT NULL, body TEXT NOT NULL, photo INTEGER,
    queued REAL NOT NULL
);
"""

MIGRATIONS = (FIRST, _MEASUREMENTS + _LABELS + _LOTS + _ALARMS)
