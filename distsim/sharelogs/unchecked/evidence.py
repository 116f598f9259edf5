"""What its sharers' other stories say of a story."""

from typing import Any

import numpy as np

from distsim.sharelogs.shares import Block

WEIGHT = 4.0
"""Log-odds for a unit of evidence, where none is fitted. It sets the scores' scale, and not their order."""
_PRIOR_STORIES, _PRIOR_SHARERS = 2, 10
_UNIT = 2**24  # sums of integers are the same in any order of the log's rows


def fake_rate(fake: Any, real: Any) -> Any:
    """Never 0 or 1, even when the labels are all of one kind."""
    return (fake + 1) / (fake + real + 2)


def log_odds(chance: Any) -> Any:
    return np.log(chance / (1 - chance))


def testimony(fake: np.ndarray, real: np.ndarray, rate: Any) -> dict[str, np.ndarray]:
    """What each sharer adds to a story's totals, given how many other fake and real stories they shared."""
    leaning = np.log1p(fake / (_PRIOR_STORIES * rate)) - np.log1p(real / (_PRIOR_STORIES * (1 - rate)))
    terms = {
        "leaning": np.rint(leaning * _UNIT),
        "known": fake + real > 0,
        "mostly_fake": fake > real,
        "mostly_real": real > fake,
    }
    return {name: term.astype(np.int64) for name, term in terms.items()}


def evidence(totals: dict[str, np.ndarray]) -> np.ndarray:
    """The mean leaning of the sharers of whom anything is known, shrunk towards 0 while they are few."""
    return totals["leaning"] / _UNIT / (totals["known"] + _PRIOR_SHARERS)


def totals_at_end(
    blocks: list[Block], is_fake: np.ndarray, is_real: np.ndarray, periods: int
) -> dict[str, np.ndarray]:
    """Of every story, from the shares before the last instant, with its own label held out."""
    shares = np.zeros(len(is_fake), np.int64)
    for block in blocks:
        np.add.at(shares, block.stories[block.periods < periods], 1)
    fakes, reals = np.count_nonzero(shares[is_fake]), np.count_nonzero(shares[is_real])
    totals = {name: np.zeros_like(shares) for name in testimony(shares[:0], shares[:0], 0.5)}
    kinds = (is_fake + 2 * is_real).astype(np.int8)
    for block in blocks:
        kind = np.where(block.periods < periods, kinds.take(block.stories), -1)
        counts = [np.add.reduceat(kind == code, block.starts, dtype=np.int64) for code in range(3)]
        for code, (own_fake, own_real) in enumerate([(0, 0), (1, 0), (0, 1)]):
            if not len(users := np.flatnonzero(counts[code])):
                continue
            stories = block.stories[kind == code].astype(np.intp)
            rate = fake_rate(fakes - own_fake, reals - own_real)
            for name, terms in testimony(
                counts[1][users] - own_fake, counts[2][users] - own_real, rate
            ).items():
                np.add.at(totals[name], stories, terms.repeat(counts[code][users]))
    return totals | {"shares": shares}
