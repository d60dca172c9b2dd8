"""Shared by tests/ and benchmarks/. Hooks that register models, shifts, datasets or metrics for both go here."""

pytest_plugins = ["pytester"]


def pytest_terminal_summary(terminalreporter):
    if any(
        report.nodeid.startswith("benchmarks/test_pilot.py") for report in terminalreporter.stats.get("skipped", ())
    ):
        terminalreporter.line("`make pilot` downloads the two ETT files (5 MB) and runs the paper's pilot.")
