"""Fit entries into a number of characters, breadth first."""

from collections.abc import Sequence
from dataclasses import dataclass

from git_diffbisect.text import counted

MIN_SHOWN = 24  # characters of a line's text
ELLIPSIS = "…"


@dataclass(frozen=True)
class Line:
    label: str  # never cut
    text: str
    is_detail: bool = False  # it waits for all other lines

    def cut(self, length: int) -> str:
        if length + len(ELLIPSIS) >= len(self.text):
            return self.label + self.text
        return self.label + self.text[:length] + ELLIPSIS

    @property
    def whole(self) -> str:
        return self.label + self.text


@dataclass(frozen=True)
class Entry:
    lines: Sequence[Line]  # the most important first
    heading: str = ""  # entries that share one are shown together, below it


@dataclass(frozen=True)
class Page:
    text: str
    shown: frozenset[int]  # the entries that have a line
    omitted: int  # lines shortened or left out


def fit(title: str, entries: Sequence[Entry], limit: int | None) -> Page:
    """Earlier entries come first. The title and the count of what was cut are within the limit."""
    everything = {
        (number, depth): line.whole
        for number, entry in enumerate(entries)
        for depth, line in enumerate(entry.lines)
    }
    page = _page(title, entries, everything)
    if limit is None or len(page.text) <= limit:
        return page
    longest_footer = _footer(len(everything), len(everything), len(entries))
    page = _page(title, entries, _spend(entries, limit - len(title) - len(longest_footer) - 1))
    return Page(page.text[:limit], page.shown, page.omitted)


def _spend(entries: Sequence[Entry], room: int) -> dict[tuple[int, int], str]:
    shown: dict[tuple[int, int], str] = {}
    headings = {""}

    def line(place: tuple[int, int]) -> Line:
        return entries[place[0]].lines[place[1]]

    def cost(place: tuple[int, int], text: str) -> int:
        heading = entries[place[0]].heading
        opening = 0 if heading in headings else len(heading) + 1
        return opening + len(text) - (len(shown[place]) if place in shown else -1)

    def show(place: tuple[int, int], text: str) -> None:
        nonlocal room
        if (price := cost(place, text)) <= room:
            room -= price
            shown[place] = text
            headings.add(entries[place[0]].heading)

    def fill(places: Sequence[tuple[int, int]]) -> None:
        """Whole lines first, so that one huge line cannot starve the others."""
        for place in places:
            show(place, line(place).whole)
        for place in places:
            length = room - cost(place, line(place).label + ELLIPSIS)
            if length >= MIN_SHOWN:
                show(place, line(place).cut(length))

    for number, entry in enumerate(entries):
        show((number, 0), entry.lines[0].cut(MIN_SHOWN))
    # The cheapest first, which leaves the fewest half said.
    firsts = sorted(shown, key=lambda place: cost(place, line(place).whole))
    later = [(n, depth) for n, entry in enumerate(entries) for depth in range(1, len(entry.lines))]
    later = sorted(later, key=lambda place: place[1]) if len(shown) == len(entries) else []
    fill(firsts + [place for place in later if not line(place).is_detail])
    fill([place for place in later if line(place).is_detail])
    return shown


def _page(title: str, entries: Sequence[Entry], shown: dict[tuple[int, int], str]) -> Page:
    groups: dict[str, list[str]] = {}
    shortened = 0
    for (number, depth), text in sorted(shown.items()):
        groups.setdefault(entries[number].heading, []).append(text)
        shortened += text != entries[number].lines[depth].whole
    numbers = frozenset(number for number, _ in shown)
    left_out = sum(len(entry.lines) for entry in entries) - len(shown)
    rows = [title, *(row for heading, lines in groups.items() for row in (heading, *lines))]
    if shortened or left_out:
        rows.append(_footer(shortened, left_out, len(entries) - len(numbers)))
    return Page("\n".join(filter(None, rows)), numbers, shortened + left_out)


def _footer(shortened: int, left_out: int, unseen: int) -> str:
    whole = f" ({counted(unseen, 'whole entry', 'whole entries')})" if unseen else ""
    cut = f"{counted(left_out, 'line')} omitted{whole}, {shortened:,} shortened"
    return f"{cut}; see `why --budget 0`"
