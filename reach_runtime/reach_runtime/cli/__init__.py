"""The reach command."""

from reach_runtime.cli.commands import main

__all__ = ["main"]
