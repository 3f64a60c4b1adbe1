"""Write completions/ and man/ anew: `python -m git_diffbisect.cli.pages`, at the project's root."""

import sys
from pathlib import Path

from git_diffbisect.cli.pages.catalog import documents

if not all(Path(folder).is_dir() for folder in ("completions", "man")):
    sys.exit("There is no completions/ and man/ here; run this at the root of the project.")
for path, text in documents().items():
    Path(path).write_text(text, encoding="utf-8")
