"""Fit text into a number of characters. Every passage gets one line before any gets two."""

from collections.abc import Sequence
from dataclasses import dataclass

from git_diffbisect.text import counted

MIN_SHOWN = 24  # characters of a line's text
ELLIPSIS = "…"

_Place = tuple[int, int]  # the number of a passage, and of a line in it


@dataclass(frozen=True)
class TextLine:
    label: str  # never cut
    text: str
    is_detail: bool = False  # shown only once all other lines are

    def cut(self, length: int) -> str:
        if length + len(ELLIPSIS) >= len(self.text):
            return self.label + self.text
        return self.label + self.text[:length] + ELLIPSIS

    @property
    def whole(self) -> str:
        return self.label + self.text


@dataclass(frozen=True)
class Passage:
    lines: Sequence[TextLine]  # the most important first
    heading: str = ""  # passages that share one are shown together, below it


@dataclass(frozen=True)
class Page:
    text: str
    shown: frozenset[int]  # the passages that have a line
    omitted: int  # lines shortened or left out


def fit(title: str, passages: Sequence[Passage], limit: int | None) -> Page:
    """Earlier passages are preferred. The limit includes the title and the count of cuts."""
    everything = {
        (number, depth): line.whole
        for number, passage in enumerate(passages)
        for depth, line in enumerate(passage.lines)
    }
    page = _page(title, passages, everything)
    if limit is None or len(page.text) <= limit:
        return page
    longest_footer = _footer(len(everything), len(everything), len(passages))
    room = limit - len(title) - len(longest_footer) - 1
    page = _page(title, passages, _spend(passages, room))
    return Page(page.text[:limit], page.shown, page.omitted)


def _spend(passages: Sequence[Passage], room: int) -> dict[_Place, str]:
    """Choose the text to show for each line that gets any."""
    shown: dict[_Place, str] = {}
    headings = {""}

    def line(place: _Place) -> TextLine:
        return passages[place[0]].lines[place[1]]

    def cost(place: _Place, text: str) -> int:
        heading = passages[place[0]].heading
        opening = 0 if heading in headings else len(heading) + 1
        return opening + len(text) - (len(shown[place]) if place in shown else -1)

    def show(place: _Place, text: str) -> None:
        nonlocal room
        if (price := cost(place, text)) <= room:
            room -= price
            shown[place] = text
            headings.add(passages[place[0]].heading)

    def fill(places: Sequence[_Place]) -> None:
        """Whole lines first, so that one huge line cannot starve the others."""
        for place in places:
            show(place, line(place).whole)
        for place in places:
            length = room - cost(place, line(place).label + ELLIPSIS)
            if length >= MIN_SHOWN:
                show(place, line(place).cut(length))

    for number, passage in enumerate(passages):
        show((number, 0), passage.lines[0].cut(MIN_SHOWN))
    # The cheapest first, which leaves the fewest half said.
    firsts = sorted(shown, key=lambda place: cost(place, line(place).whole))
    later = [(n, depth) for n, each in enumerate(passages) for depth in range(1, len(each.lines))]
    later = sorted(later, key=lambda place: place[1]) if len(shown) == len(passages) else []
    fill(firsts + [place for place in later if not line(place).is_detail])
    fill([place for place in later if line(place).is_detail])
    return shown


def _page(title: str, passages: Sequence[Passage], shown: dict[_Place, str]) -> Page:
    groups: dict[str, list[str]] = {}
    shortened = 0
    for (number, depth), text in sorted(shown.items()):
        groups.setdefault(passages[number].heading, []).append(text)
        shortened += text != passages[number].lines[depth].whole
    numbers = frozenset(number for number, _ in shown)
    left_out = sum(len(passage.lines) for passage in passages) - len(shown)
    rows = [title, *(row for heading, lines in groups.items() for row in (heading, *lines))]
    if shortened or left_out:
        rows.append(_footer(shortened, left_out, len(passages) - len(numbers)))
    return Page("\n".join(filter(None, rows)), numbers, shortened + left_out)


def _footer(shortened: int, left_out: int, unseen: int) -> str:
    whole = f" ({counted(unseen, 'whole entry', 'whole entries')})" if unseen else ""
    cut = f"{counted(left_out, 'line')} omitted{whole}, {shortened:,} shortened"
    return f"{cut}; see `why --budget 0`"
