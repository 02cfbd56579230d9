"""The person's own editor."""

import os
import posixpath
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from cli.options import at_terminal
from resolver.encoding import decode
from resolver.tree_files import NOTE_LIMIT
from syncd.errors import SyncdError
from syncd.platforms import native

_REMEDY = "Set $EDITOR to one that waits until you close the file, such as `nano` or `code --wait`."


def edit(text: str, path: str) -> str:
    """`text` as the person leaves it. The file holds real secrets, so it is private and short-lived."""
    command = _command()
    with tempfile.TemporaryDirectory(prefix="syncd-") as folder:
        file = Path(folder, re.sub(r"[^\w.-]", "_", posixpath.basename(path))[-60:])
        file.write_bytes(text.encode())
        try:
            status = subprocess.run([*command, str(file)], check=False).returncode
            data = file.read_bytes()
        except OSError as error:
            cause = f"the editor `{command[0]}` failed ({error.strerror})"
            raise SyncdError(cause, path=path, remedy=_REMEDY) from None
    if status:
        raise SyncdError(f"the editor exited with status {status}", path=path, remedy="Nothing was changed.")
    edited = decode(data) if len(data) <= NOTE_LIMIT else None
    if edited is None:
        cause = f"what the editor saved is not text, or is over {NOTE_LIMIT >> 20} MiB"
        raise SyncdError(cause, path=path, remedy="Nothing was changed.")
    return edited


def _command() -> list[str]:
    named = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not named:
        usual = map(shutil.which, ("editor", "nano", "vi", "notepad") if at_terminal() else ())
        named = next(filter(None, usual), "")
    if not named:
        raise SyncdError("there is no editor to open", remedy=_REMEDY)
    if os.path.isfile(named):
        return [named]
    try:
        return [word.strip('"') for word in shlex.split(named, posix=not native.WINDOWS)]
    except ValueError as error:
        raise SyncdError(f"$EDITOR cannot be read ({error})", remedy=_REMEDY) from None
