"""Reading a tidy CSV file: UTF-8, commas, and a header on the first line."""

import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from shiftbench.data.table import Columns, Table
from shiftbench.errors import ShiftbenchError


def read_csv(path: Path, columns: Columns) -> Table:
    """The named columns as text. Nothing is interpreted here, so `007` and `NA` are still good entity ids."""
    try:
        opening = [fields for _, fields in islice(_records(path), 2)]
        if len(opening) < 2:
            raise ShiftbenchError(
                f"{path.name} {'has no rows' if opening else 'is empty'}. It needs a header and rows."
            )
        header = opening[0]
        if len(header) == 1 and any(separator in header[0] for separator in ";\t|"):
            raise ShiftbenchError(f"{path.name}: the header {header[0]!r} has no commas. Save it comma-separated.")
        columns.find_in(header, path.name)
        names = [str(name) for name in columns.all]
        try:
            text = pyarrow.csv.read_csv(
                path,
                parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
                convert_options=pyarrow.csv.ConvertOptions(
                    include_columns=names, column_types=dict.fromkeys(names, pa.string())
                ),
            )
        except pa.ArrowInvalid as error:
            for line, fields in _records(path):
                if len(fields) != len(header):
                    raise ShiftbenchError(
                        f"{path.name}, line {line}: {len(fields)} fields, where the header has {len(header)}. "
                        "Give every field a header, and quote values that hold a comma."
                    ) from None
            raise ShiftbenchError(f"{path.name} cannot be read as CSV: {error}") from None
    except (UnicodeDecodeError, csv.Error):
        raise ShiftbenchError(
            f"{path.name} is not UTF-8 text. Save it as UTF-8 CSV, or read it with pandas and use Dataset.from_frame."
        ) from None
    except OSError as error:
        raise ShiftbenchError(f"{path} cannot be read: {error.strerror or error}.") from None
    return Table(text.to_pandas(), path.name, lambda row: f"line {next(islice(_records(path), row + 1, None))[0]}")


def _records(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each record with its line number. Slow, so it serves the header and error messages only."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file)
        yield from ((reader.line_num, fields) for fields in reader if fields)
