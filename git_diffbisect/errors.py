"""What can go wrong, and the exit codes that say so."""

from enum import IntEnum


class ExitCode(IntEnum):
    DONE = 0
    RUNTIME = 1
    USAGE = 2
    RESIDUE = 3
    INTERRUPTED = 130


class DiffbisectError(Exception):
    """An error for the user: what happened, the likely cause and what to type next.

    `code` is the stable `error.code` of the JSON output. `output` is the tail of whatever
    command went wrong, and is shown below the message.
    """

    exit_code: ExitCode

    def __init__(self, code: str, message: str, output: str = "") -> None:
        super().__init__(code, message, output)
        self.code = code
        self.message = message
        self.output = output

    def __str__(self) -> str:
        return self.message


class RuntimeFault(DiffbisectError):
    """Something that the run relies on gave way."""

    exit_code = ExitCode.RUNTIME


class Refusal(DiffbisectError):
    """The request cannot work as given: bad usage, or a precondition that does not hold."""

    exit_code = ExitCode.USAGE
