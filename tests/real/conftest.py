"""Gives each test its model, and ends the run with the worst differences seen."""

import cases
import pytest


@pytest.fixture(params=cases.NAMES)
def case(request):
    return cases.load(request.param)


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("worst differences from the references")
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for what, figure in report.user_properties:
            terminalreporter.line(f"{figure:>10}  {what}")
