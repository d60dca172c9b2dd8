"""The pytest entry point: options and wiring.

pytest loads this in every run of the environment. It imports no numerical library, and does nothing until a module
declares a suite.
"""

import sys
from collections.abc import Generator
from typing import Any

import pytest

from shiftbench import census, hookspecs
from shiftbench.errors import ShiftbenchError
from shiftbench.plugin.collector import Collector
from shiftbench.plugin.distributed import Controller
from shiftbench.plugin.state import RUN, Run


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("shiftbench", "forecasting benchmarks")
    group.addoption(
        "--shiftbench-out",
        metavar="DIR",
        help="Write the bundle here. It must be new or empty. Default: a new folder under shiftbench-runs/.",
    )
    group.addoption(
        "--shiftbench-strict",
        action="store_true",
        help="Fail the cells of an optional suite that lacks its data, where they would be skipped.",
    )


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_configure(config: pytest.Config) -> None:
    config.stash[RUN] = Run()


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Collector(config), "shiftbench-collector")
    if config.pluginmanager.has_plugin("dsession"):
        config.pluginmanager.register(Controller(config), "shiftbench-controller")


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(collector: pytest.Module | pytest.Class, name: str) -> Generator[None, Any, Any]:
    if "shiftbench.evaluation.suite" not in sys.modules:  # then no Suite exists
        return (yield)
    from shiftbench.plugin.discovery import make_items

    return (yield from make_items(collector, name))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    """Bad input in a suite file is shown as its line and its message."""
    with census.watching():
        report = yield
    raised = getattr(getattr(report, "call", None), "excinfo", None)
    if raised is not None and isinstance(raised.value, ShiftbenchError) and not collector.config.option.fulltrace:
        lines = [entry.lineno + 1 for entry in raised.traceback if entry.path == collector.path]
        report.longrepr = f"{collector.path.name}{f':{lines[-1]}' if lines else ''}: {raised.value}"
    return report
