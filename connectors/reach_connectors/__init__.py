"""Handlers for outside systems, each with the grants that it needs. None ships yet."""
