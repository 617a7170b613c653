"""Run a function in a confined, limited, killable process.

Only the two names that handlers use are imported here, so that a worker stays small.
"""

from reach_sandbox.handler.context import CallContext
from reach_sandbox.handler.errors import ToolError

__all__ = ["CallContext", "ToolError"]
