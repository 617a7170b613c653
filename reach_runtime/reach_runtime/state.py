"""Where a project's state lives."""

import hashlib
import os

import platformdirs


def state_folder(given: str | os.PathLike[str] | None) -> str:
    if chosen := given or os.environ.get("REACH_STATE_DIR"):
        return os.path.abspath(os.path.expanduser(chosen))
    project = os.getcwd()
    digest = hashlib.sha256(os.fsencode(project)).hexdigest()[:8]
    return os.path.join(
        platformdirs.user_state_dir("reach"), f"{os.path.basename(project)}-{digest}"
    )
