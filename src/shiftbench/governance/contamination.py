"""What a model is known to have seen of a target. Nothing here can show a model clean, so nothing here says so."""

from typing import Literal

from shiftbench.governance.leakage import Evidence
from shiftbench.models.cards import ModelCard

Verdict = Literal["unknown", "same_source", "overlap"]


def verdict(card: ModelCard, evidence: Evidence) -> Verdict:
    target = evidence.task.target
    if target.dataset.casefold() in (name.casefold() for name in card.corpus or ()):
        return "overlap"
    if any(use.role == "fit" and (evidence.series_in(target, use) >= 0).any() for use in evidence.uses):
        return "same_source"
    return "unknown"
