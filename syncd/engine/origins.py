"""Where a new version came from, and what it was made from, as far as events and its neighbours tell."""

from collections.abc import Collection, KeysView

from resolver.records import Origin, Sighting
from syncd.data.drives.client import Client, Hearing
from syncd.data.store.history import Entry
from syncd.data.tree.files import Stat
from syncd.data.tree.scanner import ABSENCE

_PROMPT = 5.0


class Origins:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._heard: dict[str, tuple[Origin, float]] = {}

    def hear(self, path: str, origin: Origin, at: float) -> None:
        self._heard[path] = (origin, at)

    def pass_on(self, path: str, other: str) -> bool:
        """What was heard of `path` is true of `other`. Returns whether that is news."""
        if path not in self._heard or other in self._heard:
            return False
        self._heard[other] = self._heard[path]
        return True

    def heard(self) -> KeysView[str]:
        """The paths with an event that no sighting explains yet."""
        return self._heard.keys()

    def hearing(self, path: str, blind: bool) -> Hearing:
        origin, at = self._heard.get(path, (Origin.UNKNOWN, None))
        return Hearing(at, blind, origin)

    def explain(self, path: str) -> None:
        self._heard.pop(path, None)

    def is_overdue(self, path: str, now: float) -> bool:
        """Whether a deletion was heard so long ago that the daemon must have been held up, and missed versions."""
        return now - self._heard.get(path, (Origin.UNKNOWN, now))[1] > _PROMPT + ABSENCE

    def of(self, path: str, blind: bool, stat: Stat | None) -> Origin:
        return self._client.origin(self.hearing(path, blind), stat)

    def sighting(
        self,
        key: str,
        entry: Entry,
        before: Entry | None,
        copies: Collection[Entry],
        *,
        copy_expected: bool,
        blind: bool,
        gap: bool,
    ) -> Sighting:
        now, origin = entry.seen, self.of(entry.path, blind, entry.stat)
        fresh = [copy for copy in copies if before is None or copy.seen > before.seen]
        late = now - self._heard[entry.path][1] if origin is Origin.HERE else 0.0
        # The write that we heard may be the one in the copy, if we were long in looking.
        copied = copy_expected or any(abs(copy.state.mtime - (now - late)) < 2 for copy in fresh)
        if self._client.hears_every_save and late > 2 and copied:
            origin, late = Origin.UNKNOWN, 0.0
        # A copy holds what its machine had at the path. That was `before`, or something that we missed.
        displaced = [copy for copy in copies if before and copy.version == before.version]
        contested = self._is_contested(origin, fresh, displaced, blind=blind)
        return Sighting(
            key,
            now,
            entry.state,
            origin,
            before.state if before and before.version else None,
            gap=blind or gap or late >= _PROMPT,
            contested=contested or copy_expected,
        )

    def _is_contested(
        self, origin: Origin, fresh: list[Entry], displaced: list[Entry], *, blind: bool
    ) -> bool:
        if origin is Origin.HERE:
            return bool(displaced)
        watched = origin is Origin.ARRIVED and not blind and self._client.hears_every_save
        return any(not watched or copy in displaced for copy in fresh)
