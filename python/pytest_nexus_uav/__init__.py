"""The fixture `fly_scenario`. This is a package of its own, so that pytest loads no simulator until a test asks."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from nexus_uav.scenario import Result, Source


@pytest.fixture
def fly_scenario(request: pytest.FixtureRequest) -> "Callable[..., Result]":
    """Flies a scenario as nexus_uav.scenario.fly does, and fails the test unless it gets the verdict `expect`.

    Paths count from the test's file. `because` is a text that the reason must hold, such as a check's name. The
    run of a failure that was expected is not kept.
    """
    import shutil

    from nexus_uav.scenario import fly

    def fly_scenario(scenario: "Source", *, expect: str = "pass", because: str = "", **options: Any) -> "Result":
        __tracebackhide__ = True
        if expect not in ("pass", "fail"):
            raise ValueError(f"expect={expect!r}: a flight with no verdict passes no test; give 'pass' or 'fail'")
        result = fly(scenario, folder=options.pop("folder", request.path.parent), **options)
        request.node.user_properties.extend((f"{result.name}.{name}", value) for name, value in result.metrics.items())
        if result.verdict != expect:
            pytest.fail(f"{result}, where it should fail" if result.passed else str(result), pytrace=False)
        if because not in result.reason:
            pytest.fail(f"{result}\nwhere it should fail because of {because}", pytrace=False)
        if result.folder and not options.get("run_dir"):
            shutil.rmtree(result.folder)
        return result

    return fly_scenario
