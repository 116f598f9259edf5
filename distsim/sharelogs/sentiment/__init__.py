"""The sentiment of the comments in a share log."""
