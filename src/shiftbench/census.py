"""The suites that modules build while pytest imports them, so that none can go uncollected unnoticed.

It stands apart from `Suite` because the plugin must start it before it knows whether a run has any.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

_built: dict[Any, str] = {}  # a suite, to the name of its module
_watchers: list[None] = []


@contextmanager
def watching() -> Iterator[None]:
    _watchers.append(None)
    try:
        yield
    finally:
        _watchers.pop()


def note(suite: object) -> None:
    frame: FrameType | None = sys._getframe()
    while _watchers and frame is not None:
        if frame.f_code.co_name == "<module>":
            _built[suite] = frame.f_globals.get("__name__", "")
            return
        frame = frame.f_back


def forget(suite: object) -> None:
    _built.pop(suite, None)


def take(module: str) -> list[Any]:
    """The suites that `module` built and did not itself run."""
    suites = [suite for suite, home in _built.items() if home == module]
    for suite in suites:
        forget(suite)
    return suites
