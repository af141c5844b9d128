"""What is new, surging or silent, found by counting values against a series' own history."""
