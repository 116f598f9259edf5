"""What a user's functions and objects read, and how they travel to other processes."""
