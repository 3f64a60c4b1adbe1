"""An immutable set of region numbers, as one integer.

A search holds hundreds of sets over up to 100,000 regions and is replayed often to look ahead.
As bits, each costs a few kilobytes and a union takes a microsecond.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

_ONES, _NOT_EMPTY = re.compile("1+"), re.compile(rb"[^\0]+")


@dataclass(frozen=True, slots=True)
class Subset:
    bits: int = 0

    @classmethod
    def of(cls, members: Iterable[int]) -> Self:
        numbers = list(members)
        packed = bytearray(max(numbers, default=0) // 8 + 1)
        for number in numbers:
            packed[number >> 3] |= 1 << (number & 7)
        return cls(int.from_bytes(packed, "little"))

    @classmethod
    def span(cls, members: range) -> Self:
        return cls((1 << len(members)) - 1 << members.start)

    @classmethod
    def union(cls, subsets: Iterable["Subset"]) -> Self:
        bits = 0
        for subset in subsets:
            bits |= subset.bits
        return cls(bits)

    def spans(self) -> Iterator[range]:
        """The members as ascending, unbroken ranges."""
        packed = self.bits.to_bytes(self.bits.bit_length() // 8 + 1, "little")
        for some in _NOT_EMPTY.finditer(packed):  # pieces lie far apart, so most bytes are empty
            start, digits = 8 * some.start(), f"{int.from_bytes(some[0], 'little'):b}"[::-1]
            for ones in _ONES.finditer(digits):
                yield range(start + ones.start(), start + ones.end())

    def __iter__(self) -> Iterator[int]:
        return (member for span in self.spans() for member in span)

    def __contains__(self, member: int) -> bool:
        return bool(self.bits >> member & 1)

    def __len__(self) -> int:
        return self.bits.bit_count()

    def __bool__(self) -> bool:
        return bool(self.bits)

    def __or__(self, other: "Subset") -> "Subset":
        return Subset(self.bits | other.bits)

    def __and__(self, other: "Subset") -> "Subset":
        return Subset(self.bits & other.bits)

    def __sub__(self, other: "Subset") -> "Subset":
        return Subset(self.bits & ~other.bits)

    def __le__(self, other: "Subset") -> bool:
        return not self.bits & ~other.bits

    def __lt__(self, other: "Subset") -> bool:
        return self != other and self <= other

    def __repr__(self) -> str:
        return f"Subset.of({list(self)})"


EMPTY = Subset()
