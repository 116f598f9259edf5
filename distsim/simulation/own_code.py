"""Keep a held run's code as it was at the start, whatever its user changes between calls."""

import pickle
from contextlib import suppress

from distsim.scenarios.scenario import Scenario

_KEYS = ("model", "name"), ("learning", "rule"), ("pooling", "rule"), ("signals", "model")


def with_copied_code(scenario: Scenario) -> Scenario:
    """A fork or an intervention compiles the tick again, and would otherwise see any new globals."""
    for table, key in _KEYS:
        settings = getattr(scenario, table)
        if not isinstance(code := getattr(settings, key), str | None):
            from distsim.usercode.packing import pack

            with suppress(TypeError, pickle.PicklingError):  # what holds a lock or a file stays shared
                settings = settings.model_copy(update={key: pickle.loads(pack(code))})
            scenario = scenario.model_copy(update={table: settings})
    return scenario
