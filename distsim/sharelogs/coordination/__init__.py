"""Accounts that share the same things at the same moments, more often than chance allows."""
