"""A large table read in shards, with the same result as if it had been read whole.

1. `cutting` cuts each file into pieces, and `shards.plan` groups those into shards.
2. `shards.read_shard` reads and types one shard, and reports on it.
3. `deciding.decide` makes the table's decisions from the reports, and names the shards to be read again.
4. When there are none, `joining.join` gives the table's columns and warnings.
"""
