"""The pandera schema that every table passes before a model sees it."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import pandera.errors
import pandera.pandas as pa
import pyarrow

from shiftbench.data.arrays import Floats
from shiftbench.data.table import Columns, Table
from shiftbench.errors import ShiftbenchError, counted

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>")
_NUMBER = r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf)"


def validate(table: Table, columns: Columns) -> pd.DataFrame:
    """The frame with float64 targets and covariates, or an error at the first bad row."""
    if table.frame.empty:
        raise ShiftbenchError(f"{table.label} has no rows.")
    keys = [name for name in columns.all if name not in columns.numeric]
    frame = pd.DataFrame(
        {name: _blank_to_missing(table.frame[name]) for name in keys}
        | {name: _as_numbers(table, name, columns.na_values) for name in columns.numeric}
    )
    key, number = pa.Column(nullable=False), pa.Column(float, pa.Check(_is_finite), nullable=True)
    # Numbered, since pandera would take a column's name for a pattern or need it to be text.
    schema = pa.DataFrameSchema({str(place): key if name in keys else number for place, name in enumerate(frame)})
    try:
        valid = schema.validate(frame.set_axis(list(schema.columns), axis="columns"), lazy=True)
    except pandera.errors.SchemaErrors as errors:
        cases = errors.failure_cases.dropna(subset="index").drop_duplicates(["column", "index"])
        first = cases.sort_values("index").iloc[0]
        name = frame.columns[int(first["column"])]
        others = int((cases["column"] == first["column"]).sum()) - 1
        more = f" (and {counted(others, 'more row')})" if others else ""
        raise table.error(first["index"], _explain(name, name in keys, first["failure_case"], more)) from None
    return valid.set_axis(frame.columns, axis="columns")


def _is_finite(values: "pd.Series[Any]") -> "pd.Series[bool]":
    if values.dtype == object:
        return values.map(lambda value: isinstance(value, float) and not math.isinf(value))
    return values.abs() != math.inf


def _explain(name: Hashable, is_key: bool, value: object, more: str) -> str:
    if is_key:
        return f"column {name!r} is empty{more}. Every row needs its time and its entity."
    if isinstance(value, float):
        return f"column {name!r} is infinite{more}. If that means missing, pass na_values=[{str(value)!r}]."
    return (
        f"column {name!r} holds {value!r}, which is not a number{more}. "
        f"Write numbers as 1500.5 and categories as numbers; or if it means missing, pass na_values=[{value!r}]."
    )


def _blank_to_missing(column: "pd.Series[Any]") -> "pd.Series[Any]":
    return column.mask(column.isin([""])) if pd.api.types.is_string_dtype(column.dtype) else column


def _as_numbers(table: Table, name: Hashable, na_values: tuple[str | float, ...]) -> "pd.Series[Any]":
    """The column as float64, with NaN for what is missing. Any other text stays in it, for the schema to find."""
    column = table.frame[name]
    if column.dtype.kind in "mMc":
        raise ShiftbenchError(f"{table.label}: column {name!r} is {column.dtype}. A target or covariate holds numbers.")
    stray = None
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
    else:
        text = column.astype("string[pyarrow]").str.strip()
        text = text.mask(text.isin([*MISSING, *map(str, na_values)]))
        try:
            numbers = _parse(text)
        except pyarrow.ArrowInvalid:
            spelt = text.str.lower().replace({"true": "1", "false": "0"})
            is_number = spelt.str.fullmatch(_NUMBER).fillna(True).astype(bool)
            numbers, stray = _parse(spelt.where(is_number)), text[~is_number]
    sentinels = pd.to_numeric(pd.Series(na_values, dtype=object), errors="coerce").to_numpy(dtype=np.float64)
    # One bit pattern for NaN and for zero, so that equal data has one fingerprint.
    values = pd.Series(np.where(np.isin(numbers, sentinels) | np.isnan(numbers), np.nan, numbers + 0.0))
    return values if stray is None or stray.empty else values.astype(object).mask(~is_number, stray.astype(object))


def _parse(text: "pd.Series[str]") -> Floats:
    """Arrow rounds correctly, where pandas' own parser can be off in the last digit."""
    numbers: Floats = pyarrow.array(text).cast(pyarrow.float64()).to_numpy(zero_copy_only=False)
    return numbers
