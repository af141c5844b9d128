"""Units of work, their leases, and the workers that take them. `shark_store.turns` gives their order."""
