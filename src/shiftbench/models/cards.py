"""Model cards: what a forecaster's maker declares about it."""

from pydantic import Field

from shiftbench.data.cards import Card


class ModelCard(Card):
    """Only the name is required. Whatever is left out is unknown, which is never taken for evidence."""

    name: str = Field(min_length=1)
    description: str = "unknown"
    corpus: tuple[str, ...] | None = None  # the datasets it was pretrained on: None is unknown, [] is none at all
    corpus_complete: bool = False
    excludes: tuple[str, ...] = ()  # datasets that its maker left out of the corpus
    handles_missing: bool = False  # if not, its contexts are forward-filled
    adaptation: str = "unknown"  # what `adapt` may change: the paper's equation 4
