"""A random run: a few busy minutes of editing, with faults, all drawn from one seed.

The plan is drawn before the run starts, so syncd and the baselines face the same writers and faults.
"""

import contextlib
import itertools
import string
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from functools import partial
from random import Random

from sim import faults
from sim.daemon import ModelDaemon
from sim.drives.disk import Mount, System
from sim.drives.quirks import Quirks
from sim.files import Crash, Step
from sim.ledger import ASIDES, is_copy, is_text
from sim.machine import HUMAN, ModelMachine, Style, owner
from sim.world import Mode, World
from syncd.data.tree import paths
from syncd.data.tree.files import Drive
from syncd.errors import SyncdError

AGENTS = ("claude", "codex", "hermes")
NOTES = (
    "claude/working-memory.md",
    "claude/memory/deploy.md",
    "codex/memory/v1.2.notes.md",
    "hermes/memory/habits.md",
    "ShadowMind Memory/decisions.md",
    "wiki/garden.md",
    "projects/plan.md",
    "projects/café.md",
    "claude/Übung/ガイド.md",
)
_THINGS = (
    "archive audit backup billing build cache calendar crawler dashboard exporter firewall gateway importer "
    "indexer inventory ledger mailer migration monitor notifier parser payroll proxy queue renderer replica "
    "router sandbox scheduler storefront tracker uploader"
)
_FACTS = (
    "alarm threshold,batch size,budget,disk quota,error rate,log level,memory cap,owner's ticket,page length,"
    "port,release,retention period,retry limit,schema version,shard number,timeout,weekly cost,worker count"
)
_FORMS = (
    "- The {0}'s {1} is",
    "- For the {0}, we set the {1} to",
    "- {0} {1}:",
    "- Measured {1} of the {0} came out at",
    "- Agreed that {0} keeps its {1} under",
    "- Next, raise the {1} on {0} to",
    "- After the outage, {0} runs with {1}",
    "- Never let the {0}'s {1} exceed",
)


class Setup(StrEnum):
    SEADRIVE = "seadrive"
    SYNCTHING = "syncthing"
    LONE = "lone"  # On SeaDrive, with syncd on one machine only.
    PLACEHOLDERS = "placeholders"  # SeaDrive on Windows and macOS.
    MIXED = "mixed"  # SeaDrive on those and Linux.

    @property
    def drive(self) -> Drive:
        others = {Setup.SYNCTHING: Drive.SYNCTHING, Setup.PLACEHOLDERS: Drive.PLACEHOLDERS}
        return others.get(self, Drive.SEADRIVE)

    def fleet(self, quirks: Quirks, random: Random) -> tuple[list[System], Quirks]:
        """Each machine's system, and a setting for each behaviour that is not confirmed on it."""
        if self not in (Setup.PLACEHOLDERS, Setup.MIXED):
            return [System.LINUX], quirks
        if self is Setup.MIXED:
            systems = random.sample(list(System), 3)
        else:
            systems = random.choices([System.WINDOWS, System.MACOS], k=3)
        return systems, replace(
            quirks,
            download_events=random.random() < 0.5,
            keeps_current=random.random() < 0.5,
            restamps_uploads=random.random() < 0.5,
            pull_replaces_edit=random.random() < 0.3,
            pull_over_edit=self is Setup.MIXED or random.random() < 0.8,
        )


