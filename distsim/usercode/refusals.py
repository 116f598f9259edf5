"""Refuse code whose results could not be repeated, and say what to do instead."""

from typing import Any

from distsim.errors import InputError
from distsim.usercode.identity import name_of
from distsim.usercode.survey import Survey

_FOR_SIGNALS = (
    "Take randomness only from draws.uniform() and draws.normal(), and the time from draws.tick. Work out "
    "anything fixed in __init__, and each agent's row from that agent's own number and draws."
)
_FOR_RULES = (
    "A rule may depend only on its arguments and on fixed values. Give it one more argument, `agent`, and "
    "take randomness from agent.uniform() and agent.normal(), and the time from agent.tick."
)
_FOR_MODELS = (
    "In its rules, take randomness from me.uniform() and me.normal(), and the time from me.tick. Draw a "
    "fixed number for each agent in `begin`, or give it as a column."
)


def unrepeatable(code: Any, key: str, cause: str) -> InputError:
    advice = {"signals.model": _FOR_SIGNALS, "model.name": _FOR_MODELS}.get(key, _FOR_RULES)
    return InputError(f"{key} = {name_of(code)} would not give the same result twice: {cause}. {advice}")


def refuse_unrepeatable(code: Any, key: str) -> None:
    """From reading the code, so even for a branch that would first be taken late in a run."""
    for hazard in Survey.of(code).hazards:
        if hazard.is_unrepeatable:
            raise unrepeatable(code, key, hazard.cause)
