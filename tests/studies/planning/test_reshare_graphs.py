"""Plans on graphs of reshares, where most accounts hear one hub and many hubs hear no one."""

import numpy as np
import polars as pl

import distsim
from distsim.studies.planning.linear import choosing


def cascades(accounts=6000):
    random = np.random.default_rng(1)
    users = np.arange(100, accounts)
    hubs = (random.random(len(users)) ** 2 * 100).astype(int)
    sources = np.where(
        random.random(len(users)) < 0.3, hubs, (users * random.random(len(users)) ** 2).astype(int)
    )
    return pl.DataFrame({"user_id": users, "source_user_id": sources})


def test_a_plan_with_few_rounds_is_no_worse_than_the_hubs(monkeypatch):
    monkeypatch.setattr(choosing, "_LINKS_SOLVED", 0)  # as on a graph of a million accounts
    monkeypatch.setattr(choosing, "_LATER_LISTS", 2)
    monkeypatch.setattr(choosing, "_FIRST_LIST", 2)
    result = distsim.plan({"ticks": 60, "conspirators.nodes": [150]}, graph=cascades(), debunkers=10)
    degree = result.strategies.filter(strategy="degree").row(0, named=True)
    assert degree["behind_plan"] >= -2 * degree["behind_plan_se"]


def test_a_plan_says_when_nobody_hears_the_flagged_accounts():
    def notes(flagged):
        scenario = {"ticks": 5, "conspirators.nodes": [flagged]}
        return " ".join(distsim.plan(scenario, graph=cascades(300), debunkers=1, replicates=2).notes)

    assert "no harm" in notes(299) and "no harm" not in notes(0)
