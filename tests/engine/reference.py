"""The belief model read plainly, in float64, on the same random draws. It shares no code with the package."""

import numpy as np
import scipy.sparse as sp
from scipy.special import log_softmax

FIRST_BELIEF, SPLIT, DISTANCE, SIGNAL, BOTS = 3, 4, 5, 6, 7


def splitmix(key, index):
    with np.errstate(over="ignore"):
        z = np.uint64(key) + (np.asarray(index, np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def draw_bits(agents, *path):
    key = 0
    for step in path:
        key = splitmix(key, step)
    return splitmix(key, np.arange(agents))


def uniform(bits):
    return ((bits >> np.uint64(33)) | np.uint64(1)).astype(np.float32).astype(np.float64) / 2**31


def normal(bits):
    return np.sqrt(-2 * np.log(uniform(bits))) * np.sin(bits.astype(np.uint32).view(np.int32) * np.pi / 2**32)


def gaussian_senses(seed, agents, hypotheses, strength):
    """Each agent's half of the hypotheses, and the distance between the halves' means."""
    in_half = np.zeros((agents, hypotheses), bool)
    for k in range(hypotheses):
        draw = (uniform(draw_bits(agents, seed, SPLIT, k)) * (hypotheses - k)).astype(np.float32)
        in_half[:, k] = draw <= hypotheses // 2 - in_half.sum(axis=1)
    first, second, third = (draw_bits(agents, seed, DISTANCE, index) for index in range(3))
    chi_square = -2 * np.log(uniform(first) * uniform(second)) + normal(third) ** 2
    return in_half, np.sqrt(2 * strength * chi_square / 5)


def gaussian_signals(seed, agents, hypotheses, strength):
    in_half, distance = gaussian_senses(seed, agents, hypotheses, strength)

    def log_likelihoods(tick, truth):
        # Only the coordinate along the line between the two means matters.
        means = distance[:, None] * (in_half != in_half[:, [truth]])
        signal = normal(draw_bits(agents, seed, SIGNAL, tick))
        return -0.5 * (signal[:, None] - means) ** 2

    return log_likelihoods


def categorical_signals(seed, agents, tables):
    tables = np.array(tables, ndmin=3)
    tables = tables[np.arange(agents) % len(tables)]

    def log_likelihoods(tick, truth):
        draw = uniform(draw_bits(agents, seed, SIGNAL, tick))
        symbols = (draw[:, None] > tables[:, truth, :-1].cumsum(axis=1).astype(np.float32)).sum(axis=1)
        return np.log(tables[np.arange(agents), :, symbols])

    return log_likelihoods


def influence(links, self_weight=None, weighted=True):
    """W, from a matrix whose entry (i, j) is the weight with which i listens to j."""
    links = sp.csr_array(links, dtype=np.float64)
    loops = links.diagonal() * weighted
    links = sp.csr_array(links - sp.diags_array(links.diagonal()))
    links.eliminate_zeros()
    totals, counts = links.sum(axis=1), np.diff(links.indptr)
    own = np.where(loops > 0, loops, totals / np.maximum(counts, 1))
    if self_weight is not None:
        own = totals * self_weight / (1 - self_weight)
    own[counts == 0] = 1
    return sp.diags_array(1 / (totals + own)) @ (links + sp.diags_array(own))


def voices(agent, speakers, log_weights, public):
    """What a user's rule is given: the agent's own voice first, and the whole weight if it hears no other."""
    others = speakers != agent
    own = np.exp(log_weights[~others]).sum() if others.any() else 1
    return public[[agent, *speakers[others]]], np.array([own, *np.exp(log_weights[others])])


def pool(weights, public, last_private, is_present, rule, scale):
    weights = weights.tocoo()
    kept = is_present[weights.col] & (weights.data > 0)
    rows, columns, log_weights = weights.row[kept], weights.col[kept], np.log(weights.data[kept])
    if scale:
        log_weights -= ((np.exp(last_private[rows]) - np.exp(public[columns])) ** 2).sum(axis=1) / scale**2
        tops = np.full(len(public), -np.inf)
        np.maximum.at(tops, rows, log_weights)
        log_weights -= tops[rows]
    log_weights -= np.log(np.bincount(rows, np.exp(log_weights))[rows])
    if callable(rule):
        return np.array(
            [
                rule(*voices(agent, columns[rows == agent], log_weights[rows == agent], public), last)
                for agent, last in enumerate(last_private)
            ]
        )
    if rule == "linear":
        private = np.full(public.shape, -np.inf)
        np.logaddexp.at(private, rows, log_weights[:, None] + public[columns])
    else:
        private = sp.csr_array((np.exp(log_weights), (rows, columns)), shape=weights.shape) @ public
    return np.where(np.bincount(rows, minlength=len(public))[:, None] > 0, private, public)


def firm(hypotheses, favoured, belief):
    return (
        belief
        if np.ndim(belief)
        else np.where(np.arange(hypotheses) == favoured, belief, (1 - belief) / (hypotheses - 1))
    )


def run(weights, members, settings, log_likelihoods=None):
    """The last private and public log-beliefs, and each tick's three measures.

    `members` maps a group's key to its agents' numbers. `weights` is W, or a function from tick to W.
    """
    seed, signals = settings.get("seed", 1), settings.get("signals", {})
    learning, pooling = settings.get("learning", {}), settings.get("pooling", {})
    weights_at = weights if callable(weights) else lambda _: weights
    agents, hypotheses = weights_at(1).shape[0], signals.get("hypotheses", 4)
    if "tables" in signals:
        hypotheses, log_likelihoods = (
            np.shape(signals["tables"])[-2],
            categorical_signals(seed, agents, signals["tables"]),
        )
    log_likelihoods = log_likelihoods or gaussian_signals(
        seed, agents, hypotheses, signals.get("strength", 0.65)
    )
    groups = {**settings, **settings.get("campaigns", {})}
    is_regular = ~np.isin(np.arange(agents), np.concatenate([[], *members.values()]))

    private = np.zeros((agents, hypotheses))
    if settings.get("initial") != "uniform":
        private = np.log([uniform(draw_bits(agents, seed, FIRST_BELIEF, k)) for k in range(hypotheses)]).T
    private, truth, measures = log_softmax(private, axis=1), hypotheses - 1, []
    for tick in range(1, settings.get("ticks", 150) + 1):
        truth = dict(settings.get("truth", {}).get("schedule", [])).get(tick, truth + 1) - 1
        public = (
            learning.get("evidence", 1) * log_likelihoods(tick, truth) + learning.get("memory", 1) * private
        )
        is_active, is_present = np.zeros(agents, bool), np.ones(agents, bool)
        for key, rows in members.items():
            group = groups[key]
            if tick < group.get("start", 1) or tick > group.get("stop", tick):
                is_present[rows] = (
                    group.get("before" if tick < group.get("start", 1) else "after") != "removed"
                )
                continue
            is_active[rows] = True
            if key == "bots":
                draws = np.array(
                    [uniform(draw_bits(agents, seed, BOTS, tick, k)) for k in range(hypotheses)]
                ).T
                public[rows] = np.log(2.0**-25 - np.log(draws[rows]))
            else:
                favoured = group.get("hypothesis", truth + 1 if key == "debunkers" else 1) - 1
                public[rows] = np.log(firm(hypotheses, favoured, group.get("belief", 0.97)))
        public = log_softmax(public, axis=1)
        pooled = pool(
            weights_at(tick),
            public,
            private,
            is_present,
            pooling.get("rule"),
            pooling.get("confirmation_scale"),
        )
        private = np.where(is_active[:, None], public, log_softmax(pooled, axis=1))
        believed, said = np.exp(private[is_regular, truth]), np.exp(public[is_regular, truth])
        measures.append([believed.mean(), said.mean(), np.abs(believed - said).mean()])
    private[~is_present] = public[~is_present] = np.nan
    return private, public, np.array(measures)
