"""Whether the tree is really there. An unmounted or unloaded drive looks like an empty folder."""

import logging
from dataclasses import dataclass

from resolver.records import Alert, AlertKind, short_id
from resolver.tree_files import MARKER
from syncd.clock import Clock
from syncd.data.journal.keys import Identity
from syncd.data.tree.files import Files, Stat
from syncd.data.tree.marker import read_marker
from syncd.engine.alerts import Alerts
from syncd.errors import SyncdError

log = logging.getLogger(__name__)

# A drive takes a moment to mount at login, and that is no news.
_GRACE = 30.0


@dataclass
class Presence:
    files: Files
    clock: Clock
    alerts: Alerts
    identity: Identity
    tree_id: str
    online: bool = False
    checked: float = 0.0
    cause: str = ""
    _marker: Stat | None = None
    _since: float = 0.0

    def check(self, *, patient: bool = False) -> bool:
        self.checked = self.clock.now()
        try:
            stat = self.files.stat(MARKER)
            if stat != self._marker:
                if read_marker(self.files).tree != self.tree_id:
                    raise SyncdError("the folder holds another tree than the one that this machine joined")
                self._marker = stat
        except FileNotFoundError:
            self._lose(f"its marker, {MARKER}, is missing", patient)
        except OSError as error:
            self._lose(error.strerror or str(error), patient)
        except SyncdError as error:
            self._lose(error.cause, patient)
        else:
            if not self.online:
                if self.cause:
                    log.info("The tree is online again.")
                self.online, self.cause = True, ""
                self.alerts.hold("drive-offline", [])
        return self.online

    def rewind(self, now: float) -> None:
        self.checked, self._since = min(self.checked, now), min(self._since, now)

    def require(self) -> None:
        if not self.check():
            raise SyncdError(
                f"the tree is offline: {self.cause}",
                remedy="Start the sync client or mount the drive, and try again.",
            )

    def _lose(self, cause: str, patient: bool) -> None:
        if not self.cause:
            self._since = self.checked
            log.info("The tree is offline: %s.", cause)
        self.online, self.cause, self._marker = False, cause, None
        waited = not patient or self.checked - self._since >= _GRACE
        if waited and not self.alerts.held("drive-offline"):
            name = self.identity.name
            message = (
                f"The tree is offline on {name}: {cause}. Nothing is written or forgotten meanwhile. "
                "Start the sync client, or mount the drive."
            )
            id = short_id("drive-offline", self.identity.id, self._since)
            self.alerts.hold(
                "drive-offline", [Alert("", self.checked, id, AlertKind.DRIVE_OFFLINE, message, name)]
            )
