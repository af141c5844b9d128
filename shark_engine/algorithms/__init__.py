"""One file per algorithm, and the seeding, iteration and search that they share."""
