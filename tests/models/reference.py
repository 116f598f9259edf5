"""The five models beside the papers' own, read plainly: one agent at a time, in float64, on the same draws.

All that comes from the package is which links a tick's rewiring pairs.
"""

from types import SimpleNamespace

import numpy as np

from distsim.graphs.rewiring import prepare
from tests.engine.reference import draw_bits, uniform
from tests.graphs.changing import keyed_uniform, paired_links, plain_echo, plain_rewiring, plain_unfollowing

FIRST_BELIEF, BOTS, ACTIVITY, UPDATING, ONE_VOICE = 3, 7, 12, 14, 15
OPINIONS, CONTAGIONS = ["friedkin-johnsen", "bounded-confidence", "voter"], ["cascade", "threshold"]
MODELS = OPINIONS + CONTAGIONS


class Reference:
    """`settings` has dotted keys, `links[i, j]` is the weight with which i listens to j, `roles` names each
    agent's group or holds None, and `columns` are the agents' own numbers by name.
    """

    def __init__(self, settings, links, roles, columns=None):
        self.settings, self.columns, self.roles = settings, columns or {}, list(roles)
        self.name, self.seed, self.size = settings["model.name"], settings.get("seed", 1), links.shape[0]
        self.agents, self.tick, self.removed = range(self.size), 0, set()
        self.loops = links.diagonal()
        self.rows = [[] for _ in self.agents]
        self.weights = [[] for _ in self.agents]
        for (i, j), weight in sorted(links.todok().items()):
            if i != j:
                self.rows[i].append(int(j))
                self.weights[i].append(float(weight))

        chance, initial = self.draws(FIRST_BELIEF, 0), settings.get("initial", "random")
        if self.name in CONTAGIONS:
            self.values = ["untouched"] * self.size
            self.thresholds = self.numbers("model.threshold", chance)
            self.start_campaigns(1)
        else:
            first = {"random": chance, "uniform": np.full(self.size, 0.5), **self.columns}[initial]
            if self.name == "voter":
                first = 1.0 * (self.draws(FIRST_BELIEF, 1) <= first)
            self.first, self.values = first, list(first)
        self.initial, self.metrics = self.measures(), []

    def draws(self, *path):
        return uniform(draw_bits(self.size, self.seed, *path))

    def numbers(self, key, default):
        value = self.settings.get(key, default)
        return np.broadcast_to(self.columns[value] if isinstance(value, str) else value, self.size)

    def timing(self, agent):
        role = self.roles[agent]
        return self.settings.get(f"{role}.start", 1), self.settings.get(f"{role}.stop", np.inf)

    def is_campaigning(self, agent, tick):
        start, stop = self.timing(agent)
        return self.roles[agent] is not None and start <= tick <= stop

    def is_present(self, agent):
        (start, stop), tick = self.timing(agent), max(self.tick, 1)
        phase = "before" if tick < start else "after" if tick > stop else None
        return agent not in self.removed and self.settings.get(f"{self.roles[agent]}.{phase}") != "removed"

    def start_campaigns(self, tick):
        for agent in self.agents:
            if self.is_campaigning(agent, tick) and self.timing(agent)[0] == tick:
                self.values[agent] = "spreading" if self.roles[agent] == "conspirators" else "untouched"

    def beliefs(self):
        values = [value == "untouched" for value in self.values] if self.name in CONTAGIONS else self.values
        return np.where([self.is_present(agent) for agent in self.agents], values, np.nan)

    def measures(self):
        is_regular = np.array([self.roles[i] is None and i not in self.removed for i in self.agents])
        believed = self.beliefs()
        return {
            "truthfulness": believed[is_regular].mean(),
            "polarisation": 4 * believed[is_regular].var(),
            "echo_chamber": plain_echo(self.rows, self.weights, believed, is_regular),
        }

    def advance(self, ticks):
        for _ in range(ticks):
            self.tick += 1
            takes_part = self.draws(ACTIVITY, self.tick) <= self.numbers("agents.activity", 1)
            takes_part &= [self.is_present(agent) for agent in self.agents]
            if self.name in CONTAGIONS:
                if self.tick > 1:
                    self.start_campaigns(self.tick)
                self.spread(takes_part)
            else:
                self.talk(takes_part)
            self.rewire()
            self.unfollow(takes_part)
            self.metrics.append(self.measures())
        return self

    def edit(self, added, weight, removed):
        """A new link goes before the first with a higher speaker. That order matters to later draws."""
        for i, j in sorted(added):
            if j not in self.rows[i]:
                at = next((at for at, other in enumerate(self.rows[i]) if other > j), len(self.rows[i]))
                self.rows[i].insert(at, j)
                self.weights[i].insert(at, weight)
            self.weights[i][self.rows[i].index(j)] = weight
        for i, j in removed:
            if j in self.rows[i]:
                del self.weights[i][self.rows[i].index(j)]
                self.rows[i].remove(j)

    def voices(self, agent):
        """The speakers who are present with their weights, and the weight of the agent's own voice."""
        weights, share = self.weights[agent], self.numbers("graph.self_weight", np.nan)[agent]
        if not weights:
            own = 1
        elif np.isnan(share):
            own = self.loops[agent] or np.mean(weights)
        else:
            own = sum(weights) * share / (1 - share)
        return [(j, w) for j, w in zip(self.rows[agent], weights, strict=True) if self.is_present(j)], own

    def talk(self, takes_part):
        said, bots = list(self.values), self.draws(BOTS, self.tick, 0)
        for agent, role in enumerate(self.roles):
            if not self.is_campaigning(agent, self.tick) or agent in self.removed:
                continue
            if role != "bots":
                belief = 1 if self.name == "voter" else self.numbers(f"{role}.belief", 0.97)[agent]
                said[agent] = belief if role == "debunkers" else 1 - belief
            elif takes_part[agent]:
                said[agent] = 1.0 * (bots[agent] <= 0.5) if self.name == "voter" else bots[agent]
        rule = getattr(self, self.name.replace("-", "_"))
        self.values = [
            rule(agent, said)
            if takes_part[agent] and not self.is_campaigning(agent, self.tick)
            else said[agent]
            for agent in self.agents
        ]

    def mean(self, agent, said, radius=np.inf):
        voices, own = self.voices(agent)
        voices = [(j, w) for j, w in voices if abs(said[j] - said[agent]) <= radius]
        if not voices:
            return said[agent]
        return (own * said[agent] + sum(w * said[j] for j, w in voices)) / (own + sum(w for _, w in voices))

    def friedkin_johnsen(self, agent, said):
        stubbornness = self.numbers("model.stubbornness", 0.1)[agent]
        return stubbornness * self.first[agent] + (1 - stubbornness) * self.mean(agent, said)

    def bounded_confidence(self, agent, said):
        return self.mean(agent, said, self.numbers("model.radius", 0.2)[agent])

    def voter(self, agent, said):
        """One who draws a removed account draws again among the others."""

        def drawn(voices, attempt):
            edges = np.cumsum([weight for _, weight in voices])
            mark = keyed_uniform(self.seed, ONE_VOICE, self.tick, attempt, agent) * edges[-1]
            return voices[edges.searchsorted(mark, "right")][0] if edges[-1] else agent

        present, own = self.voices(agent)
        copied = drawn([*zip(self.rows[agent], self.weights[agent], strict=True), (agent, own)], 0)
        return said[copied if self.is_present(copied) else drawn([(agent, own), *present], 1)]

    def spread(self, takes_part):
        before, luck = list(self.values), self.draws(UPDATING, self.tick, 0)
        transmission, recovery = self.numbers("model.transmission", 0.1), self.numbers("model.recovery", 1)
        for agent in np.flatnonzero(takes_part):
            if self.roles[agent] in ("debunkers", "bots") and self.is_campaigning(agent, self.tick):
                continue
            voices = self.voices(agent)[0]
            spreading = [(j, w) for j, w in voices if before[j] == "spreading"]
            if before[agent] == "untouched" and spreading:
                if self.name == "cascade":
                    gives_in = luck[agent] > np.prod([1 - transmission[j] for j, _ in spreading])
                else:
                    share = sum(w for _, w in spreading) / sum(w for _, w in voices)
                    gives_in = share >= self.thresholds[agent]
                self.values[agent] = "spreading" if gives_in else "untouched"
            elif before[agent] == "spreading" and self.name == "cascade" and luck[agent] <= recovery[agent]:
                self.values[agent] = "done"

    def rewire(self):
        if fraction := self.settings.get("rewiring.fraction"):
            starts = np.cumsum([0, *map(len, self.rows)])
            speakers, agents = np.uint32([j for row in self.rows for j in row]), np.uint32(self.agents)
            graph = SimpleNamespace(
                nodes=self.size, agents=agents, starts=starts, speakers=speakers, complete=False
            )
            links, _ = plain_rewiring(graph, paired_links(prepare(graph, fraction, self.seed), self.tick))
            self.rows = [[j for _, j in links[starts[i] : starts[i + 1]]] for i in self.agents]

    def unfollow(self, takes_part):
        stated = self.beliefs()
        how = self.numbers("unfollowing.rate", 0), self.numbers("unfollowing.distance", 0.5)
        replacement = self.settings.get("unfollowing.replacement", "random")
        if how[0].any():
            believed = np.where(takes_part, stated, np.nan)
            self.rows = plain_unfollowing(
                self.rows, believed, stated, *how, replacement, self.seed, self.tick
            )
