"""Finds the photo that a file of labels means, though its path was typed or comes from another computer."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from catchsort.core.errors import DataError
from catchsort.data.formats.marks import Mark
from catchsort.data.tables import name_key

_ADDRESS = re.compile(r"[a-z][a-z0-9]+://|/data/(upload|local-files)/", re.IGNORECASE)
_UPLOAD_TAG = re.compile(r"[0-9a-f]{8}(-|__)(?=.)")
"""Label Studio puts it before the name of each upload."""


class PhotoFinder:
    def __init__(self, photos: Callable[[], list[Path]]) -> None:
        """`photos` lists the data set's photos. It is called only when a path leads nowhere."""
        self._photos = photos
        self._found: dict[tuple[Path, str, str], Path] = {}
        self._claims: dict[Path, tuple[Mark, list[str]]] = {}

    def find(self, mark: Mark) -> Path:
        """The photo, or the path where it should be if it is missing."""
        if isinstance(mark.photo, Path):
            return mark.photo
        key = mark.source, mark.photo, mark.subset
        if key not in self._found:
            self._found[key] = self._search(mark, _as_path(mark.photo))
        return self._found[key]

    def _search(self, mark: Mark, file: str) -> Path:
        path = Path(os.path.normpath(mark.source.parent / file))
        parts = [name_key(part) for part in file.split("/") if part not in ("", ".", "..")] or [""]
        if not os.path.isfile(path):  # noqa: PTH113 - unlike Path.is_file, it takes any text
            if not (best := self._best_matches(mark, parts, file.rpartition("/")[2])):
                return path
            if len(best) > 1:
                raise DataError(
                    f"{mark.place}: {mark.photo!r} could be {best[0]} or {best[1]}: give its full path"
                )
            path = best[0]
        parts[-1] = parts[-1].removesuffix(path.suffix.lower())
        if os.path.normpath(mark.source.parent / file) == str(path):
            parts = [*map(name_key, path.with_suffix("").parts)]
        other, its_parts = self._claims.setdefault(path, (mark, parts))
        differ = _shared_ending(parts, its_parts) < min(len(parts), len(its_parts))
        if differ or (other.source == mark.source and other.subset != mark.subset):
            raise DataError(
                f"{mark.place}: {mark.photo!r} and {other.photo!r} could both be {path}: correct the paths"
            )
        return path

    def _best_matches(self, mark: Mark, parts: list[str], name: str) -> list[Path]:
        matches = self._by_name.get(parts[-1], [])
        if not matches and (tag := _UPLOAD_TAG.match(name)):
            matches = self._by_upload_name.get(_upload_name(name[tag.end() :]), [])
        if len(parts) > 1 and parts[-2] in self._folder_names:
            # If `sick/1.jpg` has gone, `healthy/1.jpg` is not it.
            matches = [path for path in matches if name_key(path.parent.name) == parts[-2]]
        if len(matches) < 2:
            return matches

        def closeness(path: Path) -> tuple[int, bool, int]:
            folders = [*map(name_key, path.parent.parts)]
            near = len(os.path.commonpath([path, mark.source.parent]))
            return _shared_ending(folders, parts[:-1]), name_key(mark.subset) in folders[-2:], near

        scores = [*map(closeness, matches)]
        best = max(scores)
        return [path for path, score in zip(matches, scores, strict=True) if score == best]

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        return self._index(lambda path: {name_key(path.name), name_key(path.stem)})

    @cached_property
    def _by_upload_name(self) -> dict[str, list[Path]]:
        return self._index(lambda path: {_upload_name(path.name)})

    @cached_property
    def _folder_names(self) -> set[str]:
        return {name_key(name) for name in {path.parent.name for path in self._photos()}}

    def _index(self, keys: Callable[[Path], set[str]]) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in self._photos():
            for key in keys(path):
                index[key].append(path)
        return index


def _as_path(text: str) -> str:
    """The path in a web address, or a Windows path, with forward slashes."""
    if _ADDRESS.match(text):
        text = unquote(text.partition("?d=")[2] or text.partition("?")[0])
    return text.strip('"').replace("\\", "/")


def _upload_name(name: str) -> str:
    """An upload loses the brackets and most other marks in its name."""
    return re.sub(r"[^\w. -]", "", name_key(name))


def _shared_ending(first: list[str], second: list[str]) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return next((count for count, (a, b) in enumerate(pairs) if a != b), min(len(first), len(second)))
