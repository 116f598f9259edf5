"""Exact rough-set approximations of decision tables."""
