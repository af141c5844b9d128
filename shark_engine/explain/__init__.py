"""What a clustering means: quality, profiles, anomalies, explanations and tracking."""
