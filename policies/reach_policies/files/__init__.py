"""Read YAML, TOML and JSON files, and say on which line a mistake is."""
