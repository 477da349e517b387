"""The one check that a stored file is not from a later Catchsort."""

from catchsort.core.errors import StateError


def refuse_newer(source: object, found: object, known: int, error: type[Exception] = StateError) -> None:
    """Call this before parsing the rest of a file, which a later format would make look damaged.

    `source` names the file. A `found` that is no number is left for the parser to refuse.
    """
    if isinstance(found, int | float) and found > known:
        raise error(f"{source} was written by a newer Catchsort: upgrade this one")
