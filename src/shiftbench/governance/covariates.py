"""Finding a known covariate that gives the target away."""

import functools
from dataclasses import dataclass

import numpy as np

from shiftbench.data.arrays import Floats
from shiftbench.data.cutting import gather
from shiftbench.data.windows import Origins
from shiftbench.shifts.task import Task

ROWS = 64  # compared at the least in each series, up to the end of its last query
MIN_CHANGES = 8  # with fewer, a match can be chance
MIN_CORRELATION = 0.9999


@dataclass(frozen=True)
class Copy:
    covariate: str
    entity: str
    lag: int  # the covariate at row t is the target at row t - lag


@functools.lru_cache(maxsize=2)
def find_copy(task: Task) -> Copy | None:
    """A known covariate that is the target, perhaps rescaled or offset, at a lag too short to be known in advance."""
    return (_exact_copy(task) or _rescaled_copy(task)) if task.target.known_names else None


def _exact_copy(task: Task) -> Copy | None:
    """Equality on the query targets themselves, pooled over series, needs only a few points."""
    panel, query = task.target, task.query.thinned(10_000)
    truth = gather(panel, task.truth, query, 0, task.horizon)
    known = gather(panel, panel.known, query, 0, task.horizon)
    for channel, name in enumerate(panel.known_names):
        both = ~np.isnan(truth + known[:, :, channel])
        if both.any() and np.ptp(truth[both]) > 0 and (truth[both] == known[:, :, channel][both]).all():
            return Copy(name, panel.entities[query.series[both.any(axis=1).argmax()]], 0)
    return None


def _rescaled_copy(task: Task) -> Copy | None:
    panel, horizon = task.target, task.horizon
    latest = np.zeros(len(panel), dtype=np.int64)
    np.maximum.at(latest, task.query.series, task.query.rows)
    queried = np.unique(task.query.series)
    last = Origins(queried, latest[queried])
    # Changes are compared, not levels: any two trends are correlated.
    target = np.diff(gather(panel, task.truth, last, ROWS + horizon, horizon), axis=1)  # [series, row]
    known = np.diff(gather(panel, panel.known, last, ROWS + horizon, horizon), axis=1)
    for channel, name in enumerate(panel.known_names):
        covariate = known[:, :, channel]
        # A calendar flag or a price tier takes few values. It can drive a target exactly without being a copy of it.
        varied = (np.diff(np.sort(np.abs(covariate), axis=1), axis=1) > 0).sum(axis=1) >= 2
        # Nor does one that repeats every season, as a Fourier term does, tell more than the context.
        drift = np.abs(covariate[:, task.season :] - covariate[:, : -task.season])
        size = np.nan_to_num(np.abs(covariate)).max(axis=1, keepdims=True)
        varied &= (drift > 1e-9 * size).any(axis=1) | np.isnan(drift).all(axis=1)
        candidates = np.flatnonzero(varied)
        for lag in sorted(range(-horizon, horizon), key=abs) if len(candidates) else ():
            ahead, behind = slice(abs(lag), None), slice(target.shape[1] - abs(lag))
            own, other = (ahead, behind) if lag > 0 else (behind, ahead)
            matches = np.flatnonzero(
                _correlation(covariate[candidates, own], target[candidates, other]) >= MIN_CORRELATION
            )
            if len(matches):
                return Copy(name, panel.entities[last.series[candidates[matches[0]]]], lag)
    return None


def _correlation(a: Floats, b: Floats) -> Floats:
    """The absolute correlation along each row; 0 where either has too little variation to tell."""
    both = ~np.isnan(a + b)
    a, b = np.where(both, a, 0.0), np.where(both, b, 0.0)
    points = np.maximum(both.sum(axis=1), 1)

    def moment(x: Floats, y: Floats) -> Floats:
        centred: Floats = np.einsum("ij,ij->i", x, y) - x.sum(axis=1) * y.sum(axis=1) / points
        return centred

    spread_a, spread_b = moment(a, a), moment(b, b)
    telling = (np.count_nonzero(a, axis=1) >= MIN_CHANGES) & (spread_a > 1e-9 * np.einsum("ij,ij->i", a, a))
    telling &= spread_b > 1e-9 * np.einsum("ij,ij->i", b, b)
    return np.where(telling, np.abs(moment(a, b)) / np.sqrt(np.where(telling, spread_a * spread_b, 1.0)), 0.0)
