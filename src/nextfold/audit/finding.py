"""What a check reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from nextfold.errors import CheckError

Status = Literal["failed", "caution", "passed", "not applicable"]
Grade = Status | Literal["undermines", "stops"]
"""What a check answers: a status, or one of the two graver kinds of caution."""
Ruling = tuple[Grade, str]

_LISTED = 4


@dataclass(frozen=True)
class Finding:
    """The result of one check. ``id`` is stable; the message is for people.

    The flags describe a caution. It ``undermines`` the score when real use may well be worse than
    the test says. It ``stops`` a run until it is ``accepted``, which the user does by its id.
    """

    id: str
    status: Status
    message: str
    undermines: bool = False
    stops: bool = False
    accepted: bool = False

    @classmethod
    def of(cls, id: str, ruling: Ruling, accepted: bool) -> "Finding":
        grade, message = ruling
        if grade == "failed" or grade == "passed" or grade == "not applicable":
            return cls(id, grade, message)
        stops = grade == "stops" and not accepted
        if stops:
            message += (
                f" If it is known when you predict, give --accept {id}. Until then, no run starts."
            )
        elif accepted:
            message += f" This was accepted with --accept {id}."
        return cls(id, "caution", message, grade != "caution", stops, accepted)


def raise_if_failed(findings: Iterable[Finding]) -> None:
    """Raise ``CheckError`` with every failed check."""
    failed = [f"\n  {f.id}: {f.message}" for f in findings if f.status == "failed"]
    if failed:
        raise CheckError(f"The plan failed its audit.{''.join(failed)}")


def raise_if_stopped(findings: Iterable[Finding]) -> None:
    """Raise ``CheckError`` with every caution that must be dealt with before training."""
    stopping = [f"\n  {f.id}: {f.message}" for f in findings if f.stops]
    if stopping:
        raise CheckError(f"The audit stopped the run.{''.join(stopping)}")


def judged(grade: Grade, faults: Iterable[str], way_out: str, passed: str) -> Ruling:
    """Report the first few faults with the way out, or pass when there are none."""
    found = list(faults)
    if not found:
        return "passed", passed
    more = f"; and {len(found) - _LISTED:,} more" if len(found) > _LISTED else ""
    text = "; ".join(found[:_LISTED]) + more
    return grade, f"{text[0].upper()}{text[1:]}. {way_out}".strip()
