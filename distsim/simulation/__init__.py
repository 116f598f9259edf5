"""`simulate` and `start`: from what users give to a run, and from a run to a job."""
