"""Which series of one panel are series of another."""

import functools

import numpy as np

from shiftbench.data.arrays import Ints
from shiftbench.data.panel import Panel
from shiftbench.digest import digest

MIN_CHANGES = 5  # flat and nearly flat series are equal by chance


@functools.lru_cache(maxsize=2)
def twins(source: Panel, target: Panel) -> dict[str, str]:
    """The entities of `source` whose values are exactly those of an entity of `target`, each with that entity."""
    if source.dataset == target.dataset or not np.intersect1d(source.lengths, target.lengths).size:
        return {}
    by_content = {content: entity for entity, content in _contents(target).items()}
    return {entity: by_content[content] for entity, content in _contents(source).items() if content in by_content}


def counterparts(panel: Panel, target: Panel, copies: dict[str, str]) -> Ints:
    """The series of `target` that each series of `panel` is, or -1. `copies` are the twins of the two datasets."""
    if panel.entities is target.entities:
        return np.arange(len(panel))
    index = {entity: series for series, entity in enumerate(target.entities)}
    names = panel.entities if panel.dataset == target.dataset else map(copies.get, panel.entities)
    return np.array([index.get(name, -1) for name in names], dtype=np.int64)


def _contents(panel: Panel) -> dict[str, str]:
    return {
        entity: digest(values)
        for entity, values in zip(panel.entities, np.split(panel.values, panel.offsets[1:]), strict=True)
        if (np.abs(np.diff(values)) > 0).sum() >= MIN_CHANGES
    }
