from docutils import nodes
from docutils.core import publish_doctree

document = publish_doctree("One.\n\nTwo.\n")
paragraphs = document.traverse(nodes.paragraph)
assert paragraphs[-1].astext() == "Two."
