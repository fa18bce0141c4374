"""Saves a home's catalogs and sessions to one file, and restores them. All else in a home is rebuilt from those."""
