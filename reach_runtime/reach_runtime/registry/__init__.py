"""Which tools exist, and under which policy."""
