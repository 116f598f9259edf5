"""One executor over threads, processes and Ray."""
