"""The hook's cost as a whole process, beside bare Python: `python -m tests.benchmarks.hook`.

What is timed is the command that `connect` writes, which is the documented `syncd hook`.
"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from syncd.platforms import native
from tests.sim.fuse_mount import SeaDriveMount
from tests.syncd.agents.calls import SYNCD, ToolCall, shell, write

ROUNDS = 60
HANDOFF = (
    "# Shop\n\n## State\n\nIt sells tea.\n\n## Do not touch\n\n- The till.\n\n## Next step\n\nAdd refunds.\n"
)


def prepare(scratch):
    """The hook's command and environment, the note that is written, and a payload for each case."""
    tree, shop = Path(scratch, "tree"), Path(scratch, "shop")
    (tree / "projects/shop").mkdir(parents=True)
    (tree / "projects/shop/HANDOFF.md").write_text(HANDOFF)
    (tree / "claude").mkdir()
    shop.mkdir()
    # An installed package has its bytecode cached.
    env = {"HOME": scratch, "SYNCD_HOME": f"{scratch}/home", "PYTHONPYCACHEPREFIX": f"{scratch}/bytecode"}
    env["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
    for arguments in (["init", tree, "--yes"], ["connect", "claude", "--yes"], ["run", "--once"]):
        subprocess.run([SYNCD, *arguments], env=env, check=True, capture_output=True)
    (group,) = json.loads(Path(scratch, ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
    program = shlex.split(group["hooks"][0]["command"])
    assert program[:2] == [SYNCD, "hook"]
    note = tree / "claude/note.md"
    own = write("claude", note, "A line of an ordinary note.\n" * 50).before_payload
    command = shell("claude", f"echo more >> {note}").before_payload
    elsewhere = shell("claude", "make test 2>&1 | tail", scratch).before_payload
    cmdlet = ToolCall("claude", "PowerShell", {"command": f"Add-Content {note} more"}).before_payload
    read = ToolCall("claude", "Read", {"file_path": str(note)}).before_payload
    after, start = {"hook_event_name": "PostToolUse"}, {"hook_event_name": "SessionStart"}
    cases = {
        "bare Python": None,
        "a write outside the tree": write("claude", f"{scratch}/main.py").before_payload,
        "a command outside it, before": elsewhere,
        "a command outside it, after": {**elsewhere, **after},
        "a trespass, refused": write("claude", tree / "codex/note.md").before_payload,
        "a command's trespass, refused": shell("claude", "cd codex && rm -r *.md", tree).before_payload,
        "a read of a note": {**read, **after, "session_id": "reader"},
        "a write in its lane, before": {**own, "session_id": "writer"},
        "a write in its lane, after": {**own, **after, "session_id": "writer"},
        "a command in its lane, before": command,
        "a command in its lane, after": {**command, **after},
        "the same in PowerShell, before": cmdlet,
        "the same in PowerShell, after": {**cmdlet, **after},
        "start of a conversation": {**start, "cwd": scratch},
        "the same, with a handoff": {**start, "cwd": str(shop)},
    }
    return program, env, note, cases


def main():
    measure("WITH NO FUSE MOUNT" if not native.may_stick() else "AS THIS MACHINE IS")
    # Where a path could lead to a FUSE daemon, as with SeaDrive, the hook works in a fork.
    with tempfile.TemporaryDirectory() as point, closing(SeaDriveMount(Path(point))) as drive:
        drive.mount()
        measure("WITH ONE")


def measure(title):
    with tempfile.TemporaryDirectory() as scratch:
        hook, env, note, cases = prepare(scratch)
        times = {name: [] for name in cases}
        for round in range(ROUNDS):
            for name, payload in cases.items():
                note.write_text(os.urandom(700).hex())
                program = hook if payload else [sys.executable, "-c", "pass"]
                # In a new conversation, no write is refused for an old read.
                data = json.dumps(payload).replace('"writer"', f'"writer {round}"').encode()
                began = time.perf_counter()
                done = subprocess.run(program, input=data, env=env, capture_output=True)
                times[name].append(time.perf_counter() - began)
                assert not done.stderr, done.stderr
                assert (b'"block"' in done.stdout) == name.endswith("refused"), name
                assert (b"Add refunds" in done.stdout) == name.endswith("handoff"), name
        assert len(list(Path(scratch, "home/spool").iterdir())) == 3 * ROUNDS
    print(f"{title:32}{'median':>16}{'fastest':>18}")
    for name, taken in times.items():
        cells = (
            f"{pick(taken) * 1000:6.1f} ms {pick(taken) / pick(times['bare Python']):5.2f}x"
            for pick in (statistics.median, min)
        )
        print(f"{name:32}{'  '.join(cells)}")


if __name__ == "__main__":
    main()
