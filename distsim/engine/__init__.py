"""Runs any model: in memory, on threads and on Ray actors."""
