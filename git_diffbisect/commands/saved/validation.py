"""`report validate`: is the report whole, and is this its payload?"""

from dataclasses import dataclass
from pathlib import Path

from git_diffbisect.commands.saved.reading import Kind, read_report
from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.reduce.record import SCHEMA_VERSION, files_in, fingerprint_of, size_of
from git_diffbisect.text import counted


@dataclass(frozen=True)
class Checked:
    kind: Kind
    status: str
    has_payload: bool

    @property
    def sentence(self) -> str:
        whole = f"This is a valid {self.kind} report, with status {self.status}."
        if self.has_payload:
            return f"{whole} The payload matches its fingerprint."
        return f"{whole} No --payload was checked." if self.kind is Kind.REDUCTION else whole

    def as_json(self) -> dict[str, object]:
        return {
            "schemaVersion": SCHEMA_VERSION,
            "status": "complete",
            "valid": True,
            "kind": self.kind,
            "reportStatus": self.status,
            "payloadChecked": self.has_payload,
        }


def validate_report(path: Path, payload: Path | None) -> Checked:
    saved = read_report(path)
    if payload and saved.kind is Kind.RUN:
        raise Refusal("usage", "A report of `run` has no payload; leave out --payload.")
    if payload and fingerprint_of(files := files_in(payload)) != saved.document["fingerprint"]:
        found, recorded = size_of(files), saved.document["after"]
        raise RuntimeFault(
            "payload-mismatch",
            f"{payload} does not match the report's fingerprint: it has "
            f"{counted(found.files, 'file')} of {counted(found.bytes, 'byte')}, and the report has "
            f"{recorded['files']:,} of {recorded['bytes']:,}. A file was added, removed, edited or "
            "made executable, or this is another report's payload.",
        )
    return Checked(saved.kind, saved.document["status"], has_payload=bool(payload))
