"""The `shiftbench` command. It exits with 0 on success, and with 2 on bad input."""

from typing import Any

import click

from shiftbench.cli.fetch import fetch
from shiftbench.errors import ShiftbenchError


class BadInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ShiftbenchError as error:
            raise BadInput(str(error)) from None


@click.group(cls=Commands, commands=[fetch], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pytest-shiftbench")
def main() -> None:
    """Forecasting benchmarks as tests. Suites themselves are run by pytest."""
