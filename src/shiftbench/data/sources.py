"""Where a dataset's table comes from. Nothing is read until `read` is called."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from shiftbench.data.table import Columns, Table
from shiftbench.errors import ShiftbenchError

if TYPE_CHECKING:
    import pandas as pd


class Source:
    def unavailable(self) -> str | None:
        """Why the data is not here, with the remedy."""
        return None

    def version(self) -> object:
        """A value that changes when the data does."""
        return None

    def read(self, columns: Columns) -> Table:
        raise NotImplementedError


@dataclass(frozen=True)
class FrameSource(Source):
    label: str
    make: "Callable[[], pd.DataFrame]"

    def read(self, columns: Columns) -> Table:
        frame = self.make()
        labels = frame.index
        if levels := [name for name in labels.names if name in columns.all and name not in frame.columns]:
            frame = frame.reset_index(level=levels)
        columns.find_in(frame.columns, self.label)
        return Table(frame.reset_index(drop=True), self.label, lambda row: f"row {labels[row]}")


@dataclass(frozen=True)
class FileSource(Source):
    path: Path

    def unavailable(self) -> str | None:
        if self.path.is_file():
            return None
        return f"there is no file {self.path}. A relative path starts from the folder of the file that declares it."

    def version(self) -> object:
        status = self.path.stat()
        return self.path, status.st_mtime_ns, status.st_size

    def read(self, columns: Columns) -> Table:
        from shiftbench.data.csv_reader import read_csv

        return read_csv(self.path, columns)


@dataclass(frozen=True)
class Download(Source):
    """A public file, pinned by its hash. Only `shiftbench fetch` downloads it; a run never does."""

    dataset: str
    filename: str
    url: str
    sha256: str

    @property
    def path(self) -> Path:
        return data_folder() / self.filename

    def unavailable(self) -> str | None:
        return None if self.path.is_file() else _how_to_fetch([self])

    def version(self) -> object:
        return FileSource(self.path).version()

    def read(self, columns: Columns) -> Table:
        self._verify()
        return FileSource(self.path).read(columns)

    def fetch(self) -> bool:
        """Download the file unless it is there. True if it was downloaded."""
        import pooch

        if self.path.exists():
            self._verify()  # pooch would overwrite a file that differs, and it may be the user's own
            return False
        pooch.get_logger().setLevel("WARNING")
        try:
            pooch.retrieve(self.url, f"sha256:{self.sha256}", fname=self.path.name, path=self.path.parent)
        except OSError as error:  # the errors of requests are among these
            raise ShiftbenchError(
                f"could not fetch {self.url} into {self.path.parent}: {error}\n"
                "Check the connection, and that SHIFTBENCH_DATA names a folder that you can write to. "
                f"Or download the file yourself and save it as {self.path}."
            ) from None
        except ValueError:
            raise ShiftbenchError(
                f"{self.url} did not send the file whose sha256 is {self.sha256}, so nothing was saved. "
                "A proxy may have answered in its place; try again on another network."
            ) from None
        return True

    def _verify(self) -> None:
        try:
            with self.path.open("rb") as file:
                found = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise ShiftbenchError(f"{self.path} cannot be read: {error.strerror}.") from None
        if found != self.sha256:
            raise ShiftbenchError(
                f"{self.path} is not the published file: its sha256 is {found}, not {self.sha256}. "
                f"Move it away and run `shiftbench fetch {self.dataset}`."
            )


def why_unavailable(sources: Sequence[Source]) -> str | None:
    """What is missing of `sources`, with one command for all the downloads."""
    missing = [source for source in sources if source.unavailable()]
    downloads = [source for source in missing if isinstance(source, Download)]
    reasons = [str(source.unavailable()) for source in missing if source not in downloads]
    return " ".join([*([_how_to_fetch(downloads)] if downloads else []), *reasons]) or None


def _how_to_fetch(downloads: Sequence[Download]) -> str:
    files, names = " and ".join(each.filename for each in downloads), " ".join(each.dataset for each in downloads)
    return f"{data_folder()} lacks {files}. Run `shiftbench fetch {names}`."


def data_folder() -> Path:
    if named := os.environ.get("SHIFTBENCH_DATA"):
        return Path(named).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("shiftbench")
