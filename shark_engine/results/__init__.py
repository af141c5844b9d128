"""What a finished job stores, and the queries and exports that read it."""
