"""What repeats runs to answer a question: sweeps, plans and tipping points."""
