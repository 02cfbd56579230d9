"""What the programs that feed `xargs`, a loop or `$(…)` will print, as far as their arguments tell."""

import os

from resolver.light import Callable
from syncd.agents.lanes import Lanes
from syncd.agents.shell.options import Options
from syncd.agents.shell.words import STAR, UNKNOWN, absolute, is_exact, picked

_SEARCH_VALUES = "-e -f -m -A -B -C -g -t --regexp --file --include --exclude --exclude-dir --glob --type"
_NAMES_ONLY = "-l -L --files-with-matches --files-without-match --files"


def lines_of(
    program: str, arguments: list[str], cwd: str, lanes: Lanes, stdin: Callable[[], list[str]]
) -> list[str]:
    options = Options(arguments, "-n -c" if program in ("head", "tail") else "")
    operands = options.operands
    match program:
        case "pwd":
            return [cwd]
        case "echo":
            return " ".join(arguments[1:] if arguments[:1] in (["-n"], ["-e"]) else arguments).splitlines()
        case "printf" if operands[:1] in (["%s\\n"], ["%s\\0"], ["%s"]):
            return operands[1:]
        case "printf" if len(operands) == 1 and "%" not in operands[0]:
            return operands[0].replace("\\n", "\n").splitlines()
        case "dirname" if len(operands) == 1 and UNKNOWN not in operands[0]:
            return [os.path.dirname(operands[0].rstrip("/")) or "."]
        case "basename" if len(operands) == 1 and is_exact(operands[0]):
            return [os.path.basename(operands[0].rstrip("/"))]
        case "realpath" | "readlink" if arguments in (operands, ["-f", *operands]):
            return [_real_path(absolute(cwd, word), lanes) for word in operands]
        case "ls" if not options.has("-l -R -I -i -s --ignore --hide"):
            return _listed(options, cwd, lanes)
        case "grep" | "egrep" | "fgrep" | "rg":
            return _searched(Options(arguments, _SEARCH_VALUES), cwd, lanes, stdin)
        case "head" | "tail" if not operands:
            return [picked(line) for line in stdin()]
        case "cat" | "sort" | "uniq" | "tac" if not operands:
            return stdin()
    return [UNKNOWN]


def _real_path(path: str, lanes: Lanes) -> str:
    place = lanes.locate(path)
    return place.file if place else path


def _listed(options: Options, cwd: str, lanes: Lanes) -> list[str]:
    operands = options.operands
    # Of a folder it prints bare names, which say nothing of where they are.
    if any(lanes.is_folder(absolute(cwd, word)) for word in operands) and not options.has("-d"):
        return [UNKNOWN]
    return operands or [STAR]


def _searched(options: Options, cwd: str, lanes: Lanes, stdin: Callable[[], list[str]]) -> list[str]:
    paths = options.operands[0 if options.has("-e -f --regexp --file --files") else 1 :]
    if options.has(_NAMES_ONLY):
        return [
            os.path.join(path, UNKNOWN) if lanes.is_folder(absolute(cwd, path)) else picked(path)
            for path in paths or ["."]
        ]
    if not paths and not options.has("-o -c -n"):
        return [picked(line) for line in stdin()]
    return [UNKNOWN]
