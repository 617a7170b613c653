"""What crosses between processes, and how. Nothing read from a worker is ever unpickled."""
