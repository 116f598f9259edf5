"""Random scenarios over every setting, and what it takes for a run to agree with the reference."""

from typing import NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp

import distsim
from tests.engine.comparing import random_links
from tests.models.reference import CONTAGIONS, Reference

GROUPS = ["conspirators", "debunkers", "bots"]
PARAMETERS = {
    "social-learning": {"learning.memory": 0.8, "signals.strength": 0.3},
    "friedkin-johnsen": {"model.stubbornness": 0.3},
    "bounded-confidence": {"model.radius": 0.31},
    "voter": {},
    "cascade": {"model.transmission": 0.4, "model.recovery": 0.5},
    "threshold": {"model.threshold": 0.26},
}
TOLERANCE = 1e-5


class Case(NamedTuple):
    settings: dict
    links: sp.csr_array
    columns: dict

    @property
    def arguments(self):
        table = pl.DataFrame({"node": np.arange(self.links.shape[0]), **self.columns})
        graph = None if self.settings.get("graph.kind") == "complete" else self.links
        return {"scenario": self.settings, "graph": graph, "agents": table if self.columns else None}

    def reference(self, agents):
        roles = [None if role == "regular" else f"{role}s" for role in agents["role"]]
        return Reference(self.settings, self.links, roles, self.columns)


def random_case(name, seed):
    rng = np.random.default_rng(seed)
    nodes = int(rng.choice([17, 40, 64, 90]))
    settings, columns = {"model.name": name, "seed": seed, "ticks": int(rng.integers(1, 10))}, {}

    def sometimes(key, number, chance=0.4, by_column=True):
        """The key keeps its default, takes the number, or names a column that is scattered about it."""
        if rng.random() < chance:
            settings[key] = number
            if by_column and rng.random() < 0.5:
                settings[key] = column = key.replace(".", "_")
                columns[column] = np.float32(np.minimum(number * rng.uniform(0.5, 1.5, nodes), 0.99)).astype(
                    float
                )

    links = random_links(nodes, seed, int(rng.integers(2, 7)))
    if (kind := rng.choice(["weighted", "plain", "complete"], p=[0.45, 0.4, 0.15])) == "plain":
        links = sp.csr_array(1.0 * (links.toarray() > 0) * (1 - np.eye(nodes)))
    elif kind == "complete":
        links = sp.csr_array(1 - np.eye(nodes))
        settings |= {"graph.kind": "complete", "graph.nodes": nodes}
    for key, number in PARAMETERS[name].items():
        sometimes(key, number, 0.7)
    sometimes("agents.activity", 0.6)
    sometimes("graph.self_weight", float(rng.choice([0, 0.3])))
    sometimes("rewiring.fraction", 0.3, 0.25, by_column=False)
    sometimes("record.echo_chamber", True, 0.25, by_column=False)
    sometimes("unfollowing.rate", 0.5, 0.3)
    if "unfollowing.rate" in settings:
        settings["unfollowing.replacement"] = str(rng.choice(["random", "friend-of-friend", "similar"]))
        sometimes("unfollowing.distance", 0.13, 0.8)
    if name not in CONTAGIONS and rng.random() < 0.4:
        settings["initial"], columns["prior"] = (
            "prior",
            rng.uniform(0.01, 0.99, nodes).astype("f4").astype(float),
        )
    for group in GROUPS:
        if rng.random() < (0.9 if group == "conspirators" else 0.5):
            settings[f"{group}.fraction"], start = 0.12, int(rng.choice([1, 1, 2, 4]))
            settings[f"{group}.start"] = start
            sometimes(f"{group}.stop", start + int(rng.integers(3)), by_column=False)
            sometimes(f"{group}.before", "removed", by_column=False)
            sometimes(f"{group}.after", "removed", by_column=False)
            if group != "bots" and name not in ("voter", *CONTAGIONS):
                sometimes(f"{group}.belief", 0.8)
    return Case(settings | {"record.final_links": True}, links, columns)


def assert_agents_agree(agents, reference):
    present = [agent for agent in reference.agents if reference.is_present(agent)]
    values = [reference.values[agent] for agent in present]
    if reference.name in CONTAGIONS:
        assert agents["state"][present].to_list() == values
    else:
        np.testing.assert_allclose(agents["opinion"][present], values, rtol=0, atol=TOLERANCE)


def assert_agrees(result, reference):
    assert_agents_agree(result.agents, reference)
    wants_echo = "unfollowing.rate" in reference.settings or "record.echo_chamber" in reference.settings
    for measure in "truthfulness", "polarisation", *["echo_chamber"] * wants_echo:
        found = np.array([result.summary["initial"][measure], *result.metrics[measure]], float)
        expected = [measures[measure] for measures in (reference.initial, *reference.metrics)]
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-3 if "echo" in measure else TOLERANCE)
    if reference.settings.get("record.final_links"):
        links = result.final_links
        weights = links["weight"] if "weight" in links.columns else np.ones(len(links))
        assert sorted(zip(links["source"], links["target"], weights, strict=True)) == sorted(
            (i, j, weight)
            for i in reference.agents
            for j, weight in zip(reference.rows[i], reference.weights[i], strict=True)
        )


def simulated_like_the_reference(case, simulate=distsim.simulate):
    result = simulate(**case.arguments)
    assert_agrees(result, case.reference(result.agents).advance(case.settings["ticks"]))
    return result
