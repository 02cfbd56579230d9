"""Which files each well-known program changes, going by its arguments."""

import os
import re

from resolver.light import Callable
from syncd.agents.lanes import Lanes
from syncd.agents.shell.options import Options
from syncd.agents.shell.outline import ALTER, COPY, PUT, REMOVE, REPLACE, UNLINK, WRITE
from syncd.agents.shell.words import UNKNOWN, absolute, is_exact, known_folder, wild
from syncd.platforms import native

_COPY_VALUES = "-t -S --target-directory --suffix"
_RSYNC_FILTERS = "-f --filter --exclude --exclude-from --include --include-from --files-from"
_RSYNC_VALUES = (
    f"{_RSYNC_FILTERS} -e -T -B -M --rsh --temp-dir --backup-dir --suffix --chmod --chown --log-file --timeout "
    "--link-dest --compare-dest --copy-dest --bwlimit --max-size --min-size --port --rsync-path --out-format"
)
_RSYNC_DELETES = "--del --delete --delete-before --delete-during --delete-delay --delete-after"
_SAVES = r"(?m)(?:^|\|)[\s:%,]*(?:w|wq|wqa|wa|write|x|xit|update)!?\s*(?:$|\|)"


class Run:
    """One run of a program, and what it comes to."""

    def __init__(self, arguments: list[str], cwd: str, lanes: Lanes, stdin: Callable[[], list[str]]) -> None:
        self.arguments, self.cwd, self.lanes, self.stdin = arguments, cwd, lanes, stdin
        self.changes: list[tuple[str, int]] = []
        self.sources: list[str] = []
        self.complete = True  # It changes nothing else.

    def path(self, word: str) -> str:
        return absolute(self.cwd, word)

    def change(self, kind: int, *words: str) -> None:
        self.changes += [(self.path(word), kind) for word in words if word not in ("", "-")]

    def rewrite(self, *words: str) -> None:
        """Files, and whatever is under the folders among them."""
        self.complete = False
        for word in words:
            self.change(ALTER, word)
            for folder in self.lanes.matches(self.path(word)):
                if self.lanes.in_tree(folder):
                    self.change(
                        ALTER, *(os.path.join(folder, root) for root in self.lanes.closed_under(folder))
                    )

    def place(
        self, kind: int, sources: list[str], target: str, into: bool | None = None, deep: bool = True
    ) -> None:
        """With no word on `into`, the target receives the sources if it is a folder, and else is their name."""
        target = self.path(target)
        if not is_exact(target) and len(found := self.lanes.matches(target)) == 1:
            target = found[0]
        if into is None:
            into = len(sources) > 1 or target.endswith("/") or self.lanes.is_folder(target)
        for given in map(self.path, sources):
            self.sources.append(given)
            for source in self.lanes.matches(given):
                if not deep and self.lanes.is_folder(source):
                    continue
                name = os.path.basename(source.rstrip("/"))
                placed = os.path.join(target, name if is_exact(name) else UNKNOWN) if into else target
                self.change(kind, placed)
                if self.lanes.is_folder(source):
                    for root in self.lanes.closed_under(placed):
                        if self.lanes.exists(os.path.join(source, root)):
                            self.change(ALTER, os.path.join(placed, root))


def _transfer(run: Run, options: Options, kind: int, deep: bool = True) -> list[str]:
    """`cp`, `mv`, `ln` and `install`. Returns the sources."""
    into: bool | None
    if folder := options.value("-t --target-directory"):
        sources, target, into = options.operands, folder, True
    elif len(options.operands) > 1:
        *sources, target = options.operands
        into = False if options.has("-T --no-target-directory") else None
    else:
        return []
    run.place(kind, sources, target, into, deep)
    return sources


def _cp(run: Run) -> None:
    options = Options(run.arguments, _COPY_VALUES)
    _transfer(run, options, COPY, deep=options.has("-r -R -a --recursive --archive"))


def _mv(run: Run) -> None:
    for source in map(run.path, _transfer(run, Options(run.arguments, _COPY_VALUES), PUT)):
        # `mv lane/* lane/old/` tidies a lane, and does not empty it.
        stays = any(
            kind == PUT and native.path_of(path).startswith(known_folder(source))
            for path, kind in run.changes[:1]
        )
        run.change(REMOVE, *(run.lanes.matches(source) if stays else [source]))


