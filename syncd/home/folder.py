"""`SYNCD_HOME`: where each piece of one machine's local state lives.

Hooks and `search` load this module on every call, so it uses `os.path` and imports little.
"""

import json
import os
import time

from resolver.light import Any, NamedTuple, suppress
from syncd.errors import NewerFormatError, SyncdError

FORMAT = 1
_LIBRARIES = "libraries"
_RESTS = (0.002, 0.01, 0.03, 0.06, 0.1, 0.2, 0.2)


class Membership(NamedTuple):
    """Which tree this machine belongs to, as fixed by `init` or `join`."""

    tree: str
    machine: str
    tree_id: str
    founder: str  # The fingerprint that this machine pinned.


class Home:
    """The state of one library. The first has `SYNCD_HOME` itself, and lends the rest its key, config and daemon."""

    def __init__(
        self, path: str | os.PathLike[str] | None = None, library: tuple[str, str] | None = None
    ) -> None:
        """`library` is a further one's name, and that of its folder."""
        chosen = path or os.environ.get("SYNCD_HOME") or _platform_folder()
        self.root, self._library = os.path.abspath(os.path.expanduser(chosen)), library
        self.path = os.path.join(self.root, _LIBRARIES, library[1]) if library else self.root
        self.is_further = library is not None
        self.key = self.shared("machine.key")
        self.config = self.shared("config.toml")
        self.log = self.shared("syncd.log")
        self.daemon_lock = self.shared("daemon.lock")
        self.membership_file = self.file("machine.json")
        self.history = self.file("history.db")
        self.index = self.file("index.db")
        self.policy = self.file("policy.json")
        self.pulse = self.file("pulse.json")
        self.spool = self.file("spool")
        self.cut_reads = self.file("cut-reads")
        self.work_lock = self.file("work.lock")

    def file(self, name: str) -> str:
        return os.path.join(self.path, name)

    def shared(self, name: str) -> str:
        return os.path.join(self.root, name)

    @property
    def first(self) -> "Home":
        return Home(self.root) if self.is_further else self

    @property
    def name(self) -> str:
        """The first library goes by the name of its folder."""
        return self._library[0] if self._library else os.path.basename(self.membership().tree)

    def libraries(self) -> list["Home"]:
        """All of this machine's, from the first on."""
        file = self.shared(f"{_LIBRARIES}.json")
        stored = read_json(file) or {_LIBRARIES: None if os.path.exists(file) else []}
        try:
            further = [Home(self.root, (name.strip(), folder)) for name, folder in stored[_LIBRARIES]]
        except (AttributeError, KeyError, TypeError, ValueError):
            remedy = "Remove it, and run `syncd library add PATH` for each library. Their histories are kept."
            raise SyncdError("this file is damaged", path=file, remedy=remedy) from None
        return [self.first, *further]

    def holding(self, path: str) -> "Home":
        """The library that `path` leads into, or else the first. No other is touched, as its drive may hang."""
        place = os.path.normcase(os.path.join(os.path.realpath(os.path.expanduser(path)), ""))
        for home in self.libraries()[1:]:
            if place.startswith(os.path.normcase(os.path.join(home.membership().tree, ""))):
                return home
        return self.first

    def library_folders(self) -> list["Home"]:
        """The further ones' states, with those that have been removed."""
        folders = os.listdir(self.shared(_LIBRARIES)) if os.path.isdir(self.shared(_LIBRARIES)) else []
        return [Home(self.root, (folder, folder)) for folder in sorted(folders)]

    def save_libraries(self, further: list["Home"]) -> None:
        write_json(self.shared(f"{_LIBRARIES}.json"), {_LIBRARIES: [home._library for home in further]})

    def membership(self) -> Membership:
        stored = read_json(self.membership_file)
        if stored is None and not os.path.exists(self.membership_file):
            raise SyncdError(
                "this machine belongs to no tree yet",
                path=self.path,
                remedy="Run `syncd init TREE` on the first machine, and `syncd join TREE` on the others.",
            )
        if stored is None or not all(isinstance(stored.get(key), str) for key in Membership._fields):
            raise SyncdError(
                "this file is damaged",
                path=self.membership_file,
                remedy="Remove it and run `syncd join TREE`.",
            )
        membership = Membership(*(stored[key] for key in Membership._fields))
        return membership._replace(machine=self.first.membership().machine) if self.is_further else membership

    def require_outside(self, tree: str) -> None:
        """`tree` is a real path. It is not touched, as its drive may hang."""
        ours, its = (
            os.path.normcase(os.path.join(folder, "")) for folder in (os.path.realpath(self.path), tree)
        )
        if ours.startswith(its):
            raise SyncdError(
                f"SYNCD_HOME is inside the tree {tree}, where the drive would sync this machine's key and databases",
                path=self.path,
                remedy="Keep it in a folder that is not synced, and set SYNCD_HOME to that.",
            )


def _platform_folder() -> str:
    from platformdirs import user_data_dir

    return user_data_dir("syncd", appauthor=False)


def read_json(path: str) -> dict[str, Any] | None:
    """One of the home's small JSON files, or None if it is missing or damaged."""
    try:
        stored = json.loads(_read(path))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(stored, dict) or not isinstance(stored.get("format"), int):
        return None
    if stored["format"] > FORMAT:
        raise NewerFormatError("this file", stored["format"], FORMAT, path)
    return stored


def _read(path: str) -> bytes:
    """Windows refuses to open a file while it is being replaced, and a hook that gave up would guard nothing."""
    for rest in _RESTS:
        with suppress(PermissionError), open(path, "rb") as file:
            return file.read()
        time.sleep(rest)
    with open(path, "rb") as file:
        return file.read()


def write_json(path: str, value: dict[str, Any], *, durable: bool = True) -> None:
    write_private(path, json.dumps({"format": FORMAT, **value}).encode(), durable=durable)


def write_private(path: str, data: bytes, *, durable: bool = True) -> None:
    """Replace a local file in one step, readable by its owner alone."""
    temporary = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            if durable:
                from syncd import platforms

                file.flush()
                platforms.system.flush(file.fileno())
        try:
            os.replace(temporary, path)
        except OSError:
            from syncd import platforms

            platforms.system.patiently(lambda: os.replace(temporary, path))
    except OSError:
        if os.path.exists(temporary):
            os.unlink(temporary)
        raise
