from itertools import groupby

from harness.core.tuning import tune_process

tune_process()  # as in a worker; the peers get it too


def pytest_terminal_summary(terminalreporter, config):
    """Each peer's best time as a multiple of ours, and the figures that are not times."""
    terminalreporter.section("ratios")
    cases = sorted(config._benchmarksession.benchmarks, key=lambda case: case.group or "")
    for group, members in groupby(cases, lambda case: case.group):
        members = [case for case in members if case.stats.data]
        ours = next((case for case in members if case.name.endswith("ours]")), None)
        for case in members:
            ratio = f" {case.stats.min / ours.stats.min:.2f}x" if ours and case is not ours else ""
            extra = "".join(f" {name}={_short(value)}" for name, value in case.extra_info.items())
            terminalreporter.line(f"{group}: {case.name} {case.stats.min:.4g} s{ratio}{extra}")


def _short(value):
    return f"{value:.4g}" if isinstance(value, float) else value
