"""The groups of rows that are far from all known ones."""
