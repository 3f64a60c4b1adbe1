"""The removable entries of a project's manifests. Pure: bytes in, bytes out.

A reader finds the items of one syntax, kinds.py says which of them are entries, and cuts.py takes
them out of the text. Nothing is ever serialised again, so the rest of a file stays as it was.
"""

from git_diffbisect.reduce.adapter_names import ADAPTERS
from git_diffbisect.reduce.manifests.discovery import is_lockfile, manifests_in
from git_diffbisect.reduce.manifests.manifest import Manifest

__all__ = ["ADAPTERS", "Manifest", "is_lockfile", "manifests_in"]
