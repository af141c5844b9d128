"""A job's findings as events for a SIEM."""
