"""The type of each column, and what its cells mean."""
