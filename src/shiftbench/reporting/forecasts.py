"""A cell's raw forecasts as Parquet: a row for each draw, window and step."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from shiftbench.digest import digest
from shiftbench.evaluation.outcome import Raw
from shiftbench.evaluation.plan import Cell, slug


def file_name(cell: Cell) -> str:
    """Readable, and unique even where the file system ignores case."""
    return f"forecasts/{f'{slug(cell.suite.name)}-{cell.id}'[:160]}-{digest(cell.key)[:8]}.parquet"


def to_parquet(cell: Cell, raw: Raw) -> bytes:
    about = {**cell.axes, "quantiles": cell.suite.quantiles, "interval": cell.suite.interval}
    tables = [_draw(raw, number) for number in range(len(raw.draws))]
    table = pa.concat_tables(tables, promote_options="default").replace_schema_metadata(
        {"shiftbench": json.dumps(about)}
    )
    sink = pa.BufferOutputStream()
    repeating = ["entity", "origin", "step", "draw", "truth", "scale"]
    pyarrow.parquet.write_table(table, sink, compression="zstd", use_dictionary=repeating)
    return bytes(sink.getvalue())


def _draw(raw: Raw, number: int) -> pa.Table:
    scored, samples = raw.draws[number].scored, raw.draws[number].samples
    windows, horizon = scored.truth.shape
    window = np.repeat(np.arange(windows), horizon)
    columns = {
        "entity": pa.array(raw.entities, pa.string()).take(window),
        "origin": raw.origins[window],
        "step": np.tile(np.arange(1, horizon + 1, dtype=np.int32), windows),
        "draw": np.full(windows * horizon, number, dtype=np.int32),
        "truth": scored.truth.ravel(),
        "point": scored.point.ravel(),
    }
    if "quantiles" in scored._groups:
        columns |= {f"q{level}": scored.quantiles[:, :, place].ravel() for place, level in enumerate(scored.levels)}
    if "interval" in scored._groups:
        columns |= {"lower": scored.lower.ravel(), "upper": scored.upper.ravel()}
    if samples is not None:
        columns["samples"] = pa.FixedSizeListArray.from_arrays(samples.ravel(), samples.shape[2])
    columns["scale"] = scored.scale[window]
    # A context stands once: on its window's first step, in the first draw.
    example = np.full(windows * horizon, -1)
    if number == 0:
        example[np.array(list(raw.contexts)) * horizon] = np.arange(len(raw.contexts))
    contexts = pa.array(list(raw.contexts.values()), pa.list_(pa.float64()))
    columns["context"] = contexts.take(pa.array(example, mask=example < 0))
    return pa.table(columns)
