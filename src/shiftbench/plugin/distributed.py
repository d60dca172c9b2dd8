"""Under xdist, workers run the cells, and the controller then runs the gates."""

import os
import warnings
from collections.abc import Generator
from typing import Any

import pytest

from shiftbench.plugin.state import RUN

_GATES = "shiftbench_gates"  # in a worker's output only if it met a suite
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def leave_to_controller(config: pytest.Config, gates: list[pytest.Item]) -> bool:
    """On a worker, hand the selected gates over. False in any other process."""
    output = getattr(config, "workeroutput", None)
    if output is not None:
        output[_GATES] = [gate.nodeid for gate in gates]
    return output is not None


def cap_threads(config: pytest.Config) -> None:
    """Give a worker its share of the cores, unless the user has chosen. With a full pool each, they only collide."""
    workers = getattr(config, "workerinput", {}).get("workercount", 1)
    if workers == 1 or any(name in os.environ for name in _THREAD_VARIABLES):
        return
    from threadpoolctl import threadpool_limits

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    share = max(cores // workers, 1)
    threadpool_limits(share)  # the libraries that are loaded
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(share)))  # and those that will be


class Controller:
    """It collects only once a worker has met a suite, so that any other run is left as it was."""

    def __init__(self, config: pytest.Config) -> None:
        self._run = config.stash[RUN]
        self._selected: list[str] | None = None

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._selected = getattr(node, "workeroutput", {}).get(_GATES, self._selected)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            result = yield
        finally:  # an interrupted run needs its declared grid too, to say what is missing
            if self._selected is not None or self._run.records:
                self._collect(session)
        # The workers chose before any test ran; by now --lf would choose differently.
        selected = [item.nodeid for item in session.items] if self._selected is None else self._selected
        gates = [self._run.gates[nodeid].item for nodeid in selected if nodeid in self._run.gates]
        session.testscollected += len(gates)
        if gates and (terminal := session.config.pluginmanager.get_plugin("terminalreporter")):
            terminal.line("")  # it has already ended the cells' line with "[100%]"
        for gate, following in zip(gates, [*gates[1:], None], strict=False):
            session.config.hook.pytest_runtest_protocol(item=gate, nextitem=following)
            if session.shouldfail:
                raise session.Failed(session.shouldfail)
            if session.shouldstop:
                raise session.Interrupted(session.shouldstop)
        if lost := [nodeid for nodeid in self._selected or () if nodeid not in self._run.gates]:
            raise session.Failed(f"the controller did not collect the gate {lost[0]}, which its workers did")
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Do not report again what the workers have."""
        report = yield
        if self._run.uncollected.get(report.nodeid) == report.outcome:
            return pytest.CollectReport(report.nodeid, "passed", None, [])
        return report

    def _collect(self, session: pytest.Session) -> None:
        option = session.config.option
        verbose, option.verbose = option.verbose, -1  # or the terminal announces a second collection
        # After -x has stopped the run, pytest refuses to collect, and has no public way to take that back.
        kept = {name: vars(session)[name] for name in ("testscollected", "_shouldfail", "_shouldstop")}
        vars(session).update(_shouldfail=False, _shouldstop=False)
        try:
            with warnings.catch_warnings(action="ignore"):
                session.perform_collect()
        finally:
            option.verbose = verbose
            vars(session).update(kept)
