"""Logic that yields what it waits for, and the two drivers that wait."""
