"""A large file cut into pieces, which workers read apart."""
