"""One person tidies notes, on one machine at a time. No two edits meet, so syncd has nothing to change."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from random import Random

from sim import faults
from sim.drives.disk import File
from sim.ledger import is_text
from sim.machine import HUMAN, ModelMachine
from sim.world import World
from syncd.data.tree.files import Drive

_NAMES = [f"projects/{letter}.md" for letter in "abcd"]
_TEMPLATE = "# Client\n\n- Fill this in"
_DRIVES = (Drive.SEADRIVE, Drive.SYNCTHING, Drive.PLACEHOLDERS)
_TURNS = 5


def texts_on(machine: ModelMachine) -> dict[str, bytes]:
    return {path: file.data for path, file in machine.disk.files.items() if is_text(path)}


class Tidying:
    """The few names are used again and again, and notes start alike, so neither a name nor a text tells a note."""

    def __init__(self, seed: int) -> None:
        self._random, self._facts = Random(seed), 0
        first = dict.fromkeys(_NAMES[:2], _TEMPLATE)
        self.world = World(first, drive=_DRIVES[seed % len(_DRIVES)], seed=seed)
        self._backups: dict[str, list[File]] = defaultdict(list)
        self._meant = texts_on(self.world.machines[0])

    def play(self) -> list[str]:
        """The paths that do not hold what the person left there, after the first turn that has any."""
        for _ in range(_TURNS):
            self._turn()
            found = [texts_on(machine) for machine in self.world.machines]
            if changed := {path for texts in found for path, _ in texts.items() ^ self._meant.items()}:
                return sorted(changed)
        return []

    def _turn(self) -> None:
        random, world = self._random, self.world
        machine, other = random.sample(world.machines, 2)
        with ExitStack() as held:
            for fault, victim in [
                (faults.daemon_down, machine),
                (faults.offline, machine),
                (faults.asleep, other),
            ]:
                if random.random() < 0.2:
                    held.enter_context(fault(victim))
            for _ in range(random.randint(1, 4)):
                self._act(machine)
                world.wait(random.choice((0.05, 0.4, 1.1, 1.1, 4, 20, 70)))
            world.wait(random.choice((5, 900)))
        world.wait(random.choice((100, 900)))

    def _act(self, machine: ModelMachine) -> None:
        random, meant, disk = self._random, self._meant, machine.disk
        if texts_on(machine) != meant:
            return
        path, target = random.choice(sorted(meant)), random.choice(_NAMES)
        self._facts += 1
        fact = f"- Fact number {self._facts} is {'very ' * self._facts}true"
        by, items = random.choice((HUMAN, HUMAN, "claude")), meant[path].decode().splitlines()[2:]
        self._backups[machine.name].append(disk.files[path])

        def write(text: str) -> None:
            machine.save(machine.open(target), lambda _: text.splitlines(), by=by)

        def copy(file: File) -> None:
            disk.timeline.tell(machine.name, f"{HUMAN} puts an earlier file at {target}")
            disk.place(target, file)

        acts: list[Callable[[], None]] = [lambda: machine.append(path, fact, by=by)] * 3
        acts += [lambda: machine.change(path, random.choice(items), None, by=by)] * (len(items) > 1)
        acts += [lambda: machine.delete(path, by=by)] * (len(meant) > 1)
        acts += [lambda: write(random.choice(self._backups[machine.name]).data.decode())]
        acts += [lambda: machine.change(path, random.choice(items), fact, by=by)]
        if target not in meant:
            acts += [lambda: machine.rename(path, target, by=HUMAN)] * 6
            acts += [lambda: write(f"# Topic {self._facts}\n\n{fact}"), lambda: write(_TEMPLATE)]
            acts += [lambda: write(meant[path].decode()), lambda: copy(disk.files[path])]
        # With no daemon to see it, an earlier file that comes back looks just like a drop.
        acts += [lambda: copy(random.choice(self._backups[machine.name]))] * machine.keeper.up
        random.choice(acts)()
        self._meant = texts_on(machine)
