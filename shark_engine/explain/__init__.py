"""What a clustering means: relevance, anomaly and quality."""
