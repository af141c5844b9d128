"""Writes a query in each language."""
