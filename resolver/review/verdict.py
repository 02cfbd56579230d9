"""What a review asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from resolver.facts import Books, File, Unsigned
from resolver.plans import Plan
from resolver.records import Alert, Record


class Topic(StrEnum):
    """The alerts that a note holds open for as long as their cause lasts."""

    CONFLICT = "conflict"
    LOST = "lost"
    DAMAGE = "damage"
    TAG = "tag"
    RESTORED = "restored"


@dataclass(frozen=True)
class Finding:
    plan: Plan | None = None
    wake_at: float | None = None
    held: Mapping[Topic, Sequence[Alert]] = field(default_factory=dict)  # Other topics stay as they are.
    raised: tuple[Alert, ...] = ()  # These stay open until a person closes them.
    keep: tuple[bytes, ...] = ()  # Texts that the alerts name.
    repair_waits: bool = False  # For this machine's turn.

    def __add__(self, other: "Finding") -> "Finding":
        times = [time for time in (self.wake_at, other.wake_at) if time is not None]
        return Finding(
            self.plan or other.plan,
            min(times, default=None),
            {**self.held, **other.held},
            self.raised + other.raised,
            self.keep + other.keep,
            self.repair_waits or other.repair_waits,
        )


@dataclass(frozen=True)
class Verdict:
    books: Books
    unsigned: tuple[Unsigned, ...]
    finding: Finding
    recalled: tuple[File, ...] = ()  # Copies that cannot be read, with the version that the history shows.
    passed_over: tuple[File, ...] = ()  # Copies that are settled, and cannot be deleted.
    records: tuple[Record, ...] = ()
