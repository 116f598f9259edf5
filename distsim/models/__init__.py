"""The public interface of models, and one file for each model."""

from distsim.compiled.jit import inlined as helper
from distsim.compiled.vectors import any_lane, maximum, minimum, multiply_add, sqrt, where
from distsim.models.arithmetic import exp, log
from distsim.models.contagion import DONE, SPREADING, UNTOUCHED, Contagion
from distsim.models.interface import Campaign, Forecastable, Model, Parameter, Population, Snapshot
from distsim.models.opinions import Opinions
from distsim.models.pooling import LogPooling, Mean, OneVoice, Total
from distsim.models.rules import Agents, FixedVoice, during, rule
from distsim.scenarios.scenario import Group, Scenario

__all__ = [
    "DONE",
    "SPREADING",
    "UNTOUCHED",
    "Agents",
    "Campaign",
    "Contagion",
    "FixedVoice",
    "Forecastable",
    "Group",
    "LogPooling",
    "Mean",
    "Model",
    "OneVoice",
    "Opinions",
    "Parameter",
    "Population",
    "Scenario",
    "Snapshot",
    "Total",
    "any_lane",
    "during",
    "exp",
    "helper",
    "log",
    "maximum",
    "minimum",
    "multiply_add",
    "rule",
    "sqrt",
    "where",
]
