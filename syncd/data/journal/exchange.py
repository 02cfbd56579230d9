"""Reading other machines' segments from the tree, and publishing this one's."""

import logging
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from resolver.records import Purge, Record, version_of
from resolver.tree_files import JOURNALS, is_encodable
from syncd.clock import Clock
from syncd.data.journal import codec, segments
from syncd.data.journal.keys import Identity, fingerprint
from syncd.data.journal.records import Journal
from syncd.data.journal.segments import Segment
from syncd.data.store.database import Database
from syncd.data.store.segments import SegmentTable
from syncd.data.tree.files import Files, Kind, Stat
from syncd.data.tree.safe_write import SafeWriter
from syncd.errors import NewerFormatError

log = logging.getLogger(__name__)

# A machine folds its older segments into one when it has more than this many.
_MOST_SEGMENTS = 150
_FOLDED_AT_ONCE = 100
# How far back a machine's chain is remembered, to notice a fork in it.
_CHAIN = 200
# Of the records in one segment, which leaves room for their framing.
_MOST_BYTES = segments.SIZE_LIMIT - 1024 * 1024
# How long a sighting stays in the tree for a sleeping machine. What a person has ruled stays for good.
RECORD_LIFE = 45 * 86400
_LASTING = {"approval", "revocation", "acceptance", "allowance", "purge", "library", "budget"}
_PURGES_READ = "purges read of "


class Fault(NamedTuple):
    stat: Stat
    machine: str
    cause: str
    newer: bool = False


