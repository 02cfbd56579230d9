"""Machines joined by a drive: the stage for a scenario or a random run."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import cycle
from random import Random

from sim.daemon import ModelDaemon
from sim.drives.disk import Disk, System
from sim.drives.placeholders import Placeholders
from sim.drives.quirks import Quirks
from sim.drives.seadrive import SeaDrive
from sim.drives.seafile import Server
from sim.drives.syncthing import Syncthing
from sim.files import ModelFiles
from sim.keepers import Keeper, NewestWins
from sim.ledger import Ledger, is_copy, is_text, note_of
from sim.machine import HUMAN, ModelMachine
from sim.timeline import Timeline
from syncd.data.tree.files import Drive

NAMES = ("desk", "laptop", "server", "attic", "studio", "tablet", "garage", "office", "cabin", "spare")
# For each machine: longer than the engine waits for one machine's records and its turn.
QUIET_EACH = 240.0
PATIENCE = 4 * 3600.0


class Mode(StrEnum):
    SYNCD = "syncd"
    OFF = "off"
    NEWEST_WINS = "newest-wins"


_KEEPERS: dict[Mode, Callable[[Disk, ModelFiles], Keeper]] = {
    Mode.SYNCD: ModelDaemon,
    Mode.OFF: Keeper,
    Mode.NEWEST_WINS: NewestWins,
}


class World:
    """`notes` start on every machine. The first `daemons` machines run syncd; by default all do.

    On SeaDrive the machines take the `systems` in turn.
    """

    def __init__(
        self,
        notes: Mapping[str, str],
        *,
        drive: Drive = Drive.SEADRIVE,
        systems: Sequence[System] = (),
        machines: int = 3,
        daemons: int | None = None,
        quirks: Quirks = Quirks(),  # noqa: B008 - it is frozen
        mode: Mode = Mode.SYNCD,
        seed: int = 0,
    ) -> None:
        self.timeline = Timeline()
        self.ledger = Ledger(self.timeline)
        self.mode = mode
        self.went_quiet = False
        server = Server(self.timeline, quirks, self.ledger)
        cluster: list[Syncthing] = []
        self.machines: list[ModelMachine] = []
        systems = systems or (
            [System.WINDOWS, System.MACOS] if drive is Drive.PLACEHOLDERS else [System.LINUX]
        )
        for name, system in zip(NAMES[:machines], cycle(systems), strict=False):
            random = Random(f"{seed} {name}")
            disk: Disk
            if drive is Drive.SYNCTHING:
                disk = Syncthing(name, self.timeline, quirks, random, cluster, self.ledger)
            elif system is System.LINUX:
                disk = SeaDrive(name, self.timeline, quirks, random, server)
            else:
                disk = Placeholders(name, self.timeline, quirks, random, server, system)
            self.machines.append(ModelMachine(disk, self.ledger, _KEEPERS[mode]))
        first = self.machines[0]
        first.disk.skew = -3600.0
        for path, text in notes.items():
            first.save(first.open(path), lambda _, text=text: text.splitlines(), by=HUMAN)  # type: ignore[misc]
        first.disk.skew = 0.0
        self.first_edit = len(self.ledger.writes)
        self.flush()
        for machine in self.machines[:daemons]:
            self.install(machine)
            self.flush()
        for machine in self.machines[1:daemons]:
            self.approve(machine)
        self.wait(90)
        self.timeline.story.clear()

    def install(self, machine: ModelMachine) -> None:
        if isinstance(machine.keeper, ModelDaemon):
            seed = hashlib.sha256(machine.name.encode()).digest()
            machine.keeper.install(seed, founder=machine is self.machines[0])
        machine.keeper.installed = self.mode is not Mode.OFF
        machine.keeper.start()
        machine.expose()
        self.timeline.tell(machine.name, "syncd is installed")

    def approve(self, machine: ModelMachine) -> None:
        if isinstance(founder := self.machines[0].keeper, ModelDaemon):
            founder.approve(machine.name)
            self.timeline.tell(self.machines[0].name, f"human approves {machine.name}")

    def resolve(self, machine: ModelMachine, keep: str) -> None:
        """A person settles the first open conflict: `keep` is "current", "copy" or "both"."""
        daemon, files = machine.keeper, machine.disk.files
        assert isinstance(daemon, ModelDaemon)
        for conflict, copies in sorted(daemon.conflicts().items())[:1]:
            note = note_of(copies[0])
            before = {path: replace(files[path]) for path in (note, *copies) if path in files}
            self.timeline.tell(machine.name, f"human resolves {note}, keeping {keep}")
            try:
                daemon.resolve(conflict, keep)
            finally:
                self.ledger.resolved(note, before, files, discarding=keep != "both")

    def roll_back(self, machine: ModelMachine, agent: str, since: float) -> set[str]:
        """A person takes back what the agent has written since then. Returns the notes that were left alone."""
        assert isinstance(machine.keeper, ModelDaemon)
        self.timeline.tell(machine.name, f"human rolls back what {agent} wrote")
        writes = [write for write in self.ledger.writes if write.agent == agent and write.time >= since]
        self.ledger.contested.update(write.path for write in writes)
        skipped = machine.keeper.roll_back(agent, machine.disk.now() - (self.timeline.now - since))
        self.ledger.rolled_back.update(write.id for write in writes if write.path not in skipped)
        return skipped

    def wait(self, seconds: float) -> None:
        self.timeline.advance(seconds)

    def flush(self) -> None:
        """Let every client send and receive at once."""
        for machine in self.machines * 2:
            machine.disk.flush()

    def settle(self) -> None:
        """Wait until the drive has nothing left to carry and no daemon has written for a long time."""
        start, quiet = self.timeline.now, QUIET_EACH * len(self.machines)
        self.went_quiet = False
        while self.timeline.now < start + PATIENCE and not self.went_quiet:
            self.wait(60)
            last = max(start, *(machine.files.last_write for machine in self.machines))
            self.went_quiet = self.timeline.now > last + quiet and all(m.disk.idle for m in self.machines)

    def copies(self) -> list[str]:
        return sorted(path for path in self.machines[0].disk.files if is_text(path) and is_copy(path))
