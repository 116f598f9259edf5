"""The polarity that each of a model's classes stands for."""

import re
from collections.abc import Sequence

from distsim.errors import InputError

_SIGNS = {"negative": -1.0, "neg": -1.0, "neutral": 0.0, "neu": 0.0, "positive": 1.0, "pos": 1.0}


def label_polarities(labels: Sequence[str], model: str) -> list[float]:
    """From -1 for the most negative class to 1 for the most positive."""
    words = [" ".join(re.findall(r"[a-z]+|\d+", label.lower())) for label in labels]
    stars = [int(found[1]) for word in words if (found := re.fullmatch(r"(\d+) stars?", word))]
    if len(set(stars)) == len(labels) > 1:
        return [2 * (count - min(stars)) / (max(stars) - min(stars)) - 1 for count in stars]
    values = [
        _SIGNS[plain] * (1 if plain == word else 2)
        for word in words
        if (plain := word.removeprefix("very ")) in _SIGNS
    ]
    if len(values) == len(labels) and min(values) < 0 < max(values):
        return [value / max(map(abs, values)) for value in values]
    raise InputError(
        f"The classes of {model} are {', '.join(labels[:6])}{', …' * (len(labels) > 6)}, which do not say "
        "what is negative and what positive. Choose a sentiment model whose classes are negative, neutral "
        "and positive, or stars. If this is one, name them so under id2label in the config.json of a local "
        "copy, or call it from your own function, as scorer=FUNCTION."
    )
