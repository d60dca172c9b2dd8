"""The zero-shot and few-shot tracks: from a task to a model's forecasts, with their intervals and costs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from shiftbench.data.arrays import Floats
from shiftbench.data.cutting import Layout, gather
from shiftbench.data.inputs import Inputs
from shiftbench.data.panel import Panel
from shiftbench.data.parts import mase_scale, train_std
from shiftbench.digest import digest, seed_for, stream
from shiftbench.errors import NotApplicable, counted
from shiftbench.evaluation.bench import Bench
from shiftbench.evaluation.conformal import Calibration
from shiftbench.evaluation.costs import Usage, count_parameters, count_updated, measured
from shiftbench.evaluation.feed import Feed, check_perturbed
from shiftbench.evaluation.learning import Learnt, learn, truth_of
from shiftbench.evaluation.outcome import Draw
from shiftbench.evaluation.plan import Cell
from shiftbench.evaluation.predictions import Predictions, predict_all
from shiftbench.evaluation.tasks import blaming_shift
from shiftbench.governance.leakage import Use
from shiftbench.metrics.base import Scored
from shiftbench.models.base import Forecaster
from shiftbench.shifts.base import Shift
from shiftbench.shifts.task import Task

Timer = Callable[[Callable[[], Predictions]], Predictions]


@dataclass(frozen=True, eq=False)
class Trial:
    """One draw of a cell."""

    draw: Draw
    costs: dict[str, float]
    methods: dict[str, str]  # "quantiles" and "interval", to how they were made
    lacks: str  # why one of them could not be
    crossed: int
    filled: int


@dataclass(eq=False)
class Track:
    cell: Cell
    task: Task
    bench: Bench
    pooled: bool  # a panel is involved, so conformal residuals are scaled
    calibration_windows: Callable[[], Use]  # called only if the model needs calibrating

    @cached_property
    def _asked(self) -> set[str]:
        return {metric.name for metric in self.cell.metrics}

    @cached_property
    def ends(self) -> tuple[float, float]:
        tail = (1 - self.cell.suite.interval) / 2
        return round(tail, 12), round(1 - tail, 12)

    @cached_property
    def wanted(self) -> dict[str, tuple[float, ...]]:
        needs = {need for metric in self.cell.metrics for need in metric.needs}
        groups = {"quantiles": self.cell.suite.quantiles, "interval": self.ends}
        return {group: levels for group, levels in groups.items() if group in needs}

    @cached_property
    def truth(self) -> Floats:
        return gather(self.task.target, self.task.truth, self.task.query, 0, self.task.horizon)

    @cached_property
    def scale(self) -> Floats:
        """The MASE scale of each query window."""
        task = self.task
        key = (task.target, task.split, task.season)
        return self.bench.recall("scale", key, lambda: mase_scale(*key))[task.query.series]

    def fit(self, use: Use | None) -> Learnt:
        """The source stage. Its result depends on the source alone, so cells with other targets share it."""
        model = self.cell.model
        if use is None:
            return Learnt(model, Usage())
        layout = self._layout(use.panel, seed_for(self.cell.suite.seed, "fit", use.panel.dataset))
        key = (id(model), use.panel.fingerprint, digest(use.origins.series, use.origins.rows), layout)
        return self.bench.recall("fit", key, lambda: learn(model, "fit", use, layout, memory=False))

    def trial(self, fitted: Learnt, support: Use | None, draw: int, timer: Timer) -> Trial:
        suite, seed = self.cell.suite, seed_for(*self.cell.coordinates("model"), draw)
        adapted = Learnt(fitted.model, Usage())
        if support is not None:
            layout = self._layout(support.panel, seed)
            adapted = learn(fitted.model, "adapt", support, layout, memory="adapt_memory" in self._asked)
        model = adapted.model

        feed = self.queries(seed, fills=not model.card.handles_missing)
        with measured(memory="memory" in self._asked) as usage:
            found = timer(
                lambda: predict_all(
                    model,
                    feed,
                    wanted=self.wanted,
                    batch_size=suite.batch_size,
                    scaled=self.pooled and bool(self.wanted),
                )
            )
        lacks = self._calibrate(model, found, seed) if self.wanted.keys() - found.methods.keys() else ""

        scored = Scored(
            truth=self.truth,
            point=found.arrays["point"],
            scale=self.scale,
            levels=suite.quantiles,
            interval=suite.interval,
            _groups={group: found.arrays[group] for group in found.methods},
        )
        costs = {
            "latency": found.seconds / len(self.truth),
            "fit_time": fitted.usage.seconds,
            "adapt_time": adapted.usage.seconds,
            "adapt_cpu_time": adapted.usage.cpu_seconds,
            "adapt_memory": adapted.usage.memory,
            "memory": usage.memory,
        }
        if "parameters" in self._asked:
            costs["parameters"] = count_parameters(model)
        if "updated_parameters" in self._asked:
            costs["updated_parameters"] = 0 if support is None else count_updated(fitted.model, model)
        return Trial(
            Draw(scored, found.arrays.get("samples")), costs, found.methods, lacks, found.crossed, found.filled
        )

    def queries(self, seed: int, *, fills: bool) -> Feed:
        task = self.task
        feed = Feed(task.target, task.query, self._layout(task.target, seed), fills)
        if type(self.cell.shift).perturb is not Shift.perturb:
            feed.perturb = self._perturb
            feed.train_std = self.bench.recall(
                "std", (task.target, task.split), lambda: train_std(task.target, task.split)
            )
        return feed

    def _perturb(self, inputs: Inputs, chunk: int) -> Inputs:
        cell = self.cell
        rng = stream(*cell.coordinates("perturb"), cell.shift.name, chunk)
        with blaming_shift(cell, "perturb"):
            return check_perturbed(inputs, cell.shift.perturb(inputs, cell.parameter, rng))

    def _layout(self, panel: Panel, seed: int) -> Layout:
        task = self.task
        season = task.season if panel.dataset == task.target.dataset else panel.season
        levels = tuple(sorted({*self.cell.suite.quantiles, *self.ends}))
        return Layout(int(task.context), int(task.horizon), int(season), seed, levels)

    def _calibrate(self, model: Forecaster, found: Predictions, seed: int) -> str:
        """Add the wanted groups that the model lacks to `found`. If one cannot be made, return why."""
        use, suite = self.calibration_windows(), self.cell.suite
        if not len(use.origins):
            return (
                f"there is nothing to calibrate on: {use.panel.dataset!r} has no validation window of horizon "
                f"{self.task.horizon}. Give it a validation split, or have the model return these quantiles."
            )
        feed = Feed(use.panel, use.origins, self._layout(use.panel, seed), fills=not model.card.handles_missing)
        try:
            held_out = predict_all(model, feed, wanted={}, batch_size=suite.batch_size, scaled=self.pooled)
        except NotApplicable as why:
            return f"the model cannot be calibrated on {use.panel.dataset!r}: {why}"
        calibration = Calibration.of(truth_of(use, self.task.horizon), held_out.arrays["point"], held_out.context_scale)
        lacks = ""
        for group in self.wanted.keys() - found.methods.keys():
            offsets = (
                calibration.interval(suite.interval) if group == "interval" else calibration.quantiles(suite.quantiles)
            )
            if offsets is None:
                lacks = (
                    f"{counted(len(calibration.residuals), 'validation point')} of {use.panel.dataset!r} cannot "
                    "calibrate levels this extreme. Lengthen its validation split, or lower the stride."
                )
            else:
                found.arrays[group] = calibration.around(found.arrays["point"], offsets, found.context_scale)
                found.methods[group] = "conformal"
        return lacks
