"""Gates: the tests that ask for `results`. They run after every cell, in the process that has all the records."""

from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

from shiftbench.errors import ShiftbenchError, counted
from shiftbench.evaluation.plan import Plan
from shiftbench.plugin.distributed import leave_to_controller
from shiftbench.plugin.state import RUN
from shiftbench.plugin.timing import count_as_benchmarks

if TYPE_CHECKING:
    from shiftbench.results.results import Results

FIXTURE = "results"


def offer_results(module: pytest.Module, plans: tuple[Plan, ...]) -> None:
    """Give `module` the fixture, unless the user has one of that name."""

    def results(request: pytest.FixtureRequest) -> "Results":
        """The results of the suites in this module. A test that asks for them is a gate: it runs after every cell."""
        run = request.config.stash[RUN]
        if request._pyfuncitem.nodeid not in run.gates:
            pytest.fail("Name `results` as an argument, so that this test can be held until the cells have run.", False)
        return run.results(plans)

    if not module.session._fixturemanager.getfixturedefs(FIXTURE, module):
        pytest.register_fixture(name=FIXTURE, func=results, node=module, scope="module")


def asks_for_results(item: object) -> bool:
    if not isinstance(item, pytest.Function) or FIXTURE not in item.fixturenames:
        return False
    # From the nearest definition outwards: one that overrides ours reaches it only by asking for it.
    for definition in reversed(item._fixtureinfo.name2fixturedefs.get(FIXTURE, ())):
        if definition.func.__module__ == __name__:
            return True
        if FIXTURE not in definition.argnames:
            break
    return False


class Gates:
    def __init__(self, config: pytest.Config) -> None:
        self._run = config.stash[RUN]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Later than any `pytest_collection_modifyitems`, so that no plugin which reorders tests can undo it."""
        ours = self._run.gates.keys() | self._run.cells.keys()
        count_as_benchmarks(session.config, [item for item in session.items if item.nodeid in ours])
        gates = [item for item in session.items if item.nodeid in self._run.gates]
        session.items[:] = [item for item in session.items if item.nodeid not in self._run.gates]
        if not leave_to_controller(session.config, gates):
            session.items += gates

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        """A gate is judged on the declared grid. On part of it, even a plain `assert` could pass by accident."""
        if (gate := self._run.gates.get(item.nodeid)) is None:
            return
        if gate.lost:
            pytest.fail(f"incomplete: {gate.lost}", pytrace=False)
        cells = [cell for plan in gate.plans if not plan.skipped for cell in plan.cells]
        finished = self._run.records.keys() | {key for key, how in self._run.failed_cells().items() if not how.crashed}
        absent = [cell for cell in cells if cell.key not in finished]
        if absent:
            pytest.fail(
                f"incomplete: {len(absent):,} of the {counted(len(cells), 'cell')} that this gate judges did not run "
                f"or crashed, first {absent[0].suite.name}::cell[{absent[0].id}]. "
                "Run the whole module, without -k, --lf or node ids.",
                pytrace=False,
            )
        facts = [self._run.records[cell.key].facts for cell in cells if cell.key in self._run.records]
        if len(facts) == len(cells) and all(each.status == "not_applicable" for each in facts):
            pytest.fail(f"nothing to judge: no cell was applicable. The first: {facts[0].reason}", pytrace=False)

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, object, object]:
        """A gate that selects nothing has failed like any other; add what the tables cannot tell it."""
        __tracebackhide__ = True
        try:
            return (yield)
        except ShiftbenchError as error:
            gate = self._run.gates.get(pyfuncitem.nodeid)
            for plan in gate.plans if gate else ():
                if plan.skipped:
                    error.add_note(f"The suite {plan.suite.name!r} was skipped: {plan.skipped}")
            raise