def _ln(run: Run) -> None:
    options = Options(run.arguments, _COPY_VALUES)
    if len(options.operands) == 1 and not options.has("-t --target-directory"):
        options.operands.append(".")
    last = run.path(["", *options.operands][-1])
    if options.has("-n -h --no-dereference") and run.lanes.is_link(last):
        run.change(PUT, last)
    else:
        _transfer(run, options, PUT)


def _install(run: Run) -> None:
    options = Options(run.arguments, f"{_COPY_VALUES} -m -o -g --mode --owner --group")
    if options.has("-d --directory"):
        _make_folders(run, options.operands)
    else:
        _transfer(run, options, PUT, deep=False)


def _is_remote(word: str) -> bool:
    return ":" in word.partition("/")[0] and not os.path.isabs(native.path_of(word))


def _local(words: list[str]) -> list[str]:
    return [f"{UNKNOWN}/{word.partition(':')[2]}" if _is_remote(word) else word for word in words]


def _scp(run: Run) -> None:
    options = Options(run.arguments, "-c -F -i -J -l -o -P -S")
    options.operands = _local(options.operands)
    _transfer(run, options, COPY)


def _rsync(run: Run) -> None:
    options = Options(run.arguments, _RSYNC_VALUES)
    if options.has("-n --dry-run --list-only") or len(options.operands) < 2:
        return
    *sources, target = _local(options.operands)
    deep = options.has("-r -a --recursive --archive")
    if options.has(_RSYNC_FILTERS):
        run.complete = False
        run.change(ALTER, os.path.join(target, UNKNOWN))
        return
    sources = [source + "." if source.endswith("/") else source for source in sources]
    run.place(COPY, sources, target, any(map(run.lanes.is_folder, map(run.path, sources))) or None, deep)
    if deep and options.has(_RSYNC_DELETES):
        for source in sources:
            mirror = run.path(os.path.join(target, os.path.basename(source)))
            run.change(ALTER, *(os.path.join(mirror, root) for root in run.lanes.closed_under(mirror)))
    if options.has("--remove-source-files"):
        run.change(REMOVE if deep else UNLINK, *sources)


def _rm(run: Run) -> None:
    options = Options(run.arguments)
    run.change(REMOVE if options.has("-r -R --recursive") else UNLINK, *options.operands)


def _tee(run: Run) -> None:
    options = Options(run.arguments)
    run.change(WRITE if options.has("-a --append") else REPLACE, *options.operands)


def _dd(run: Run) -> None:
    run.change(WRITE, *(word[3:] for word in run.arguments if word.startswith("of=")))


def _make_folders(run: Run, words: list[str]) -> None:
    run.change(ALTER, *(word for word in words if run.lanes.is_new_ground(run.path(word))))


def _chmod(run: Run) -> None:
    words = [word for word in run.arguments if not word.startswith("-")]
    # `-w` is a mode, and so takes the place of the first operand.
    is_given = any(word.startswith(("--reference", "-w", "-x", "-r")) for word in run.arguments)
    run.change(ALTER, *words[0 if is_given else 1 :])


def _sed(run: Run) -> None:
    options = Options(run.arguments, "-e -f -l --expression --file --line-length", attached="-i -I")
    if options.has("-i -I --in-place"):
        # BSD's sed takes its suffix as a word of its own, which is most often empty.
        operands = [word for word in options.operands if word]
        run.change(WRITE, *operands[0 if options.has("-e -f --expression --file") else 1 :])


def _perl(run: Run) -> None:
    options = Options(run.arguments, "-e -E -I", attached="-i -M -m -F -x -C -r", ordered=True)
    run.complete = False
    if options.has("-i"):
        run.change(WRITE, *options.operands[0 if options.has("-e -E") else 1 :])


def _awk(run: Run) -> None:
    options = Options(run.arguments, "-i -f -v -F -e --include --file --assign --source", ordered=True)
    if "inplace" in options.values("-i --include"):
        files = options.operands[0 if options.has("-f -e --file --source") else 1 :]
        run.change(
            WRITE, *(word for word in files if not word.partition("=")[0].isidentifier() or "=" not in word)
        )


