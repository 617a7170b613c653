"""The path of one call, from a name and arguments to a result."""
