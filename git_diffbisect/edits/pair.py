"""Code of base beside its counterpart in full: do they agree, and how would full write base's?"""

from dataclasses import dataclass, replace

from rapidfuzz.distance import Indel
from tree_sitter import Node

from git_diffbisect.edits.document import Document, Local, Tokens
from git_diffbisect.edits.renames import Renames


@dataclass(frozen=True)
class Pair:
    old: Document
    new: Document
    renames: Renames

    def entering(self, old: Node, new: Node) -> "Pair":
        """With the renames of this function's variables."""
        tokens = self.old.tokens(old), self.new.tokens(new)
        return replace(self, renames=self.renames.within((old.id, new.id), *tokens, self.old))

    def agree(self, old: Node, new: Node) -> bool:
        if not self.renames and self.old.text(old) == self.new.text(new):
            return True
        return self.renames.applied(self.old.tokens(old)) == self.new.tokens(new)

    def old_shape(self, node: Node) -> Tokens:
        tokens = self.old.tokens(node)
        return tuple(b"" if isinstance(t, Local) else self.renames.of(t) for t in tokens)

    def likeness(self, old: Node, new: Node) -> float:
        if old.type != new.type:
            return 0.0
        return Indel.normalized_similarity(self.old_shape(old), self.new.shape(new))

    def indent(self, old_line: bytes, old_around: Node, new_around: Node) -> bytes:
        """Full's indent for a line of base that has this one, and stands inside `old_around`."""
        further = old_line.removeprefix(self.old.indent(old_around.start_byte))
        if self.old.indent_step and self.new.indent_step:
            further = further.replace(self.old.indent_step, self.new.indent_step)
        return self.new.indent(new_around.start_byte) + further

    def written(self, node: Node, old_around: Node, new_around: Node) -> bytes:
        """Base's code with full's names, indent and line endings. Strings keep their own indent."""
        source, position, parts = self.old.source, node.start_byte, []

        def laid_out(space: bytes) -> bytes:
            first, *lines = space.split(b"\n")
            for number, line in enumerate(lines):
                rest = line.lstrip(b" \t")
                is_blank = not rest.strip() and number + 1 < len(lines)
                indent = self.indent(line[: len(line) - len(rest)], old_around, new_around)
                lines[number] = rest if is_blank else indent + rest
            return b"\n".join([first, *lines])

        for leaf, token in self.old.leaves(node):
            name = self.renames.of(token)
            parts += [laid_out(source[position : leaf.start_byte])]
            parts += [self.old.text(leaf) if name == token else name]
            position = leaf.end_byte
        text = b"".join([*parts, laid_out(source[position : node.end_byte])]).rstrip()
        if self.old.line_end != self.new.line_end:
            text = text.replace(b"\r\n", b"\n").replace(b"\n", self.new.line_end)
        return text
