"""Many runs of one scenario: points, replicates, resuming and statistics."""
