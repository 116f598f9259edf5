"""Reading users' tables, and result folders."""
