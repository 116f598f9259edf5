"""A study's measures are those of its points' models. A point has null for any that its own lacks."""

from collections.abc import Collection, Iterable

from distsim.errors import InputError

FIRST_MEASURES = ("truthfulness", "public_truthfulness", "dissonance")
"""All that the earliest sweeps had. Their columns keep their places, and any others come after."""
_OTHER_COLUMNS = ("replicate", "replicates", "seed", "failed", "tick")


def all_measures(by_point: Iterable[tuple[str, ...]], keys: Collection[str]) -> tuple[str, ...]:
    """In an order that does not depend on the points', so that a study can grow."""
    names = {name for own in set(by_point) for name in own}
    if taken := names & {*_OTHER_COLUMNS, *keys, *(f"{name}_se" for name in names)}:
        raise InputError(f"A sweep's tables have another column {min(taken)!r}. Rename the model's measure.")
    ours = [name for name in (*FIRST_MEASURES, "polarisation", "echo_chamber") if name in names]
    return *ours, *sorted(names.difference(ours))


def leading(measures: Collection[str]) -> tuple[str, str]:
    """The two that a summary shows, and whose standard errors `sweep.standard_error` bounds."""
    return "truthfulness", "dissonance" if "dissonance" in measures else "polarisation"