def _editor(run: Run) -> None:
    """`ed`, `ex` and `vim` also serve to print a file, so one must be told to save."""
    options = Options(run.arguments, "-c -u -S -p --cmd")
    orders = [
        *options.values("-c"),
        *(word[1:] for word in options.operands if word[:1] == "+"),
        *run.stdin(),
    ]
    run.complete = False
    if re.search(_SAVES, "\n".join(orders)):
        run.change(WRITE, *(word for word in options.operands if word[:1] != "+"))


def _patch(run: Run) -> None:
    options = Options(run.arguments, "-p -i -o -d -r -F -B -D -z --input --output --directory --strip")
    if not options.has("--dry-run --check"):
        run.complete, run.cwd = False, run.path(options.value("-d --directory"))
        run.change(WRITE, *(options.values("-o --output") or options.operands[:1]))


def _compressor(run: Run) -> None:
    options = Options(run.arguments, "-S -T --suffix --threads")
    if not options.has("-c -t -l --stdout --to-stdout --test --list"):
        run.complete = False
        run.change(ALTER if options.has("-k --keep") else UNLINK, *options.operands)


def _tar(run: Run) -> None:
    arguments = list(run.arguments)
    if arguments and not arguments[0].startswith("-"):
        # In the old style, the letters come first and their values follow in order.
        letters, rest = arguments[0], iter(arguments[1:])
        pairs = [[f"-{letter}", *([next(rest, "")] if letter in "fCTX" else [])] for letter in letters]
        arguments = [*(word for pair in pairs for word in pair), *rest]
    options = Options(arguments, "-f -C -T -X -I --file --directory --exclude --files-from --exclude-from")
    folder = options.value("-C --directory")
    if options.has("-x --extract --get") and not options.has("-O --to-stdout"):
        run.complete = False
        run.change(ALTER, os.path.join(folder or ".", UNKNOWN))
    elif options.has("-c -r -u --create --append --update"):
        run.change(WRITE, options.value("-f --file"))
        if options.has("--remove-files"):
            run.change(REMOVE, *(os.path.join(folder, word) for word in options.operands))


def _unzip(run: Run) -> None:
    options = Options(run.arguments, "-d -P")
    if options.operands and not options.has("-l -t -p -c -v -z -Z"):
        run.complete = False
        run.change(ALTER, os.path.join(options.value("-d") or ".", UNKNOWN))


def _git(run: Run) -> None:
    own = Options(run.arguments, "-C -c --git-dir --work-tree --namespace", ordered=True)
    command, *arguments = own.operands or [""]
    options = Options(arguments, "-b -B -s -e --source --exclude --orphan")
    run.complete = command in ("add", "blame", "commit", "diff", "grep", "log", "ls-files", "show", "status")
    if own.has("--git-dir --work-tree") or options.has("-n --dry-run --cached -e --exclude"):
        return
    # A pathspec that starts with a colon can leave files out.
    if any(word.startswith(":") for word in options.operands):
        return
    for folder in own.values("-C"):
        run.cwd = run.path(folder)
    paths = [wild(word) for word in options.operands]
    if command == "rm":
        run.change(REMOVE if options.has("-r") else UNLINK, *paths)
    elif command == "mv":
        run.arguments = arguments
        _mv(run)
    elif command == "restore" and (options.has("-W --worktree") or not options.has("-S --staged")):
        run.rewrite(*paths)
    elif command == "checkout":
        _git_checkout(run, arguments, options)
    elif command == "clean" and options.has("-f --force"):
        run.rewrite(*(paths or ["."]))
    elif command == "reset" and options.has("--hard"):
        run.rewrite(*filter(run.lanes.in_tree, [_git_top(run)]))


def _git_checkout(run: Run, arguments: list[str], options: Options) -> None:
    if "--" in arguments:
        run.rewrite(*map(wild, arguments[arguments.index("--") + 1 :]))
    elif not options.has("-b -B --orphan"):
        # Alone, a word may be a branch, and `claude/topic` is a common name for one.
        found = (match for word in options.operands for match in run.lanes.matches(run.path(wild(word))))
        run.rewrite(*filter(run.lanes.exists, found))


