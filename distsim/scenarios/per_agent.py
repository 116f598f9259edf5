"""`distsim.per_agent`, for the layers above."""

from distsim.per_agent import Column, PerAgent

__all__ = ["Column", "PerAgent"]
