"""What to do about it: the accounts to convert or remove, and tipping points."""
