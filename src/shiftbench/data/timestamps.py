"""From a table's time columns to one array of timestamps or integer steps."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shiftbench.data.arrays import Ints, Times
from shiftbench.data.table import Table
from shiftbench.errors import ShiftbenchError

_ISO = r"\d{4}-\d\d(?:-\d\d(?:[T ].*)?)?"
_OFFSET = r"(?:Z|[+-]\d\d(?::?\d\d)?)$"
_HAS_OFFSET = rf"[T ]\d\d.*{_OFFSET}"
_INTEGER = r"\s*[+-]?[0-9]{1,18}\s*"
_FIELDS = ("year", "month", "day", "hour", "minute", "second")


@dataclass(frozen=True)
class Clock:
    times: Times  # [row of the table]
    timezone: str | None = None  # when set, times are UTC


def read_clock(
    table: Table, frame: pd.DataFrame, names: tuple[Hashable, ...], series: Ints, timezone: str | None
) -> Clock:
    stamps = _one_column(table, frame[names[0]]) if len(names) == 1 else _several_columns(table, frame[list(names)])
    if stamps.dtype.kind != "M":
        if timezone is not None:
            raise ShiftbenchError(f"{table.label}: column {names[0]!r} holds integer steps. Leave timezone out.")
        return Clock(stamps.to_numpy(dtype=np.int64))
    if stamps.dt.tz is not None and timezone is not None:
        stamps = stamps.dt.tz_convert(timezone)
    wall = stamps.dt.tz_localize(None).to_numpy(dtype="M8[us]")
    zone = timezone if stamps.dt.tz is None else str(stamps.dt.tz)
    # Days are 23 to 25 hours long, so daily and coarser data is regular on the wall clock; finer data, in UTC.
    time_of_day = wall - wall.astype("M8[D]")
    if zone is None or (time_of_day == time_of_day[0]).all():
        return Clock(wall)
    if stamps.dt.tz is None:
        stamps = _localise(table, stamps, series, zone)
    return Clock(stamps.dt.tz_convert("UTC").dt.tz_localize(None).to_numpy(dtype="M8[us]"), zone)


def _one_column(table: Table, column: "pd.Series[Any]") -> "pd.Series[Any]":
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        return column
    if (steps := _integers(column)) is not None:
        return _compact_dates(steps)
    text = column.astype(str).str.strip()
    offsets = text.str.contains(_HAS_OFFSET).to_numpy(dtype=bool)
    if offsets.any() and not offsets.all():
        row = int(np.argmax(offsets != offsets[0]))
        raise table.error(row, f"{text[row]!r} and {text[0]!r} do not both have a UTC offset. Give all or none one.")
    mixed = bool(offsets[0]) and text.str.extract(f"({_OFFSET})")[0].nunique() > 1
    stamps = pd.to_datetime(text.where(text.str.fullmatch(_ISO)), format="ISO8601", errors="coerce", utc=mixed)
    if stamps.isna().any():
        stray = stamps.isna() & ~text.str.fullmatch(_INTEGER)
        row = int((stray if stray.any() else stamps.isna()).argmax())
        raise table.error(
            row,
            f"column {column.name!r} holds {text[row]!r}, which is neither an integer step nor an ISO 8601 time such "
            "as 2024-06-30 or 2024-06-30 23:00. Parse it with pandas.to_datetime and use Dataset.from_frame.",
        )
    if mixed:  # local midnights keep their dates, although in UTC they are an hour apart across daylight saving
        wall = pd.to_datetime(text.str.replace(_OFFSET, "", regex=True).str.strip(), format="ISO8601")
        if (wall - wall.dt.normalize()).nunique() == 1:
            return wall
    return stamps


def _several_columns(table: Table, frame: pd.DataFrame) -> "pd.Series[Any]":
    """Year, month, day, hour, ... in that order; or a date and then its hour or its time of day."""
    columns = [frame[name] for name in frame.columns]
    numbers = [_integers(column) for column in columns]
    if len(columns) <= len(_FIELDS) and all(number is not None for number in numbers):
        fields = pd.DataFrame({"day": 1} | dict(zip(_FIELDS, numbers, strict=False)))
        if len(columns) == 2 and re.fullmatch(r"q|qtr|quart.*", str(columns[1].name), flags=re.IGNORECASE):
            fields["month"] = 3 * fields["month"] - 2
        elif len(columns) == 2 and fields["month"].max() <= 4 and fields["year"].nunique() > 1:
            raise ShiftbenchError(
                f"{table.label}: column {columns[1].name!r} never goes above 4. If it holds quarters, call it "
                "'quarter'; if months, join the two columns into one, such as 2024-03."
            )
        # pandas would carry an hour of 99 into the days.
        clock = fields.reindex(columns=_FIELDS[3:], fill_value=0)
        stamps = pd.to_datetime(fields, errors="coerce").where(((clock >= 0) & (clock <= [24, 59, 59])).all(axis=1))
    elif len(columns) == 2 and (dates := _one_column(table, columns[0])).dtype.kind == "M":
        if numbers[1] is not None:
            stamps = dates + pd.to_timedelta(numbers[1].where(numbers[1].between(0, 24)), unit="h")
        else:
            text = columns[1].astype(str).str.strip().str.replace(r"^(\d+:\d+)$", r"\1:00", regex=True)
            stamps = dates + pd.to_timedelta(text.where(text.str.contains(":")), errors="coerce")
    else:
        stamps = pd.Series(pd.NaT, index=frame.index)
    if stamps.isna().any():
        row = int(stamps.isna().argmax())
        raise table.error(
            row,
            f"{frame.iloc[row].to_dict()} is not a time. "
            "Name the columns as year, month, day, hour in that order, or as a date and its hour or time of day.",
        )
    return stamps


def _integers(column: "pd.Series[Any]") -> "pd.Series[int] | None":
    if column.dtype.kind in "iu" or (column.dtype.kind == "f" and (column % 1 == 0).all()):
        return column.astype(np.int64)
    if column.dtype.kind == "O" and column.astype(str).str.fullmatch(_INTEGER).all():
        return column.astype(str).astype(np.int64)
    return None


def _compact_dates(steps: "pd.Series[int]") -> "pd.Series[Any]":
    """20240131 is a date. Taken for a step, it would put 69 empty rows before 20240201."""
    if steps.min() >= 18000101 and steps.max() <= 22001231:
        dates = pd.to_datetime(steps.astype(str), format="%Y%m%d", errors="coerce")
        if dates.notna().all():
            return dates
    if steps.min() >= 180001 and steps.max() <= 220012 and (steps % 100).between(1, 12).all():
        return pd.to_datetime(steps.astype(str), format="%Y%m")
    return steps


def _localise(table: Table, stamps: "pd.Series[Any]", series: Ints, zone: str) -> "pd.Series[Any]":
    """Of a local time that the autumn change repeats, the order of its series' rows says which is which."""

    def localised(summer: Any) -> "pd.Series[Any]":
        local: pd.Series[Any] = stamps.dt.tz_localize(zone, ambiguous=np.asarray(summer), nonexistent="NaT")
        return local

    everywhere = np.ones(len(stamps), dtype=bool)
    local = localised(everywhere)
    if local.isna().any():
        row = int(local.isna().argmax())
        raise table.error(row, f"{stamps[row]} does not exist in {zone}: the clocks went forward. Check timezone.")
    ambiguous = local != localised(~everywhere)
    if not ambiguous.any():
        return local
    repeats = stamps.groupby([series, stamps])
    if (repeats.transform("size")[ambiguous] == 2).all():
        for oldest_first, sign in ((True, 1), (False, -1)):
            local = localised(repeats.cumcount(ascending=oldest_first) == 0)
            if not (sign * local.groupby(series).diff().dt.total_seconds() < 0).any():
                return local
    row = int(ambiguous.argmax())
    raise table.error(
        row,
        f"{stamps[row]} happens twice in {zone}, and the rows do not say which this is. "
        "Give both, with each series in time order, or write the times with their UTC offsets.",
    )
