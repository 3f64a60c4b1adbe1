"""One graph of definitions and uses, over both sides of the diff, and the ties that follow from it.

placement.py says which region holds each definition and use, and graph.py which definitions a use
can refer to. uses.py, definitions.py and modules.py then say what a candidate must have together.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from git_diffbisect.diff import FileChange
from git_diffbisect.hints.execution import Execution
from git_diffbisect.hints.links import Tie
from git_diffbisect.hints.names.definitions import definition_ties
from git_diffbisect.hints.names.graph import Graph
from git_diffbisect.hints.names.modules import module_ties
from git_diffbisect.hints.names.placement import FileSide
from git_diffbisect.hints.names.uses import use_ties
from git_diffbisect.hints.sources import Sources


def name_ties(
    sources: Sources, files: Sequence[FileChange], executions: Sequence[Execution]
) -> Iterator[Tie]:
    """`executions` are base's and full's."""
    families = defaultdict(list)
    for file in files:
        for execution in executions:
            if outline := execution.side.outline(file):
                family = outline.language.family_name
                families[family].append(FileSide(sources, execution, file, outline))
    for graph in map(Graph, families.values()):
        yield from use_ties(graph)
        yield from definition_ties(graph)
    yield from module_ties(sources, [side for sides in families.values() for side in sides])
