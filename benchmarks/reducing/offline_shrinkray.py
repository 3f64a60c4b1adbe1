"""Start Shrink Ray with the Python grammar from a wheel, which it would otherwise download.

This file is run by the Python of Shrink Ray's own venv.
"""

import tree_sitter
import tree_sitter_language_pack
import tree_sitter_python

if __name__ == "__main__":
    grammar = tree_sitter.Language(tree_sitter_python.language())
    tree_sitter_language_pack.downloaded_languages = lambda: ["python"]
    tree_sitter_language_pack.get_language = {"python": grammar}.__getitem__

    from shrinkray.__main__ import main

    main()
