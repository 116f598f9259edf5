"""One way to identify, lock, run, resume, verify and load a job."""
