"""A run's tables, its summary and its report."""
