"""An agent's global instructions and its skills, kept the same on every machine through its lane."""

import json
import math
import os
import re
import stat
from collections.abc import Iterator
from fnmatch import fnmatchcase

from resolver.conflict_names import in_conflict_copy, note_key
from resolver.credential_values import Promise, promise_of
from resolver.records import Alert, AlertKind, Endorsement, short_id
from resolver.tree_files import NOTE_LIMIT, is_encodable, is_ignored
from syncd.actions import vouching
from syncd.agents.memories.twin import WIPE, Listing, Twin
from syncd.agents.own_files import INSTRUCTIONS, path_in, text_of
from syncd.agents.state import Connection
from syncd.data.journal.exchange import RECORD_LIFE
from syncd.engine.core import Engine
from syncd.platforms import native

KINDS = ("instructions", "skills")
# A script takes this ending in the tree, which makes it a note: kept in the history, and merged.
_AS_NOTE = ".file.txt"
_NOTES = (".md", ".markdown", ".txt")
_BUILT = frozenset({"node_modules", "__pycache__", "venv"})
_PRIVATE = (
    "*.env",
    "*.env.*",
    "env",
    "envrc",
    "*.pem",
    "*.key",
    "auth.json",
    "credentials",
    "credentials.json",
)
_DATA = ("", ".txt", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf")
_STORE = re.compile(
    r"(?:^|[_.-])(?:secrets|passwords|creds|cookies|netrc|htpasswd)$|^id_(?:rsa|dsa|ecdsa|ed25519)"
)
_ABOUT_ENVIRONMENTS = (".md", ".py", ".js", ".ts", ".rb")  # `env.py` is code, and `env.local` is an env file.
_RENEW_AFTER = RECORD_LIFE * 2 / 3
_RENEW_EVERY = 3600.0
_REMEMBERED = 20


def twins_of(agent: str, connection: Connection, tree: str) -> list["Steering"]:
    """A folder that is a link into the tree needs none."""
    folder, lane, twins = connection.folder, connection.shared_in, list[Steering]()
    if "instructions" in connection.share:
        twins.append(Instructions(agent, folder, f"{lane}/instructions", tree))
    if "skills" in connection.share:
        twins.append(Skills(agent, os.path.join(folder, "skills"), f"{lane}/skills"))
        if agent == "codex":
            twins.append(
                Skills(
                    agent, os.path.expanduser(os.path.join("~", ".agents", "skills")), f"{lane}/agents-skills"
                )
            )
    return [twin for twin in twins if path_in(tree, twin.source) is None]


class Steering(Twin):
    """A twin whose files steer an agent, so that a change from the tree must be vouched for."""

    def __init__(self, agent: str, source: str, target: str) -> None:
        super().__init__(source, target)
        self._agent, self._renewed = agent, -math.inf
        self._first_seen: dict[str, float] = {}

    def reconcile(self, engine: Engine) -> list[Alert]:
        alerts = super().reconcile(engine)
        if abs(engine.clock.now() - self._renewed) >= _RENEW_EVERY:
            self._renewed = engine.clock.now()
            self._renew(engine)
        return alerts

    def staying(self) -> list[tuple[str, str]]:
        """The files that are never shared, whatever they hold, each with the reason."""
        return []

    def is_wiped(self, notes: dict[str, str]) -> bool:
        return False  # Each deletion needs a voucher anyway.

    def objections(self, engine: Engine, name: str, base: str, version: str) -> list[Alert] | None:
        path, now = self.path_of(name), engine.clock.now()
        if vouching.is_vouched(engine, path, version, self._left(engine, name).get(version, 0)):
            vouching.endorse(engine, path, version, private=True)
            return None
        id = short_id(AlertKind.UNVOUCHED, path, version, base)
        # The journal that vouches for a note may come well after it.
        waited = now - self._first_seen.setdefault(id, now)
        is_raised = any(alert.id == id for alert in engine.alerts.every())
        if engine.patient and not is_raised and 0 <= waited < 2 * engine.client.timing.records_wait:
            return []
        what = "change" if version else "deletion"
        message = (
            f"This steers {self._agent}, and no approved machine vouches for its {what}, so the agent's own "
            f"file stays as it is. See it with `syncd alerts show {id}`, then run "
            f"`syncd alerts accept {id}` or `syncd alerts revert {id}`."
        )
        return [Alert(path, now, id, AlertKind.UNVOUCHED, message, version=version, before=base)]

    def sending(self, engine: Engine, name: str, version: str) -> None:
        vouching.endorse(engine, self.path_of(name), version)

    def replaced(self, engine: Engine, name: str, version: str) -> None:
        left = {old: serial for old, serial in self._left(engine, name).items() if old != version}
        recent = [*left.items(), (version, engine.journal.serial())][-_REMEMBERED:]
        engine.db.set_fact(self._left_fact(name), json.dumps(dict(recent)))

    def _left(self, engine: Engine, name: str) -> dict[str, int]:
        """The versions that the file has had, each with the journal's serial when it went."""
        left: dict[str, int] = json.loads(engine.db.fact(self._left_fact(name)) or "{}")
        return left

    def _left_fact(self, name: str) -> str:
        return f"left {json.dumps([self.source, self.path_of(name)])}"

    def _renew(self, engine: Engine) -> None:
        """Old records leave the tree, and a machine that joins later needs one."""
        recent = engine.journal.of(Endorsement, since=engine.clock.now() - _RENEW_AFTER)
        fresh = {(sighting.record.note, sighting.record.version) for sighting in recent}
        for name, version in self.agreed.items():
            entry = engine.history.entry(path := self.path_of(name))
            if entry and entry.version == version and (note_key(path), version) not in fresh:
                vouching.endorse(engine, path, version)


class Instructions(Steering):
    def __init__(self, agent: str, source: str, target: str, tree: str) -> None:
        super().__init__(agent, source, target)
        self._names, self._tree = INSTRUCTIONS[agent], tree

    def files(self) -> Listing:
        files = {name: self.file_of(name) for name in self._names}
        return {name: os.stat(file) for name, file in files.items() if file and os.path.isfile(file)}

    def staying(self) -> list[tuple[str, str]]:
        return [
            (name, "it is a link into the tree, or to nothing")
            for name in self._names
            if not self.file_of(name)
        ]

    def is_wanted(self, name: str) -> bool:
        return name in self._names

    def file_of(self, name: str) -> str | None:
        """Dotfile managers keep this file as a link, and the agent follows it."""
        file = os.path.join(self.source, name)
        is_apart = path_in(self._tree, file) is None and os.path.lexists(file) == os.path.exists(file)
        return os.path.realpath(file) if is_apart else None

    def lost(self, files: Listing | None) -> list[str]:
        return [] if files else list(self.agreed)


class Skills(Steering):
    _bundled: frozenset[str] = frozenset()

    def files(self) -> Listing:
        return {name: status for name, status in self._walk() if not self._why_not(name, status)}

    def staying(self) -> list[tuple[str, str]]:
        return [(name, why) for name, status in self._walk() if (why := self._why_not(name, status))]

    def is_wanted(self, name: str) -> bool:
        *folders, last = name.split("/")
        is_own = not any(part.startswith(".") or part in _BUILT or part in self._bundled for part in folders)
        is_plain = is_encodable(name) and not (
            last.startswith(".") or is_ignored(name) or in_conflict_copy(name)
        )
        return is_own and is_plain and not _is_private(last)

    def path_of(self, name: str) -> str:
        is_note = name.lower().endswith(_NOTES) and not name.endswith(_AS_NOTE)
        return super().path_of(name if is_note else name + _AS_NOTE)

    def name_of(self, path: str) -> str:
        return super().name_of(path).removesuffix(_AS_NOTE)

    def lost(self, files: Listing | None) -> list[str]:
        skills = {name.partition("/")[0] for name in self.agreed}
        return list(self.agreed) if files is None or (not files and len(skills) >= WIPE) else []

    def mode_for(self, data: bytes) -> int:
        """Not every drive carries the bit that lets a script run."""
        return 0o700 if data.startswith(b"#!") else 0o600

    def _why_not(self, name: str, status: os.stat_result) -> str:
        if not stat.S_ISREG(status.st_mode):
            return "it is a link or a special file"
        if status.st_size > NOTE_LIMIT:
            return "it is too large"
        return "" if self.is_wanted(name) else "it is an env, key, hidden or temporary file"

    def _walk(self, below: str = "") -> Iterator[tuple[str, os.stat_result]]:
        if not below:
            # Hermes installs and upgrades the skills that it lists here.
            manifest = text_of(os.path.join(self.source, ".bundled_manifest"))
            self._bundled = frozenset(line.partition(":")[0].strip() for line in manifest.splitlines())
        with os.scandir(os.path.join(self.source, below)) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False) or native.is_link(entry.path):
                yield below + entry.name, entry.stat(follow_symlinks=False)
            elif self.is_wanted(f"{below}{entry.name}/SKILL.md"):
                yield from self._walk(f"{below}{entry.name}/")


def _is_private(name: str) -> bool:
    # A file such as `token.txt` holds a bare value, which nothing in its text gives away.
    stem, ending = os.path.splitext(name)
    if ending.lower() in _DATA and (promise_of(stem) >= Promise.SECRET or _STORE.search(stem.lower())):
        return True
    name = name.lower()
    is_env = name.startswith("env.") and not name.endswith(_ABOUT_ENVIRONMENTS)
    return is_env or any(fnmatchcase(name, pattern) for pattern in _PRIVATE)
