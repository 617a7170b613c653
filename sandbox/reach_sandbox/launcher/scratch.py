"""Remove scratch folders."""

import os
import shutil
from contextlib import suppress

from reach_sandbox.inside.process import keep_only, own_life


def remove_soon(folder: str) -> None:
    """In a child, if it holds anything: that may be slow, and its names are not the launcher's."""
    try:
        os.rmdir(folder)
    except FileNotFoundError:
        pass
    except OSError:
        with suppress(OSError):  # it then goes with its parent folder
            if not os.fork():
                with own_life():
                    keep_only([])
                    shutil.rmtree(folder, ignore_errors=True)


def remove_all(root: str) -> None:
    """Only once no handler runs: a live one could swap a folder for a link under the chmod."""
    shutil.rmtree(root, ignore_errors=True)
    for parent, folders, _ in os.walk(root):
        for folder in folders:
            if not os.path.islink(path := os.path.join(parent, folder)):
                with suppress(OSError):
                    os.chmod(path, 0o700)
    shutil.rmtree(root, ignore_errors=True)
