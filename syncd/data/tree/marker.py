"""`.syncd/tree.toml`: written once, it names the tree and its founder, and shows that the drive is there."""

from typing import NamedTuple

from resolver import toml_text
from resolver.tree_files import MARKER
from syncd.data.tree.files import Files
from syncd.errors import NewerFormatError, SyncdError

FORMAT = 1


class Marker(NamedTuple):
    tree: str
    founder: str  # Its fingerprint.

    def encode(self) -> bytes:
        return (
            "# Marks this folder as a syncd tree. Do not edit or remove it.\n"
            f'format = {FORMAT}\ntree = "{self.tree}"\nfounder = "{self.founder}"\n'
        ).encode()


def read_marker(files: Files) -> Marker:
    try:
        table = toml_text.load(files.read(MARKER)[:4096])
        if table["format"] > FORMAT:
            raise NewerFormatError("the tree", table["format"], FORMAT, MARKER)
        return Marker(str(table["tree"]), str(table["founder"]))
    except (ValueError, KeyError, TypeError):
        raise SyncdError(
            f"its marker, {MARKER}, is damaged",
            remedy="Put it back from another machine or the drive's history.",
        ) from None
