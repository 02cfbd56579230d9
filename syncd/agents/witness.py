"""Looking at files just before and just after a call, and reporting what the call changed."""

import marshal
import os
import stat
import time

from resolver.contract import fold
from resolver.light import Any, NamedTuple, suppress
from resolver.tree_files import NOTE_LIMIT, is_encodable, is_ignored
from syncd.agents.payload import Event
from syncd.agents.places import Place, Places
from syncd.agents.state import name_for, new_state_path, state_path
from syncd.home.folder import Home, write_private
from syncd.home.policy import Policy

# Most calls need none of these, and a hook's time is mostly that of its imports.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from syncd.agents.reads import Reads
    from syncd.home.spool import Snapshot

FORMAT = 3
CALLS = "calls"


class Call(NamedTuple):
    """One tool call, as both of its hooks see it."""

    home: Home
    policy: Policy
    places: Places
    agent: str
    event: Event

    def keep(self, looks: dict[str, Any], targets: list[Any] | None = None, started: float = 0.0) -> None:
        """Leave what was seen before the call for the hook that runs after it."""
        data = marshal.dumps((FORMAT, started, looks, targets or []))
        write_private(new_state_path(self.home, CALLS, self._name()), data, durable=False)

    def kept(self) -> tuple[float, dict[str, Any], list[Any]]:
        file = state_path(self.home, CALLS, self._name())
        try:
            with open(file, "rb") as source:
                version, started, looks, targets = marshal.loads(source.read())
            os.unlink(file)
        except (FileNotFoundError, EOFError, ValueError, TypeError):
            return 0.0, {}, []
        return (started, looks, targets) if version == FORMAT else (0.0, {}, [])

    def is_note(self, place: Place) -> bool:
        path = place.path
        return bool(
            path and is_encodable(path) and not is_ignored(path) and self.policy.contract.includes(path)
        )

    def reads(self, place: Place) -> "Reads":
        from syncd.agents.reads import Reads

        # A subagent has a context of its own.
        return Reads(
            self.home, name_for(self.agent, self.event.session, self.event.subagent, fold(place.path or ""))
        )

    def report(
        self,
        place: Place,
        before: "Look | None",
        after: "Look",
        evidence: str,
        *,
        whole: bool,
        targeted: bool = False,
        at: float = 0.0,
    ) -> None:
        """`before` is None if the file was not read in time. A `targeted` write names each line that it removes."""
        assert place.path is not None
        if before and before.data == after.data:
            return
        # A file that is missing from a drive that is missing has not been deleted, and one written
        # under an empty mount point is not in the tree.
        if not self.places.online():
            return
        if after.data is not None and not _same_file(place.file, os.path.join(self.places.tree, place.path)):
            return
        from syncd.home.spool import WriteReport, submit

        shown = self.reads(place).note_write(before and before.data, after.data, whole=whole)
        submit(
            self.home,
            WriteReport(
                as_listed(self.places.tree, place.path),
                self.agent,
                before.snapshot if before else None,
                after.snapshot,
                at or time.time(),
                evidence,
                self.event.subagent,
                exact=before is not None,
                informed=shown or (targeted and after.data is not None),
            ),
        )

    def _name(self) -> str:
        # A call with no id is known by its input, which must not show in a file's name.
        return name_for(self.agent, self.event.session, self.event.call)


class Look(NamedTuple):
    data: bytes | None  # None if there is no such file.
    mtime_ns: int = 0
    wrong_size: int | None = None  # What stat says, if SeaDrive has left another version's size there.
    time: float = 0.0

    @property
    def snapshot(self) -> "Snapshot | None":
        from syncd.home.spool import Snapshot

        return None if self.data is None else Snapshot(self.data, self.mtime_ns, self.time)


def look(file: str) -> Look | None:
    """None if it cannot be told what is there. The kernel's first answer may be a second old, so it tries twice."""
    return _look(file) or _look(file)


def _look(file: str) -> Look | None:
    now = time.time()
    try:
        status = os.stat(file)
        if not stat.S_ISREG(status.st_mode) or status.st_size > NOTE_LIMIT:
            return None
        if _cached(file):
            from syncd.data.tree.direct_read import read_directly

            data = read_directly(file)
        else:
            with open(file, "rb") as source:
                data = source.read()
        again = os.stat(file)
    except (FileNotFoundError, NotADirectoryError):
        return Look(None)
    except OSError:
        return None
    if (again.st_mtime_ns, again.st_size) != (status.st_mtime_ns, status.st_size):
        return None
    if not (cached := _cached(file)):
        return Look(data, status.st_mtime_ns, None, now)
    # Emptying a note here would have made it newer than its last commit.
    hidden = not status.st_size and cached[1] > status.st_mtime
    wrong_size = status.st_size if hidden or len(data) != status.st_size else None
    return Look(data, status.st_mtime_ns, wrong_size, now)


def after_edits(call: Call, places: list[Place]) -> None:
    _, kept, _ = call.kept()
    if not call.event.succeeded:
        return
    wholes = {call.places.locate(edit.path, call.event.cwd).file for edit in call.event.edits if edit.whole}
    for place in filter(call.is_note, places):
        whole = place.file in wholes or (bool(wholes) and len(places) == 1)
        before = Look(*kept[place.file]) if place.file in kept else None
        # A whole write is made from what the agent knew, whatever has arrived since.
        if before and not whole and not _agrees(before, call.event.original):
            before = None
        after = look(place.file)
        if after and (before or after.data is not None):
            call.report(place, before, after, "signed", whole=whole, targeted=not whole)


def _agrees(before: Look, original: str | None) -> bool:
    """A call can wait minutes for the user's permission, while another version arrives."""
    if not original:
        return True
    try:
        return (before.data or b"").decode().removeprefix("\ufeff").split() == original.removeprefix(
            "\ufeff"
        ).split()
    except UnicodeError:
        return True  # The agent read it in some way of its own, so there is nothing to compare.


def _cached(file: str) -> tuple[int, ...] | None:
    """The size and mtime of what SeaDrive last downloaded or committed."""
    if not hasattr(os, "getxattr"):
        return None
    try:
        return tuple(
            int(os.getxattr(file, f"user.seafile-{name}").rstrip(b"\0")) for name in ("size", "mtime")
        )
    except (OSError, ValueError):
        return None


def _same_file(first: str, second: str) -> bool:
    return first == second or (os.path.exists(second) and os.path.samefile(first, second))


def as_listed(tree: str, path: str) -> str:
    parts = path.split("/")
    with suppress(OSError):
        if all(name in os.listdir(os.path.join(tree, *parts[:level])) for level, name in enumerate(parts)):
            return path
    from syncd.data.tree.spelling import Listings

    listings = Listings(
        lambda folder: os.listdir(os.path.join(tree, folder)), lambda name: os.lstat(os.path.join(tree, name))
    )
    try:
        return listings.spelled(path)
    except OSError:
        return path
