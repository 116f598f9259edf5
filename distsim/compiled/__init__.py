"""Building blocks for compiled kernels."""