class Exchange:
    def __init__(
        self,
        files: Files,
        writer: SafeWriter,
        clock: Clock,
        db: Database,
        identity: Identity,
        journal: Journal,
    ) -> None:
        self._files, self._writer, self._clock = files, writer, clock
        self._db, self._identity, self._journal = db, identity, journal
        self._chains = SegmentTable(db)
        self._folder = f"{JOURNALS}/{identity.id}"
        self._listings: dict[str, set[str]] = {}
        self.faults: dict[str, Fault] = {}

    def collect(self) -> list[Record] | None:
        """Take in the segments that are new. Returns their records, or None if there was no new segment."""
        arrived: list[Record] | None = None
        for machine, stat in sorted(self._list(JOURNALS).items()):
            if stat.kind is not Kind.FOLDER or not is_encodable(machine):
                continue
            names = self._names(f"{JOURNALS}/{machine}")
            mended = [
                path
                for path, fault in self.faults.items()
                if fault.machine == machine and self._stat(path) != fault.stat
            ]
            if names == self._listings.get(machine) and not mended:
                continue
            self._listings[machine] = names
            for path in mended:
                del self.faults[path]
            known = self._known(machine, names)
            if names and not self._db.fact(_PURGES_READ + machine):
                self._take_purges(machine, names & known)
            for name in sorted(names - known):
                if (records := self._take(machine, name)) is not None:
                    arrived = [*(arrived or ()), *records]
        return arrived

    def _known(self, machine: str, names: set[str]) -> set[str]:
        """The names of the segments that have been taken in. Those folded away long ago are forgotten."""
        known = {segments.file_name(*row): row for row in self._chains.chain(machine)}
        oldest = self._last(machine)[0] - _CHAIN
        for name in known.keys() - names if names else ():
            if known[name][0] < oldest:
                self._chains.forget(machine, *known[name])
        return set(known)

    def _take_purges(self, machine: str, names: set[str]) -> None:
        """Once after an upgrade, since version 1 took these segments in without their purges."""
        for name in sorted(names):
            try:
                data = self._files.read(f"{JOURNALS}/{machine}/{name}")
                segment = segments.unseal(data)
                is_the_same = name == segments.file_name(segment.number, version_of(data))
                for body in (
                    segment.records if is_the_same and fingerprint(segment.public_key) == machine else ()
                ):
                    if isinstance(record := codec.decode(body), Purge):
                        self._journal.store(machine, segment.number, record, body)
            except OSError:
                self._listings.pop(machine, None)  # Try again at the next look.
                return
            except (ValueError, NewerFormatError):
                continue
        self._db.set_fact(_PURGES_READ + machine, 1)

    def _list(self, folder: str) -> dict[str, Stat]:
        try:
            return self._files.entries(folder)
        except OSError:
            return {}

    def _names(self, folder: str) -> set[str]:
        """A machine has up to 150 segments, and asking after each at every look would cost more than the rest."""
        try:
            return set(self._files.names(folder))
        except OSError:
            return set()

    def _stat(self, path: str) -> Stat | None:
        try:
            return self._files.stat(path)
        except OSError:
            return None

    def _take(self, machine: str, name: str) -> list[Record] | None:
        path = f"{JOURNALS}/{machine}/{name}"
        if path in self.faults or not segments.NAME.fullmatch(name):
            return None
        try:
            if (stat := self._files.stat(path)).kind is not Kind.FILE:
                return None
            if stat.size > segments.SIZE_LIMIT:
                raise ValueError("it is too large")
            data = self._files.read(path)
            segment, digest = segments.unseal(data), version_of(data)
            if fingerprint(segment.public_key) != machine or segment.tree != self._db.fact("tree"):
                raise ValueError("it was signed for another machine or tree")
            if name != segments.file_name(segment.number, digest):
                raise ValueError("its name does not match its content")
            records = [(codec.decode(body), body) for body in segment.records]
            self._check_revoked(machine, segment, digest)
        except OSError:
            self._listings.pop(machine, None)  # Try again at the next look.
            return None
        except (ValueError, NewerFormatError) as error:
            newer = isinstance(error, NewerFormatError)
            self.faults[path] = Fault(stat, machine, str(error), newer)
            return None
        self._note(machine, segment, digest)
        return [
            record
            for record, body in records
            if record and self._journal.store(machine, segment.number, record, body)
        ]

    def _check_revoked(self, machine: str, segment: Segment, digest: str) -> None:
        """A revoked key could otherwise sign new records under a number from before its revocation."""
        if self._journal.is_revoked(machine):
            taken = any(row[0] == segment.number and row[1] != digest for row in self._chains.chain(machine))
            forgotten = segment.number < self._last(machine)[0] - _CHAIN
            if forgotten or taken:
                raise ValueError("its machine is revoked, and has already used that number")

    def _note(self, machine: str, segment: Segment, digest: str) -> None:
        self._chains.add_machine(machine, segment.machine_name, segment.public_key)
        if segment.number > self._last(machine)[0] and not self._journal.is_revoked(machine):
            self._chains.rename_machine(machine, segment.machine_name)
        self._chains.add(machine, segment.number, digest, segment.previous, segment.time)

    def forks(self) -> dict[str, int]:
        return self._chains.forks()

    def publish(self) -> str:
        """Write one segment with the waiting records, and return its path. With none it is a heartbeat."""
        waiting = self._journal.table.unpublished(segments.RECORD_LIMIT)
        sizes = accumulate(len(row.body) for row in waiting)
        waiting = [row for row, size in zip(waiting, sizes, strict=True) if size <= _MOST_BYTES]
        number, path = self._write([row.body for row in waiting])
        self._journal.table.mark_published((row.serial for row in waiting), number)
        self._db.commit()
        self._compact()
        return path

    def _write(self, records: list[bytes]) -> tuple[int, str]:
        # After a crash or a restore from backup, the tree holds segments of ours that the database lacks.
        last = self._last()
        for name in sorted(self._names(self._folder)):
            if name.startswith(self._writer.temp_prefix):
                self._files.remove(f"{self._folder}/{name}")
            if (match := segments.NAME.fullmatch(name)) and int(match[1]) > last[0]:
                self._take(self._identity.id, name)
                if self._last()[0] < int(match[1]) and f"{self._folder}/{name}" not in self.faults:
                    raise OSError(f"cannot read {self._folder}/{name} yet")
        number, previous = self._last()
        identity = self._identity
        segment = Segment(
            self._db.fact("tree"),
            identity.name,
            identity.public_key,
            number + 1,
            previous,
            self._clock.now(),
            tuple(records),
        )
        data = segments.seal(segment, identity)
        digest = version_of(data)
        path = f"{self._folder}/{segments.file_name(segment.number, digest)}"
        self._writer.write(path, None, data)
        self._note(identity.id, segment, digest)
        return segment.number, path

    def _last(self, machine: str = "") -> tuple[int, str]:
        return self._chains.last(machine or self._identity.id)

    def _compact(self) -> None:
        if self._last()[0] <= _MOST_SEGMENTS:
            return
        names = sorted(filter(segments.NAME.fullmatch, self._names(self._folder)))
        if len(names) <= _MOST_SEGMENTS:
            return
        kept: dict[bytes, None] = {}
        folded: list[str] = []
        oldest = self._clock.now() - RECORD_LIFE
        for name in names[:_FOLDED_AT_ONCE]:
            try:
                bodies = segments.unseal(self._files.read(f"{self._folder}/{name}")).records
                wanted = [body for body in bodies if _still_wanted(codec.decode(body), oldest)]
            except (OSError, ValueError, NewerFormatError):
                continue
            if (
                len(kept) + len(wanted) <= segments.RECORD_LIMIT
                and sum(map(len, [*kept, *wanted])) <= _MOST_BYTES
            ):
                kept.update(dict.fromkeys(wanted))
                folded.append(name)
        if len(folded) < 2:
            return
        self._write(list(kept))
        self._db.commit()
        for name in folded:
            with suppress(FileNotFoundError):
                self._files.remove(f"{self._folder}/{name}")
        log.info("Folded %d journal segments into one.", len(folded))


def _still_wanted(record: Record | None, oldest: float) -> bool:
    if record is None or codec.kind_name(type(record)) in _LASTING:
        return True
    return max(record.time, getattr(record, "until", 0.0)) >= oldest
