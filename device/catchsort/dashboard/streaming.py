"""CSV and zip files made piece by piece, so that their size costs no memory."""

import io
import zipfile
from collections.abc import Iterable, Iterator

from catchsort.data.tables import write_rows


def csv_bytes(rows: Iterable[Iterable[object]], *, first: bool = False) -> bytes:
    """A file's first piece has a byte order mark, without which Excel garbles names such as Tromsø."""
    text = io.StringIO()
    write_rows(text, rows)
    return text.getvalue().encode("utf-8-sig" if first else "utf-8")


def zipped(files: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, content in files:
            archive.writestr(name, content)
            yield pipe.take()
    yield pipe.take()


class _Pipe(io.BytesIO):
    """Refuses to seek, which makes zipfile write each byte once, in order."""

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def take(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written
