"""Which columns are features, and how they become a matrix and back."""
