"""From `model.name` to a model's class, and from the rest of `[model]` to its parameters."""

from functools import cache
from typing import Annotated, Any

from pydantic import create_model

from distsim.errors import InputError, suggest
from distsim.models.bounded_confidence import BoundedConfidence
from distsim.models.cascade import Cascade
from distsim.models.declarations import check_class
from distsim.models.friedkin_johnsen import FriedkinJohnsen
from distsim.models.interface import Model, Parameter
from distsim.models.social_learning import SocialLearning
from distsim.models.threshold import Threshold
from distsim.models.voter import Voter
from distsim.per_agent import PerAgent
from distsim.scenarios.scenario import Scenario
from distsim.settings import Settings

MODELS: dict[str, type[Model]] = {
    "social-learning": SocialLearning,
    "friedkin-johnsen": FriedkinJohnsen,
    "bounded-confidence": BoundedConfidence,
    "voter": Voter,
    "cascade": Cascade,
    "threshold": Threshold,
}
PARAMETERS = {name: parameter for model in MODELS.values() for name, parameter in model.parameters.items()}
"""Any of these may stand beside any model, so that one scenario can be swept over `model.name`."""


def model_of(scenario: Scenario) -> type[Model]:
    name = scenario.model.name
    if isinstance(name, str):
        if name not in MODELS:
            raise InputError(f"model.name = {name!r} is not a model. {suggest(name, MODELS)}")
        return MODELS[name]
    if not issubclass(name, Model):
        raise InputError(f"model.name = {name.__name__} must be a subclass of distsim.models.Model.")
    return name


def with_checked_model(scenario: Scenario) -> Scenario:
    """With every parameter of its model checked and spelt out."""
    model, given = model_of(scenario), scenario.model.model_extra or {}
    if not isinstance(scenario.model.name, str):
        check_class(model)
    known = {name: PARAMETERS[name] for name in given if name in PARAMETERS} | model.parameters
    if unknown := [name for name in given if name not in known]:
        choices = [f"model.{name}" for name in ("name", *model.parameters, *PARAMETERS)]
        raise InputError(f"Unknown key 'model.{unknown[0]}'. {suggest(f'model.{unknown[0]}', choices)}")
    if not known:
        return scenario
    values = vars(_settings_of(tuple(known.items())).parse({"model": given}).model)
    return scenario.model_copy(update={"model": type(scenario.model)(name=scenario.model.name, **values)})


@cache
def _settings_of(parameters: tuple[tuple[str, Parameter], ...]) -> Any:
    fields: dict[str, Any] = {}
    for name, (default, least, most) in parameters:
        kind: Any = Annotated[float | str, PerAgent(ge=least, le=most)]
        fields[name] = (kind | None, None) if default is None else (kind, float(default))
    table = create_model("ModelParameters", __base__=Settings, **fields)
    return create_model("ModelTable", __base__=Settings, model=(table, ...))
