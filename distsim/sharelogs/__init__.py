"""From a log of who shared which story to verdicts on information disorder."""