def _git_top(run: Run) -> str:
    """The repository's folder, or else the first folder above the tree."""
    folder = os.path.normpath(run.cwd)
    while run.lanes.in_tree(folder) and not run.lanes.exists(os.path.join(folder, ".git")):
        folder = os.path.dirname(folder)
    return folder


def _operands(kind: int, valued: str = "", first: int = 0, unless: str = "") -> Callable[[Run], None]:
    def changes(run: Run) -> None:
        options = Options(run.arguments, valued)
        if not options.has(unless):
            run.change(kind, *options.operands[first:])

    return changes


def _output(names: str, valued: str = "", complete: bool = False) -> Callable[[Run], None]:
    def changes(run: Run) -> None:
        run.complete = complete
        run.change(WRITE, *Options(run.arguments, f"{names} {valued}").values(names))

    return changes


def _formatter(flags: str, valued: str, unless: str = "", first: int = 0) -> Callable[[Run], None]:
    """It rewrites its operands if given one of `flags`, or always if there are none."""

    def changes(run: Run) -> None:
        options = Options(run.arguments, valued)
        if (not flags or options.has(flags)) and not options.has(unless):
            run.rewrite(
                *(
                    word if run.lanes.exists(run.path(word)) else wild(word)
                    for word in options.operands[first:]
                )
            )

    return changes


def _yq(run: Run) -> None:
    options = Options(run.arguments, "-f -o -p -I --front-matter")
    if options.has("-i --inplace --in-place"):
        run.change(WRITE, *[word for word in options.operands if word not in ("e", "eval")][1:2])


def _gio(run: Run) -> None:
    run.complete = False
    if run.arguments[:1] in (["trash"], ["remove"]):
        run.change(REMOVE, *Options(run.arguments[1:]).operands)


WRITERS: dict[str, Callable[[Run], None]] = {
    name: writer
    for names, writer in {
        "rm": _rm,
        "unlink rmdir": _operands(UNLINK),
        "shred": _operands(WRITE, "-n -s --iterations --size --random-source"),
        "trash trash-put rimraf": _operands(REMOVE),
        "gio": _gio,
        "mv": _mv,
        "cp": _cp,
        "ln": _ln,
        "install": _install,
        "rsync": _rsync,
        "scp": _scp,
        "rename": _operands(UNLINK, first=1, unless="-n --no-act --nono"),
        "tee": _tee,
        "sponge": _operands(WRITE),
        "dd": _dd,
        "truncate": _operands(WRITE, "-s -r --size --reference"),
        "touch": _operands(WRITE, "-d -r -t --date --reference"),
        "mkdir": lambda run: _make_folders(run, Options(run.arguments, "-m --mode").operands),
        "chmod chown chgrp": _chmod,
        "sed gsed": _sed,
        "perl ruby": _perl,
        "awk gawk": _awk,
        "ed ex vi vim nvim": _editor,
        "sd": _operands(WRITE, "-f -n --flags", first=2, unless="-p --preview"),
        "yq": _yq,
        "patch": _patch,
        "dos2unix unix2dos": _operands(WRITE, "-c", unless="-i --info -n --newfile -O --to-stdout"),
        "prettier": _formatter("-w --write", "--config --ignore-path --parser --prose-wrap --print-width"),
        "markdownlint markdownlint-cli2": _formatter("-f --fix", "-c -i -p --config --ignore --ignore-path"),
        "mdformat": _formatter("", "--wrap --end-of-line --exclude", unless="--check"),
        "sort": _output("-o --output", "-k -t -S -T", complete=True),
        "uniq": _operands(WRITE, "-f -s -w", first=1),
        "pandoc iconv": _output("-o --output", "-f -t -V -M"),
        "curl": _output("-o --output", "-H -d -X -u -A -e -F -w -b"),
        "wget": _output("-O --output-document"),
        "gzip gunzip bzip2 bunzip2 xz unxz": _compressor,
        "tar": _tar,
        "unzip": _unzip,
        "git": _git,
    }.items()
    for name in names.split()
}
