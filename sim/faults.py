"""What can go wrong with a machine. Each fault lasts for some seconds and then heals."""

import errno
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from resolver import tree_files
from sim.drives.disk import Mount, failure
from sim.files import WRITES, Crash, Step
from sim.ledger import is_text
from sim.machine import ModelMachine
from syncd.data.tree import paths

Fault = AbstractContextManager[None]


@contextmanager
def _setting(machine: ModelMachine, what: str, target: object, name: str, value: object) -> Iterator[None]:
    usual = getattr(target, name)
    setattr(target, name, value)
    _announce(machine, f"{what} begins")
    yield
    setattr(target, name, usual)
    machine.disk.resume()
    _announce(machine, f"{what} ends")


def _announce(machine: ModelMachine, what: str) -> None:
    machine.disk.timeline.tell(machine.name, what)
    machine.expose()
    machine.keeper.wake()


def offline(machine: ModelMachine) -> Fault:
    return _setting(machine, "a network partition", machine.disk, "online", False)


def asleep(machine: ModelMachine) -> Fault:
    return _setting(machine, "sleep", machine.disk, "awake", False)


def late_journals(machine: ModelMachine) -> Fault:
    return _setting(machine, "a delay of journals", machine.disk, "withheld", (tree_files.JOURNALS,))


def delayed(machine: ModelMachine, path: str) -> Fault:
    return _setting(machine, f"a delay of {path}", machine.disk, "withheld", (path,))


def full_disk(machine: ModelMachine) -> Fault:
    return _setting(machine, "a full disk", machine.files, "full", True)


def hung_reads(machine: ModelMachine) -> Fault:
    return _setting(machine, "a hang of reads", machine.files, "hung", True)


@contextmanager
def unmounted(machine: ModelMachine, how: Mount = Mount.EMPTY) -> Iterator[None]:
    machine.disk.set_mount(how)
    _announce(machine, f"the mount is {how.value}")
    yield
    machine.disk.set_mount(Mount.READY)
    _announce(machine, "the mount is back")


@contextmanager
def daemon_down(machine: ModelMachine) -> Iterator[None]:
    machine.keeper.stop()
    _announce(machine, "the daemon stops")
    yield
    machine.keeper.start()
    _announce(machine, "the daemon starts")


def at_step(
    machine: ModelMachine, matches: Callable[[Step], bool], skip: int, act: Callable[[Step], None]
) -> None:
    """Do something in the middle of a pass: at a matching file call, once `skip` of them have gone by."""

    def trap(step: Step) -> bool:
        nonlocal skip
        if matches(step):
            skip -= 1
            if skip < 0:
                act(step)
        return skip < 0

    machine.files.traps.append(trap)


def any_step(step: Step) -> bool:
    return True


def write_step(step: Step) -> bool:
    return step.call in WRITES


def note_step(step: Step) -> bool:
    """A step of writing a note or removing a copy, as opposed to a journal."""
    return step.call in WRITES and not step.path.startswith(tree_files.STATE)


def crash(step: Step) -> None:
    raise Crash(f"{'after' if step.done else 'before'} {step.call} {step.path}")


def read_error(machine: ModelMachine, skip: int = 0) -> None:
    def fail(step: Step) -> None:
        machine.disk.timeline.tell(machine.name, f"reading {step.path} gives EIO")
        machine.interrupt()
        raise failure(errno.EIO, step.path)

    at_step(machine, lambda step: step.call == "read" and is_text(step.path), skip, fail)


def io_error(machine: ModelMachine, skip: int = 0) -> None:
    def fail(step: Step) -> None:
        machine.disk.timeline.tell(machine.name, f"{step.call} {step.path} gives EIO")
        machine.interrupt()
        raise failure(errno.EIO, step.path)

    at_step(machine, any_step, skip, fail)


def slow_save(machine: ModelMachine, meanwhile: Callable[[str], None], seconds: float = 1.5) -> None:
    """The daemon's next temp file takes long to write, and `meanwhile` happens in its folder."""

    def stall(step: Step) -> None:
        machine.disk.timeline.tell(machine.name, "the daemon's temp file is slow to write")
        meanwhile(paths.split(step.path).folder)
        machine.disk.timeline.advance(seconds)

    at_step(machine, lambda step: note_step(step) and step.call == "create" and step.done, 0, stall)


def race(machine: ModelMachine, write: Callable[[str], None]) -> None:
    """Someone writes to a note after the daemon's last look at it, and before its replace."""

    def matches(step: Step) -> bool:
        return note_step(step) and step.call == "replace" and not step.done

    at_step(machine, matches, 0, lambda step: write(step.path))
