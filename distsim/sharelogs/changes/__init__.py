"""Whether something happened in a window of a share log, and what drove it."""
