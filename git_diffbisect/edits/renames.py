"""Learn what base's variables are called in full, from the tokens that stand in their places."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from rapidfuzz.distance import Indel

from git_diffbisect.edits.document import Document, Local, Name, Tokens

_Binding = tuple[bytes, int]  # a name, and the function that declares it if any is known to


@dataclass(frozen=True)
class Renames:
    _names: Mapping[_Binding, bytes] = field(default_factory=dict)

    @classmethod
    def of_definitions(cls, names: Mapping[bytes, bytes]) -> "Renames":
        return cls({(old, 0): new for old, new in names.items()})

    def __bool__(self) -> bool:
        return bool(self._names)

    def of(self, token: bytes) -> bytes:
        return self._names.get(_binding(token), token)

    def applied(self, tokens: Tokens) -> Tokens:
        return tuple(map(self.of, tokens)) if self else tokens

    def within(
        self, scopes: tuple[int, int], old: Tokens, new: Tokens, old_file: Document
    ) -> "Renames":
        """With those of one function. `scopes` are its ids in base and in full."""
        uses = Counter(_binding(token) for token in old if isinstance(token, Name))
        found, taken = dict[_Binding, bytes](), set[_Binding]()
        votes, variables = _votes(old, new), {token for token in new if isinstance(token, Name)}
        for before, after in sorted(
            votes, key=lambda pair: (-votes[pair], pair[0][0] != pair[1][0])
        ):
            count = votes[before, after]
            # A name that full still has was renamed only if all its uses say so.
            is_in_doubt = before[0] != after[0] and before[0] in variables
            is_agreed = count == uses[before] if is_in_doubt else 2 * count >= uses[before]
            is_declared = (before[1], after[1]) == scopes and is_agreed
            # A variable that no query knows of must be new to the file, and renamed throughout.
            is_unknown = not before[1] and before[0] not in old_file.shared_names
            is_thorough = (
                is_unknown and 1 < count == uses[before] and after[0] not in old_file.source
            )
            if (is_declared or is_thorough) and taken.isdisjoint((before, after)):
                taken |= {before, after}
                found[before] = after[0]
        # No variable may take the name of one that keeps it.
        kept = {each[0] for each in uses if each[1] == scopes[0] and each not in found}
        renamed = {old: new for old, new in found.items() if new != old[0] and new not in kept}
        return Renames({**self._names, **renamed})


def _binding(token: bytes) -> _Binding:
    return bytes(token), token.scope if isinstance(token, Local) else 0


def _votes(old: Tokens, new: Tokens) -> Counter[tuple[_Binding, _Binding]]:
    """How often each two variables stand in the same place."""
    shared = set(old) & set(new)

    def blanked(tokens: Tokens) -> list[bytes]:
        return [
            b"" if isinstance(t, Local) or (isinstance(t, Name) and t not in shared) else t
            for t in tokens
        ]

    shape = blanked(old)
    return Counter(
        (_binding(old[run.a + n]), _binding(new[run.b + n]))
        for run in Indel.opcodes(shape, blanked(new)).as_matching_blocks()
        for n in range(run.size)
        if not shape[run.a + n]
    )
