"""What an agent is told when a conversation begins: tier 0 of the gate, and what it cannot rely on."""

import os

from resolver.contract import INDEX, SHARED, fold
from resolver.copy_tags import may_be_tagged
from resolver.light import suppress
from resolver.secrets import find, mask, mask_path
from resolver.tree_files import IGNORED_FOLDERS
from syncd.agents import own_files
from syncd.agents.checkouts import checkout_of
from syncd.agents.handoffs import listing
from syncd.agents.handoffs.reading import Handoffs
from syncd.agents.memories import projects
from syncd.agents.state import HERMES_FILES, Connection
from syncd.agents.witness import Call
from syncd.home.policy import Policy, load_policy

# Claude Code and Hermes move a longer answer into a file, and show the model only its start.
_BUDGET = 9_000
_MOST_FOLDERS = 300
_SECTION = 1_500
_NAMED = 3


def context(call: Call) -> str:
    agent, policy, places = call.agent, call.policy, call.places
    if not places.online():
        return "\n\n".join([offline(policy), *_handoff(call, online=False)])
    own, shared = _lane_paths(agent, policy), _lane_paths(SHARED, policy)
    rules = [f"Memory is in {policy.tree}. Read anywhere in it; syncd's `recall` finds things cheaply."]
    if own:
        for_all = f", or in {_listed(shared, policy)} for all agents." if shared else "."
        rules.append(f"Write only in {_listed(own, policy)}{for_all}")
    parts = [" ".join([*rules, "Name secrets by variable only."])]
    if conflicts := _in_conflict(agent, policy):
        more = f" and {len(conflicts) - _NAMED} more" if len(conflicts) > _NAMED else ""
        named = ", ".join(" ".join(mask_path(path).split()) for path in conflicts[:_NAMED])
        parts.append(f"In conflict, so perhaps incomplete until the user resolves it: {named}{more}.")
    parts += _handoff(call, online=True)
    # A project's index may have both a twin and a copy in the pool.
    texts = {_text(policy, path): path for path in _surfaces(call)}
    notes = [(path, text) for text, path in texts.items() if text]
    room = max(_BUDGET - sum(map(len, parts)), 0)
    for index, (path, text) in enumerate(notes):
        later = sum(len(other) for _, other in notes[index + 1 :])
        share = max(room - later, room // (len(notes) - index))
        room -= min(len(text), share)
        if len(text) > share:
            text = text[:share].rsplit("\n", 1)[0] + f"\n(cut short: the rest is in {path})"
        parts.append(f"==> {path} <==\n{text}")
    return "\n\n".join(parts)


def offline(policy: Policy) -> str:
    return (
        f"The memory drive ({policy.tree}) is not available. Do not write there: it would not be synced. "
        "syncd's `recall` still answers from its index."
    )


def _handoff(call: Call, *, online: bool) -> list[str]:
    """What the project that the session starts in is to do next, and must leave alone."""
    home = call.home.holding(call.event.cwd)
    policy = (home.is_further and load_policy(home)) or call.policy
    notes, folders = listing.current(home)
    path = Handoffs.among(notes if online else [], policy.tree, policy.contract, folders).around(
        call.event.cwd
    )
    if path is None:
        return []
    path = os.path.join(policy.tree, path) if home.is_further else path
    from syncd.agents.handoffs.text import Section, read

    sections = read(_text(policy, path))
    lines = [f"==> This project's handoff, {mask_path(path, policy.allowed)} <=="]
    for section in (Section.NEXT, Section.DO_NOT_TOUCH):
        if text := sections.get(section):
            cut = "\n(cut short: read the handoff for the rest)" * (len(text) > _SECTION)
            lines.append(f"{section}:\n{text[:_SECTION]}{cut}")
    return ["\n".join(lines if lines[1:] else [*lines, "Read it before you start."])]


def _lane_paths(owner: str, policy: Policy) -> list[str]:
    return [path for lane in policy.contract.lanes if lane.owner == owner for path in lane.paths]


def _listed(paths: list[str], policy: Policy) -> str:
    """An adopted lane also lists the default folder, which may never have been made."""
    there = [path for path in paths if os.path.exists(os.path.join(policy.tree, path))] or paths[:1]
    return ", ".join(path if policy.contract.includes(path) else f"{path}/" for path in there)


def _surfaces(call: Call) -> list[str]:
    """Those that the agent does not load by itself."""
    policy, paths = call.policy, []
    for root in _lane_paths(call.agent, policy):
        folder = os.path.join(policy.tree, root)
        paths += (
            [f"{root}/{name}" for name in sorted(os.listdir(folder))] if os.path.isdir(folder) else [root]
        )
    startup, indexes = (
        [path for path in paths if policy.contract.surface_of(path) == surface]
        for surface in ("startup", "index")
    )
    loaded, of_project = _own_memory(call)
    return [path for path in dict.fromkeys([*startup, *of_project, *indexes]) if fold(path) not in loaded]


def _own_memory(call: Call) -> tuple[set[str], list[str]]:
    """The notes that the agent loads by itself, and the indexes that Claude Code has for this project."""
    connection = call.places.connections.get(call.agent)
    if connection is None:
        return set(), []
    files, indexes = own_files.instructions(call.agent, connection.folder), list[str]()
    notes = [connection.note(INDEX)] if connection.memory and INDEX not in connection.linked else []
    if call.agent == "hermes":
        files += [os.path.join(connection.folder, "memories", name) for name in HERMES_FILES]
    elif call.agent == "claude" and connection.memory:
        loaded, indexes = _project_indexes(call, connection)
        notes = [loaded]
    notes += filter(None, (own_files.path_in(call.policy.tree, file) for file in files))
    return set(map(fold, notes)), indexes


def _project_indexes(call: Call, connection: Connection) -> tuple[str, list[str]]:
    """The index in the tree that Claude Code loads here, if any, and all that concern this project."""
    checkout = checkout_of(call.event.cwd)
    key = projects.key_for(connection.folder, checkout)
    known = projects.known_names(call.home).get(key)
    local = os.path.join(connection.own_folder or projects.memory_of(connection.folder, key), INDEX)
    linked = own_files.path_in(call.policy.tree, local)
    if connection.per_project:
        own, every = (
            f"{projects.twin_of(connection.memory, name)}/{INDEX}"
            for name in (known or checkout.name, projects.EVERY_PROJECT)
        )
        # In a project's first session on this machine, its folder has not been filled yet.
        loaded = linked or (every if connection.own_folder else own)
        return loaded if os.path.isfile(local) else "", [own, every]
    shelves = [f"{root}/projects" for root in _lane_paths("claude", call.policy)]
    folders = [
        projects.twin_of(shelf, name)
        for shelf in shelves
        if os.path.isdir(os.path.join(call.policy.tree, shelf))
        for name in (known or checkout.name, projects.EVERY_PROJECT)
    ]
    folders += [
        projects.copy_of(connection, project) for project in (projects.name_by_path(key), projects.EARLIER)
    ]
    return connection.note(INDEX), [*(f"{folder}/{INDEX}" for folder in folders), *filter(None, [linked])]


def _text(policy: Policy, path: str) -> str:
    text = own_files.text_of(os.path.join(policy.tree, path))
    return mask(text, find(text, policy.allowed)).replace("\r\n", "\n").strip()


def _in_conflict(agent: str, policy: Policy) -> list[str]:
    """An open conflict is a copy on disk, so names alone tell, whether or not the daemon runs."""
    suspects = []
    roots = [*_lane_paths(agent, policy), *_lane_paths(SHARED, policy)]
    # The copies of a file that a lane names lie beside it, outside the lane.
    for folder in sorted({os.path.dirname(root) for root in roots if policy.contract.includes(root)}):
        with suppress(OSError):
            folder = os.path.join(policy.tree, folder)
            suspects += [
                os.path.join(folder, name) for name in sorted(os.listdir(folder)) if may_be_tagged(name)
            ]
    for root in roots:
        for count, (folder, folders, names) in enumerate(os.walk(os.path.join(policy.tree, root))):
            folders[:] = sorted(set(folders) - IGNORED_FOLDERS) if count < _MOST_FOLDERS else []
            suspects += [os.path.join(folder, name) for name in sorted(names) if may_be_tagged(name)]
    if not suspects:
        return []
    from resolver.conflict_names import original_path

    originals = (original_path(os.path.relpath(file, policy.tree).replace(os.sep, "/")) for file in suspects)
    lanes = {path: policy.contract.lane_of(path) for path in originals if path}
    return [path for path, lane in lanes.items() if lane and lane.owner in (agent, SHARED)]
