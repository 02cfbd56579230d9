"""What the home remembers about agents: which are connected, and traces of their hooks. Hooks load this."""

import os
import time

from resolver.contract import Contract
from resolver.light import Any, NamedTuple
from syncd.home.folder import Home, read_json, write_json
from syncd.platforms import native

# Each known agent's variable that moves its folder, and the folder without it.
FOLDERS = {
    "claude": ("CLAUDE_CONFIG_DIR", "~/.claude"),
    "codex": ("CODEX_HOME", "~/.codex"),
    "hermes": ("HERMES_HOME", "~/.hermes"),
}
HERMES_FILES = ("MEMORY.md", "USER.md")
ROOT = "."  # As a connection's `memory`, where "" stands for none.
_PRIME = 0xC4CEB9FE1A85ECCD


class Connection(NamedTuple):
    folder: str  # The agent's own folder.
    since: float
    memory: str = ""  # Where its memory is in the tree; "" if only hooks and MCP are wired.
    displaced: str | None = None  # The user's own value of the setting that names the tree, to put back.
    created: tuple[str, ...] = ()  # Settings files that did not exist before.
    blanks: tuple[str, ...] = ()  # Settings that were there but empty, and so stay.
    per_project: bool = False  # Claude Code keeps its own folders, and `memory` holds a twin of each.
    own_folder: str = ""  # The one memory folder outside the tree that the user has given Claude Code.
    linked: tuple[str, ...] = ()  # Those of its memory files that are links into the tree, and need no copy.
    share: tuple[str, ...] = ()  # Of "instructions" and "skills".
    shared_in: str = ""  # The folder of its lane that holds them.

    def note(self, name: str) -> str:
        return name if self.memory == ROOT else f"{self.memory}/{name}"

    def memory_in(self, tree: str) -> str:
        return tree if self.memory == ROOT else os.path.join(tree, self.memory)


def read_state(home: Home, *names: str) -> dict[str, Any]:
    return read_json(state_path(home, *names)) or {}


def state_path(home: Home, *names: str) -> str:
    return os.path.join(home.file("agents"), *names)


def new_state_path(home: Home, *names: str) -> str:
    """Like `state_path`, with its folder made."""
    path = state_path(home, *names)
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    return path


def name_for(*parts: str) -> str:
    """A file's name that is the same in every process, and shows none of its parts. A hash would cost an import."""
    return f"{int.from_bytes(chr(0).join(parts).encode(errors='replace')) % _PRIME:016x}"


def connections(home: Home) -> dict[str, Connection]:
    stored = read_state(home.first, "connections.json")
    return {agent: _connection(fields) for agent, fields in stored.get("agents", {}).items()}


def _connection(stored: dict[str, Any]) -> Connection:
    lists = {key: tuple(value) for key, value in stored.items() if isinstance(value, list)}
    return Connection(**{**stored, **lists})


def save_connection(home: Home, agent: str, connection: Connection | None) -> None:
    updated, defaults = {**connections(home), agent: connection}, Connection._field_defaults.items()
    agents = {
        name: {key: value for key, value in each._asdict().items() if (key, value) not in defaults}
        for name, each in updated.items()
        if each
    }
    write_json(new_state_path(home, "connections.json"), {"agents": agents})


def agent_folder(agent: str) -> str:
    variable, default = FOLDERS[agent]
    if agent == "hermes" and native.WINDOWS:
        default = os.path.expandvars(r"%LOCALAPPDATA%\hermes")
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or default))


def lane_root(contract: Contract, owner: str) -> str | None:
    """The first folder of the first lane that `owner` has."""
    paths = (path for lane in contract.lanes if lane.owner == owner for path in lane.paths)
    return next((path for path in paths if not contract.includes(path)), None)


def note_firing(home: Home, agent: str) -> None:
    with open(new_state_path(home, f"{agent}.fired"), "ab") as file:
        os.utime(file.name)


def note_visit(home: Home, owner: str) -> None:
    """Another agent has tried to change `owner`'s lane, or may be about to. One line a minute is enough."""
    try:
        with open(new_state_path(home, f"{owner}.visited"), "a") as file:
            status = os.fstat(file.fileno())
            if not status.st_size or not 0 <= time.time() - status.st_mtime < 60:
                file.write(f"{int(time.time())}\n")
    except OSError:
        pass  # A refusal must not depend on it.


def visits(home: Home, owner: str) -> list[int]:
    try:
        with open(state_path(home, f"{owner}.visited"), "rb") as file:
            return [int(line) for line in file.read().split() if line.isdigit()]
    except FileNotFoundError:
        return []


def last_fired(home: Home, agent: str) -> float | None:
    try:
        return os.stat(state_path(home, f"{agent}.fired")).st_mtime
    except FileNotFoundError:
        return None