class Run:
    def __init__(self, seed: int, setup: Setup = Setup.SEADRIVE, mode: Mode = Mode.SYNCD) -> None:
        random = self._random = Random(seed)
        self.fault_free = random.random() < 0.3
        count = 3 if random.random() < 0.93 else random.choice((2, 4, 4, 5, 6, 10))
        late = setup is not Setup.LONE and not self.fault_free and random.random() < 0.12
        self.daemons_up = not late  # From start to end, but for the seconds after a crash.
        self._span = random.choice((90, 240, 240, 600))
        self._hooked = random.choice((1.0, 1.0, 0.8, 0.5, 0.0))
        self._subjects = list(itertools.product(_THINGS.split(), _FACTS.split(",")))
        random.shuffle(self._subjects)
        self._values = itertools.count(random.choice((1, 90, 8000)))
        self._busy: set[tuple[str, str]] = set()
        notes = {path: self._note(path, random) for path in random.sample(NOTES, random.randint(1, 3))}
        self._first_notes = list(notes)
        quirks = Quirks(
            go_names=random.random() < 0.5,
            account=random.choice(("Jo Q. Doe (home)", "jo@example.org", "")),
            scan_delay=random.choice((1.0, 10.0)),
        )
        systems, quirks = setup.fleet(quirks, Random(f"{seed} fleet"))
        self.world = World(
            notes,
            drive=setup.drive,
            systems=systems,
            machines=count,
            daemons=1 if setup is Setup.LONE else count - late,
            quirks=quirks,
            mode=mode,
            seed=seed,
        )
        for _ in range(random.randint(4, 14)):
            self._plan_edit()
        for _ in range(random.randint(0, 6)):
            self._at(random.uniform(0, self._span), random.choice(self.world.machines), self._glance)
        if random.random() < 0.05:
            self._plan_storm()
        if not self.fault_free and random.random() < 0.1:
            self._plan_offline_spell()
        # One machine's journal is that of version 1, with no receipts.
        last = self.world.machines[1].keeper
        if random.random() < 0.1 and isinstance(last, ModelDaemon) and last.installed:
            last.stop()
            last.gives_receipts = False
            last.start()
        if not self.fault_free:
            for _ in range(random.randint(1, 4)):
                self._plan_fault()
        if late:
            self._at(random.uniform(0, 2 * self._span), self.world.machines[-1], self._install)
        if random.random() < 0.2:
            self._at(self._span + random.uniform(0, 400), random.choice(self.world.machines), self._review)

    def play(self) -> World:
        self.world.wait(2 * self._span + 1000)
        for machine in self.world.machines:
            machine.files.traps.clear()
        self.world.settle()
        return self.world

    def _at(
        self, time: float, machine: ModelMachine, action: Callable[[ModelMachine, Random], object]
    ) -> None:
        random = Random(self._random.random())
        self.world.timeline.after(time, lambda: self._attempt(machine, partial(action, machine, random)))

    def _attempt(self, machine: ModelMachine, action: Callable[[], object]) -> None:
        if machine.disk.running:
            # A writer that cannot read the note, as when offline with no cached copy, gives up.
            with contextlib.suppress(OSError, SyncdError):
                action()

    # Writers.

    def _line(self, random: Random) -> str:
        thing, fact = self._subjects.pop()
        return f"{random.choice(_FORMS).format(thing, fact)} {next(self._values)}"

    def _note(self, path: str, random: Random) -> str:
        lines = [f"# {paths.split(path).name.removesuffix('.md')}", ""]
        lines += [self._line(random) for _ in range(random.randint(2, 5))]
        if random.random() < 0.5:
            lines += ["", "## Later", "", *(self._line(random) for _ in range(random.randint(1, 3)))]
        return "\n".join(lines)

    def _revise(self, random: Random, lines: list[str]) -> list[str]:
        for _ in range(random.choice((1, 1, 1, 2, 3))):
            items = [at for at, line in enumerate(lines) if line.startswith("- ") and line[-1].isdigit()]
            roll = random.random()
            if roll < 0.45 or not items:
                lines.append(self._line(random))
            elif roll < 0.58:
                lines.insert(random.choice(items), self._line(random))
            elif roll < 0.62:
                lines.insert(random.choice([*items, len(lines)]), lines[random.choice(items)])
            elif roll < 0.68:
                at = random.choice(items)
                words = lines[at].split()
                words.insert(random.randrange(1, len(words) - 1 or 2), random.choice(ASIDES))
                lines[at] = " ".join(words)
            elif roll < 0.85:
                at = random.choice(items)
                lines[at] = f"{lines[at].rpartition(' ')[0]} {next(self._values)}"
            else:
                del lines[random.choice(items)]
        return lines

    def _pick(self, machine: ModelMachine, random: Random, folder: str | None = None) -> str:
        notes = sorted(path for path in machine.disk.files if is_text(path) and not is_copy(path))
        notes = [path for path in notes if folder in (None, paths.split(path).folder)]
        if not notes:
            raise FileNotFoundError
        return notes[int(random.random() ** 2 * len(notes))]

    def _author(self, path: str, random: Random) -> tuple[str, bool]:
        agent = HUMAN if random.random() < 0.12 else owner(path) or random.choice(AGENTS)
        return agent, random.random() < self._hooked

    def _plan_edit(self) -> None:
        random = self._random
        actions = {self._edit: 80, self._undo: 5, self._create: 3, self._delete: 2, self._rename: 2}
        actions |= {self._write_from_an_old_read: 5, self._keep_a_log: 1}
        if not self.fault_free:
            actions |= {self._trespass: 6, self._stale_save: 3, self._secret: 1}
        machine, time = random.choice(self.world.machines), random.uniform(0, self._span)
        self._at(time, machine, random.choices(list(actions), list(actions.values()))[0])
        # An agent often saves several times in a row.
        while random.random() < 0.25 and time < 2 * self._span:
            time += random.choice((0.2, 1.0, 1.8, 4.0, 10.0)) * random.uniform(0.5, 1.5)
            self._at(time, machine, self._edit)

    def _edit(self, machine: ModelMachine, random: Random, path: str = "") -> None:
        path = path or self._pick(machine, random)
        by, hooked = self._author(path, random)
        style = random.choice(list(Style))
        # Programs from macOS spell an accent as two characters, which opens the same file where names fold.
        decomposed = unicodedata.normalize("NFD", path)
        typed = decomposed if random.random() < 0.3 and machine.disk.listed(decomposed) == path else path
        machine.save(machine.open(typed), partial(self._revise, random), by=by, hooked=hooked, style=style)
        if machine.disk.quirks.torn_reads and random.random() < 0.1:
            data = machine.disk.files[path].data
            torn = random.choice((None, b"", data[: len(data) // 2], data[:-9] + b"\0" * 9))
            machine.files.torn[path] = (self.world.timeline.now + 0.04, torn)
            machine.keeper.wake()

    def _undo(self, machine: ModelMachine, random: Random) -> None:
        path = self._pick(machine, random)
        by, hooked = self._author(path, random)
        if path in machine.earlier:
            machine.undo(path, by=by, hooked=hooked)

    def _create(self, machine: ModelMachine, random: Random) -> None:
        path = random.choice(("claude/memory/today.md", "projects/ideas.md"))
        by, hooked = self._author(path, random)
        if path not in machine.disk.files:
            machine.save(
                machine.open(path), lambda _: self._note(path, random).split("\n"), by=by, hooked=hooked
            )

    def _delete(self, machine: ModelMachine, random: Random) -> None:
        path = self._pick(machine, random)
        by, hooked = self._author(path, random)
        machine.delete(path, by=by, hooked=hooked)

    def _rename(self, machine: ModelMachine, random: Random) -> None:
        path = self._pick(machine, random)
        folder, name = paths.split(path)
        name = name[0].swapcase() + name[1:] if random.random() < 0.3 else f"{random.randrange(99)}-{name}"
        if paths.join(folder, name) not in machine.disk.files:
            machine.rename(path, paths.join(folder, name), by=self._author(path, random)[0])

    def _trespass(self, machine: ModelMachine, random: Random) -> None:
        path = self._pick(machine, random)
        by = random.choice([agent for agent in AGENTS if agent != owner(path)])
        machine.save(machine.open(path), partial(self._revise, random), by=by, hooked=random.random() < 0.9)

    def _secret(self, machine: ModelMachine, random: Random) -> None:
        token = "ghp_" + "".join(random.choices(string.ascii_letters + string.digits, k=36))
        line = f"{self._line(random).rpartition(' ')[0]} {token}"
        machine.append(self._pick(machine, random), line, by=random.choice(AGENTS))

    def _stale_save(self, machine: ModelMachine, random: Random) -> None:
        """A person opens a note, and saves it a while later without reloading.

        Two unsigned writers on one machine look like one, so the editor is taken to notice that kind of change.
        """
        buffer, writes = machine.open(self._pick(machine, random)), self.world.ledger.writes
        opened = len(writes)

        def save() -> None:
            if buffer.path in machine.disk.files:
                noticed = any(
                    (write.machine, write.path, write.hooked) == (machine.name, buffer.path, False)
                    for write in writes[opened:]
                )
                latest = machine.open(buffer.path) if noticed else buffer
                machine.save(latest, partial(self._revise, random), by=HUMAN)

        self.world.timeline.after(random.uniform(5, 90), lambda: self._attempt(machine, save))

    def _write_from_an_old_read(self, machine: ModelMachine, random: Random) -> None:
        """A hooked agent thinks for a while before it writes, or waits for permission once its hook has passed."""
        path = self._pick(machine, random)
        buffer, by = machine.open(path), owner(path) or random.choice(AGENTS)
        looked = machine.snapshot(path) if random.random() < 0.4 and not buffer.cut else None

        def save() -> None:
            if path in machine.disk.files:
                machine.save(buffer, partial(self._revise, random), by=by, looked=looked)

        if by != HUMAN and (machine.keeper.installed or not self.fault_free):
            self.world.timeline.after(random.uniform(5, 90), lambda: self._attempt(machine, save))

    def _keep_a_log(self, machine: ModelMachine, random: Random) -> None:
        """A program holds a note open, and appends to it now and then."""
        path, seconds = self._pick(machine, random), random.uniform(30, 240)

        def append() -> None:
            if path in machine.disk.files:
                line = self._line(random)
                machine.save(
                    machine.open(path), lambda lines: [*lines, line], hooked=False, style=Style.APPEND
                )

        machine.disk.open_for_writing.add(path)
        self.world.timeline.after(seconds, lambda: machine.disk.open_for_writing.discard(path))
        for _ in range(random.randint(2, 5)):
            self.world.timeline.after(random.uniform(0, seconds), lambda: self._attempt(machine, append))

    def _glance(self, machine: ModelMachine, random: Random) -> None:
        """A bystander, such as an indexer, reads a note."""
        machine.open(self._pick(machine, random))

    def _plan_storm(self) -> None:
        """People type in one note on one or two machines, whose editors save every two seconds."""
        random = self._random
        start, path = random.uniform(0, self._span), random.choice(self._first_notes)

        def autosave(machine: ModelMachine, random: Random) -> None:
            if path in machine.disk.files:
                machine.append(path, self._line(random), by=HUMAN)

        for machine in random.sample(self.world.machines, random.choice((1, 2))):
            offset = random.uniform(0, 10)
            for number in range(random.randint(5, 15)):
                self._at(start + offset + 2 * number, machine, autosave)

    def _plan_offline_spell(self) -> None:
        """One machine is away for up to a quarter of an hour, while it and the others go on editing."""
        random, machines = self._random, self.world.machines
        away, start, seconds = (
            random.choice(machines),
            random.uniform(0, self._span),
            random.uniform(200, 900),
        )
        self.world.timeline.after(start, partial(self._suffer, away, "network", faults.offline, seconds))
        for _ in range(random.randint(4, 10)):
            self._at(
                start + random.uniform(0, seconds), random.choice([away, random.choice(machines)]), self._edit
            )

    def _review(self, machine: ModelMachine, random: Random) -> None:
        if isinstance(machine.keeper, ModelDaemon) and machine.keeper.up:
            try:
                self.world.resolve(machine, random.choice(("current", "copy", "both")))
            except Crash as crash:  # While the conflicts were being listed.
                machine.keeper.crashed(crash)

    def _install(self, machine: ModelMachine, random: Random) -> None:
        self.world.install(machine)
        if random.random() < 0.7:
            founder = self.world.machines[0]
            self.world.timeline.after(90, lambda: self._attempt(founder, lambda: self.world.approve(machine)))

    # Faults.

    def _plan_fault(self) -> None:
        random = self._random
        machine, time = random.choice(self.world.machines), random.uniform(0, self._span)
        lasting: list[tuple[str, Callable[[ModelMachine], faults.Fault]]] = [
            ("network", faults.offline),
            ("network", faults.offline),
            ("sleep", faults.asleep),
            ("daemon", faults.daemon_down),
            ("daemon", faults.daemon_down),
            ("journals", faults.late_journals),
            ("disk", faults.full_disk),
            ("reads", faults.hung_reads),
            ("mount", partial(faults.unmounted, how=random.choice((Mount.EMPTY, Mount.GONE, Mount.CRASHED)))),
        ]
        if random.random() < 0.55:
            seconds = random.choice((3, 30, 120, 400)) * random.uniform(0.5, 1.5)
            self.world.timeline.after(time, partial(self._suffer, machine, *random.choice(lasting), seconds))
        else:
            self._at(time / 2, machine, self._mishap)

    def _suffer(
        self, machine: ModelMachine, part: str, fault: Callable[[ModelMachine], faults.Fault], seconds: float
    ) -> None:
        if (machine.name, part) not in self._busy:
            self._busy.add((machine.name, part))
            self.daemons_up &= part != "daemon" or not machine.keeper.installed
            undo = contextlib.ExitStack()
            undo.callback(self._busy.remove, (machine.name, part))
            undo.enter_context(fault(machine))
            self.world.timeline.after(seconds, undo.close)

    def _mishap(self, machine: ModelMachine, random: Random) -> None:
        def edit(path: str) -> None:
            if not is_copy(path):
                self._attempt(machine, lambda: self._edit(machine, random, path))

        def edit_in(folder: str) -> None:
            self._attempt(machine, lambda: edit(self._pick(machine, random, folder)))

        def unmount(step: Step) -> None:
            self._suffer(machine, "mount", faults.unmounted, random.uniform(1, 20))

        match random.randrange(10):
            case 0:
                faults.at_step(machine, faults.any_step, random.randrange(400), faults.crash)
            case 1:
                faults.at_step(machine, faults.write_step, random.randrange(16), faults.crash)
            case 2:
                faults.at_step(machine, faults.note_step, random.randrange(6), faults.crash)
            case 3:
                faults.read_error(machine, random.randrange(12))
            case 4:
                faults.io_error(machine, random.randrange(400))
            case 5:
                faults.slow_save(machine, edit_in)
            case 6:
                faults.race(machine, edit)
            case 7:
                faults.at_step(machine, lambda step: step.call == "entries", random.randrange(100), unmount)
            case _:
                machine.disk.skew = random.choice((-7200, -90, -4, 4, 90, 7200))
                self.world.timeline.tell(machine.name, f"the clock jumps to {machine.disk.skew:+} s")
