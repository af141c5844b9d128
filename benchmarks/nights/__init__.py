"""A series on real logs that are cut into consecutive periods."""
