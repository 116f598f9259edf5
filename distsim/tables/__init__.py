"""The one reader of users' files and frames."""
