import gzip

import pytest

from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository
from git_diffbisect.hints.lcov import read_lcov

# The records of "Tracefile format" in geninfo(1), and what lcov's own reader also accepts.
TRACEFILE = """\
SF:/ci/job/src/é.c
VER:1234
FNL:0,1,9
FNA:0,1,main
FNDA:7,main
BRDA:8,0,a,b,1
MCDC:8,2,t,1,0,enable
DA:1,1,PF4Rz2r7RTliO9u6bZ7h6g
DA:2,0
DA:3,1.5e+06
DA:4,-1
DA:5,0.0e+10
#DA:6,1
LH:2
end_of_record
#SF:src/commented.c
SF:/usr/include/stdio.h
DA:7,1
end_of_record
TN:second
KF:src/é.c
DA:2,3
DA:1,0
end_of_record
SF:src/unused.c
DA:1,0
end_of_record
"""


def read(repo, data):
    (repo.root / "lcov.info").write_bytes(data)
    paths = ["src/é.c", "src/commented.c", "src/unused.c"]
    return read_lcov(repo.root / "lcov.info", Repository.discover(repo.root), paths)


@pytest.mark.parametrize(
    "data",
    [
        TRACEFILE.encode(),
        TRACEFILE.replace("\n", "\r\n").encode("utf-8-sig"),
        TRACEFILE.encode("utf-16"),
        gzip.compress(TRACEFILE.encode(), mtime=0),
    ],
    ids=["plain", "windows", "utf-16", "gzip"],
)
def test_the_lines_that_any_section_ran(repo, data):
    trace = read(repo, data)
    assert trace.lines == {"src/é.c": {1, 2, 3}, "src/unused.c": set()}
    assert trace.used == {"src/é.c"}


@pytest.mark.parametrize(
    "data", [b"", b"SF:\nDA:1,1\n", gzip.compress(TRACEFILE.encode(), mtime=0)[:60]]
)
def test_a_file_with_no_usable_record_is_refused(repo, data):
    with pytest.raises(Refusal, match="no LCOV record"):
        read(repo, data)
