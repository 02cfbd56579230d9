"""`init` and `join`."""

import shlex
from typing import Annotated

import typer

from cli.libraries import tagged
from cli.options import Json, Yes, at_terminal, confirm
from cli.output import count, say, say_json, say_table, tell
from cli.progress import scan_bar
from resolver.secrets import mask_path
from resolver.tree_files import MARKER
from syncd.actions import enrolment, proposal
from syncd.actions.machine import working
from syncd.data.journal.keys import spaced
from syncd.data.journal.trust import Standing
from syncd.data.tree.files import Files
from syncd.engine.core import Engine
from syncd.errors import SyncdError
from syncd.home.folder import Home

Tree = Annotated[str, typer.Argument(help="The synced folder that holds the notes.")]
Name = Annotated[
    str | None, typer.Option("--machine", help="This machine's name. The default is its host name.")
]
_SURFACES = ("startup", "index", "durable", "episodic", "handoff", "shared", "wiki")
_NAMED = 2


def init(
    tree: Annotated[
        str | None, typer.Argument(help="The synced folder that holds the notes. Leave it out to be guided.")
    ] = None,
    machine: Name = None,
    again: Annotated[
        bool, typer.Option("--again", help="Become the founder of a tree that has no approved machine left.")
    ] = False,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Found a tree: set up the surfaces in an empty folder, or adopt one without changing a note."""
    if tree is None:
        from cli.newcomer import walk_through

        walk_through(
            lambda root, name: init(root, name, yes=yes),
            lambda root, name: init(root, name, again, yes) if again else join(root, name, yes=yes),
            machine,
            yes=yes,
            json=json,
        )
        return
    home = Home()
    name = enrolment.machine_name(enrolment.current_name(home) if machine is None else machine)
    root = enrolment.tree_root(home, tree)
    home = _library(home, root, changes_machine=name != enrolment.current_name(home)) if again else home
    enrolment.check_foundable(home, root, again=again)
    files = enrolment.open_tree(home, root)
    contract = None
    if again:
        confirm("All other machines will have to join and be approved anew. Go on?", yes)
    elif not enrolment.is_empty(files):
        contract = _agree_on_lanes(files, root, asking=at_terminal() and not yes, json=json)
    enrolment.found(home, root, name, again=again, contract=contract)
    with scan_bar() as bar, working(home, progress=bar) as engine:
        _report(home, engine, json, f"Founded a tree at {root} as {name}")
    tell(
        "Next: `syncd connect AGENT`, and `syncd service install`. On each other machine: `syncd join TREE`."
    )
    if again and not home.is_further:
        tell(
            "Any further library still trusts the earlier machines. Add it here if it is not, "
            "and run `syncd init --again` on its folder too."
        )


def _library(first: Home, root: str, *, changes_machine: bool) -> Home:
    home = enrolment.library_at(first, root)
    if home.is_further and changes_machine:
        raise SyncdError(
            f"the library {home.name} goes by the first library's name and key for this machine",
            remedy=f"Change those with `syncd join {shlex.quote(first.membership().tree)}`.",
        )
    return home


def _agree_on_lanes(files: Files, root: str, *, asking: bool, json: bool) -> bytes:
    from syncd.agents.wiring.claims import claims_on

    claims = claims_on(root)
    proposed = proposal.propose(files, claims)
    if loose := proposed.loose:
        what = ", ".join(loose.paths)
        tell(f"There is a memory at {what}. It looks like {loose.owner}'s, since {loose.reason}.")
        owners = proposed.contract.agents
        while asking:
            owner = typer.prompt(f"Whose is it: {', '.join(owners)}?", loose.owner, err=True).strip().lower()
            if owner in owners:
                proposed = proposal.propose(files, claims, owner)
                break
    if not json:
        lanes = [(lane.name, lane.owner, ", ".join(lane.paths)) for lane in proposed.contract.lanes]
        say_table([("lane", "owner", "files and folders"), *lanes])
        say("All other paths are open to every agent.")
    if asking:
        confirm(
            f"Adopt {root} with these lanes? No note is moved or changed, and only .syncd/ is created.", False
        )
    return proposed.text


def join(
    tree: Tree,
    machine: Name = None,
    new_key: Annotated[
        bool, typer.Option("--new-key", help="Take a new key, as a clone or a revoked machine must.")
    ] = False,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Join a tree that another machine has founded."""
    home = Home()
    name = enrolment.machine_name(enrolment.current_name(home) if machine is None else machine)
    root = enrolment.tree_root(home, tree)
    home = _library(home, root, changes_machine=new_key or name != enrolment.current_name(home))
    if lost := enrolment.lost_marker(home, root):
        tell(f"{MARKER} is missing, and without it the tree counts as offline.")
        confirm("If the drive has finished syncing, it was deleted. Put it back?", yes)
        enrolment.restore_marker(home, root, lost)
    marker = enrolment.marker_of(home, root)
    tell(f"The founder's fingerprint is {spaced(marker.founder)}. `syncd machine list` shows it there.")
    confirm("Is it the same?", yes)
    enrolment.join(home, root, name, marker, new_key=new_key)
    with scan_bar() as bar, working(home, progress=bar) as engine:
        _report(home, engine, json, f"Joined the tree at {root} as {name}")
        me = engine.identity.id
        if engine.trust.standing(me) is not Standing.APPROVED:
            tell(
                "Next: `syncd connect AGENT` and `syncd service install` here, "
                f"and `syncd machine approve {name}` on an approved machine."
            )
        if twins := [peer for peer in engine.trust.peers() if peer.name == name]:
            tell(f"Another key has this name. If it is no longer used: `syncd machine revoke {twins[0].id}`.")


def _report(home: Home, engine: Engine, json: bool, done: str) -> None:
    me, notes, conflicts = engine.identity, engine.history.note_count(), len(engine.inventory.copies)
    surfaces = _by_surface(engine)
    if json:
        say_json(
            tagged(
                home,
                {
                    "path": home.membership().tree,
                    "machine": me.name,
                    "fingerprint": me.id,
                    "founder": engine.trust.founder,
                    "notes": notes,
                    "conflicts": conflicts,
                    "lanes": [lane._asdict() for lane in engine.rules.contract.lanes],
                    "surfaces": {surface: len(paths) for surface, paths in surfaces.items()},
                },
            )
        )
        return
    copies = f", {conflicts:,} with conflict copies" if conflicts else ""
    say(f"{done}: {count(notes, 'note')}{copies}.")
    for surface, paths in surfaces.items():
        where = ", ".join(map(mask_path, paths[:_NAMED])) or "none yet"
        say(f"  {surface:<9}{where}" + (f" and {len(paths) - _NAMED:,} more" if paths[_NAMED:] else ""))
    say(f"This machine's fingerprint is {spaced(me.id)}.")


def _by_surface(engine: Engine) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {surface: [] for surface in _SURFACES}
    for path in sorted(engine.history.current(), key=lambda path: (path.count("/"), path)):
        if surface := engine.rules.contract.surface_of(path):
            found[surface].append(path)
    return found
