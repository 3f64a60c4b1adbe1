"""Give each run of Django's tests a new database, under a name that is not the user's.

A database that is kept between runs would hold another candidate's migrations. `manage.py test`
and pytest-django both go through the two functions that are replaced here.
"""

from __future__ import annotations

import atexit
import os
import tempfile
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The same for all the probes of one worktree, so each clears what a killed one left.
_SUFFIX = f"_diffbisect_{zlib.crc32(os.fsencode(__file__)):08x}"
_LONGEST_NAME = 56  # PostgreSQL cuts a name at 63 bytes, and parallel runs add a number


def patch(utils: Any) -> None:
    set_up, tear_down = utils.setup_databases, utils.teardown_databases
    torn_down: list[Any] = []

    def set_up_anew(verbosity: int, interactive: bool, **options: Any) -> Any:
        from django.db import connections  # type: ignore[import-not-found]

        if any(connection.vendor == "oracle" for connection in connections.all()):
            return set_up(verbosity, interactive, **options)  # there it is a user, not a database
        for connection in connections.all():
            _rename(connection)
        made = set_up(verbosity, False, **{**options, "keepdb": False})
        # With --reuse-db nobody asks for that.
        atexit.register(tear_down_once, made, 0, options.get("parallel", 0))
        return made

    def tear_down_once(made: Any, verbosity: int, parallel: int = 0, keepdb: bool = False) -> None:
        if not any(made is each for each in torn_down):
            torn_down.append(made)
            is_kept = keepdb and any(each[0].vendor == "oracle" for each in made)
            tear_down(made, verbosity, parallel=parallel, keepdb=is_kept)

    utils.setup_databases, utils.teardown_databases = set_up_anew, tear_down_once


def _rename(connection: Any) -> None:
    name, settings = str(connection.creation._get_test_db_name()), connection.settings_dict["TEST"]
    if connection.vendor != "sqlite":
        mark = f"_{zlib.crc32(name.encode()):x}{_SUFFIX}"
        settings["NAME"] = name[: _LONGEST_NAME - len(mark)] + mark
    elif not connection.creation.is_in_memory_db(name):
        settings["NAME"] = os.path.join(tempfile.gettempdir(), os.path.basename(name) + _SUFFIX)
