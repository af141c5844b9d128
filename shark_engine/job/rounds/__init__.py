"""The rounds of a job. Each module has `begin`, the task of each unit, and the join of their reports."""
