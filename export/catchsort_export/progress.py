"""Tells whoever started a long job how far it is, from any depth of the code."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Progress = Callable[[str, float], object]
"""Takes what is being done, in plain words, and the share of the whole job that is done, from 0 to 1."""

_listener: ContextVar[Progress | None] = ContextVar("progress", default=None)


def report(stage: str, done: float = 0) -> None:
    """`done` is the share of the innermost `part`."""
    if listener := _listener.get():
        listener(stage, done)


@contextmanager
def reporting_to(listener: Progress | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def part(start: float, end: float) -> Iterator[None]:
    """The work inside fills this stretch of the work around it."""
    outer = _listener.get()
    with reporting_to(outer and (lambda stage, done: outer(stage, start + (end - start) * done))):
        yield
