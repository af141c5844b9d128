"""From a condition on our own columns to a query on the source table."""
