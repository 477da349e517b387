"""A lot as CSV and the labelled photos as a zip, both made piece by piece so that size costs no memory."""

import io
import zipfile
from collections.abc import Iterable, Iterator

from catchsort.dashboard.database import Database
from catchsort.dashboard.labels import LABELLED, Labels
from catchsort.dashboard.queries.lots import Lot
from catchsort.data.tables import write_rows

EVENT_COLUMNS = (
    *("seq", "time", "time_reliable", "health", "health_p", "sex", "sex_p", "length_mm"),
    *("lane", "reason", "gate", "health_model", "sex_model", "demo", "id"),
)


def lot_csv(database: Database, lot: Lot) -> Iterator[bytes]:
    """With a byte order mark, without which Excel garbles names such as Tromsø."""
    yield _csv([("station", "lot", *EVENT_COLUMNS, "stream")]).encode("utf-8-sig")
    events = database.connection.execute(
        f"SELECT ?, ?, {', '.join(f'e.{column}' for column in EVENT_COLUMNS)}, streams.name"
        " FROM events e JOIN streams ON streams.id = e.stream WHERE lot = ? ORDER BY e.stream, seq",
        (lot.station_name, lot.name, lot.id),
    )
    try:
        while rows := events.fetchmany(2000):
            yield _csv(rows).encode()
    finally:
        events.close()


def dataset_zip(database: Database, labels: Labels) -> Iterator[bytes]:
    pipe = _Pipe()
    table = [("file", "health", "sex", "animal", "lot", "chosen")]
    with zipfile.ZipFile(pipe, "w") as archive:
        for row in database.rows(f"{LABELLED} ORDER BY id"):
            if jpeg := labels.picture(row["id"]):
                name = f"photos/{row['id']:07}.jpg"
                archive.writestr(name, jpeg)
                table.append((name, row["health"], row["sex"], row["event"], row["lot"], row["chosen"]))
                yield pipe.take()
        archive.writestr("labels.csv", _csv(table))
    yield pipe.take()


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    write_rows(text, rows)
    return text.getvalue()


class _Pipe(io.BytesIO):
    """Refuses to seek, which makes zipfile write each byte once, in order."""

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def take(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written
