"""What runs inside templates and workers."""
