"""Read a share log as it comes: its columns, ids, times and labels."""
