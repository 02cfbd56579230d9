"""All that is known about one note, as a value. `resolver.review` decides from this alone."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from resolver.account import Account
from resolver.contract import Contract, Grant
from resolver.covers import Cover, covers
from resolver.homes import new_name
from resolver.lineage import Lineage, Seen
from resolver.lines import Lines, LineSets, Marks, Texts, marks_of
from resolver.receipts import Certainty
from resolver.records import Alert, Drop, Record, Resolution, Sighting, Signed, State
from resolver.turns import Pace


@dataclass(frozen=True)
class Traits:
    """What a kind of drive does to notes."""

    drops_edits: bool = True  # It can replace another machine's edit, or delete over it, with no copy.
    cuts_reads: bool = False  # It can show a file with another version's size.
    keeps_mtimes: bool = True  # A file has the same mtime on every machine.
    shows_drops: bool = False  # A machine can tell when it has dropped another's edit under a save.
    copies_are_edits: bool = False  # It makes no copy of a save that changed nothing.
    most_copies: int | None = None  # It deletes a note's oldest copies beyond this many.


class File(NamedTuple):
    """A note or a conflict copy, as it was last read."""

    path: str
    state: State  # With no version if it is a folder, too large, or out of reach.
    size: int = 0
    seen: float = 0.0
    is_folder: bool = False
    out_of_reach: bool = False  # Its name is too long for the drive to read or delete it.

    @property
    def version(self) -> str:
        return self.state.version


class Loss(NamedTuple):
    """Lines that were read here, and left the note and its copies together."""

    marks: Marks
    holder: State  # The last version that had them.
    taker: State  # The note as it was without them.
    time: float
    certainty: Certainty
    machine: str = ""  # Of whoever removed them.
    author: str = ""
    cause: str = ""  # The recorded write that removed them, which all machines know by this name.


class Books(NamedTuple):
    """How far a note's account has been kept."""

    serial: int = 0  # Of the last record that has been taken in.
    attributed: int = 0  # Of the last sighting whose author has been looked into.
    present: tuple[State, ...] = ()  # The note and its copies at that time.
    losses: tuple[Loss, ...] = ()  # The recent ones, and all that still need something.


class Unsigned(NamedTuple):
    """A write to a lane with nobody's signature."""

    version: str
    lane: str
    day: int


@dataclass(frozen=True)
class NoteFacts:
    key: str
    contract: Contract
    texts: Texts
    note: File | None = None
    copies: tuple[File, ...] = ()  # In an order that is the same on every machine.
    records: Sequence[Signed[Record]] = ()  # Under its other names too, in the order in which they came here.
    relatives: Mapping[str, tuple[File, ...]] = field(default_factory=dict)  # The files under those names.
    books: Books = field(default_factory=Books)
    unsigned: tuple[Unsigned, ...] = ()
    alerts: Mapping[str, Sequence[Alert]] = field(default_factory=dict)  # Those that it holds open, by topic.
    grants: tuple[Grant, ...] = ()
    traits: Traits = Traits()
    pace: Pace = Pace()  # noqa: RUF009 - it is frozen
    machines: Mapping[str, str] = field(default_factory=dict)  # Their names, by fingerprint.
    case_twin: str = ""  # Another note whose name differs only by letter case.
    # Questions about the rest of the tree, which are seldom asked.
    exists: Callable[[str], bool] = lambda path: False
    is_current: Callable[[str], bool] = lambda version: False
    moved_elsewhere: Callable[[Lines], Collection[str]] = lambda lines: ()
    held_elsewhere: Callable[[Lines], Collection[str]] = lambda lines: ()
    acknowledged_at: Callable[[str], float] = lambda alert: float("inf")

    @cached_property
    def lines(self) -> LineSets:
        return LineSets(self.texts)

    @cached_property
    def decisions(self) -> list[tuple[str, Resolution]]:
        """Each with the machine that took it."""
        return [
            (signed.machine, signed.record)
            for signed in self.records
            if isinstance(signed.record, Resolution)
        ]

    @cached_property
    def resolutions(self) -> list[Resolution]:
        return [decision for _, decision in self.decisions]

    @cached_property
    def drops(self) -> list[Drop]:
        return [signed.record for signed in self.records if isinstance(signed.record, Drop)]

    @cached_property
    def lineage(self) -> Lineage:
        seen = [
            Seen(signed.machine, signed.record, signed.local)
            for signed in self.records
            if isinstance(signed.record, Sighting)
        ]
        return Lineage(seen, self.resolutions, self.drops, mtimes_travel=self.traits.keeps_mtimes)

    @cached_property
    def log(self) -> list[Sighting]:
        """The versions that have stood at this note's path here, in order."""
        return [sighting for sighting in self.lineage.log if sighting.path == self.key]

    @cached_property
    def account(self) -> Account:
        return Account(self.lineage, self.decisions, self.lines)

    @cached_property
    def covers(self) -> list[Cover]:
        return list(covers(self.lineage, self.account))

    @cached_property
    def present(self) -> Lines:
        """The lines of the note and its copies. A line follows its note through a rename."""
        files = chain([self.note], self.copies, *self.relatives.values())
        return frozenset().union(*(self.lines[file.version] for file in files if file))

    @cached_property
    def present_marks(self) -> Marks:
        return marks_of(self.present)

    @cached_property
    def new_home(self) -> File | None:
        """The note under the name that it was given."""
        notes = {
            name: file
            for name, files in self.relatives.items()
            for file in files
            if file.path == name and file.version
        }
        states = {name: file.state for name, file in notes.items()}
        return notes.get(new_name(self.lineage, self.key, states)) if notes else None

    def name_of(self, machine: str) -> str:
        return self.machines.get(machine, machine[:8])
