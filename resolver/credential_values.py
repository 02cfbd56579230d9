"""How much a name promises a credential, and how much a value looks like one. The two must add up."""

import re
from enum import IntEnum
from functools import lru_cache


class Look(IntEnum):
    BLANK = 0  # A placeholder, a variable, a path, code or prose.
    WORDS = 1  # `swordfish`, `db-credentials`
    MIXED = 2  # `hunter22`, `Summer2024!`
    RANDOM = 3  # `k9Fq2LmZx7Rt4Wb1`


class Promise(IntEnum):
    NONE = 0  # `key_file`, `public_key`, `bypass`
    KEY = 1  # A key may as well be a map's or a keyboard's.
    SECRET = 2  # `token`, `api_key`
    PASSWORD = 3


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PASSWORD = r"pass(?:word|wd|phrase|code)|pwd?$|psk"
_SECRET = r"secret|token$|credentials?$|^o?auth$|authorization|bearer"
_SECRET_KEY = (
    r"(?:api|access|secret|private|priv|encryption|crypt|sign|master|licen[cs]e|app|auth|client|deploy|shared"
    r"|subscription|account|admin|service|session|hmac|jwt|aes|ssh|recovery|unseal|wifi|wpa|signing) ?keys?$"
)
_NO_SECRET = (
    r"(?:pub|public|publishable|host|primary|foreign|sort|partition|cache|idempotency|object|s ?3|gpg|pgp|site"
    r"|project|issue|row|routing|cite|citation) ?keys?$|^(?:mon|don|tur|hoc|joc|whis|hot)keys?$|signingkey$"
    r"|(?:page|next|continuation|sync|cancel|cancellation) ?token$|(?:by|com|sur|tres|over|under|low|high)pass$"
    r"|(?:first|second|third|last|next|one|two|single|multi|each|per|tests?|check|build|run|render|must) pass$"
)
# Last words that leave a name what it was, and those that make it a fact about a credential.
_SUFFIXES = _set("base data value string hex b plain prod production staging dev test live old new backup")
_FACTS = _set(
    "file path dir url uri endpoint name names id ids ref arn type kind env var length len size count limit ttl "
    "expiry expires policy hint prompt field header prefix format algorithm method provider command cmd "
    "fingerprint version manager hash digest address"
)
_PROSE = _set(
    "a an the is are was be been has have not no yes and or of in on at to for from by with via as if it its my "
    "your our their this that see ask use enter must should will can same here goes set unset none null nil "
    "true false on off empty blank missing unknown required optional default hidden masked omitted removed "
    "redacted changed unchanged rotated expired revoked reset stored saved encrypted hashed generated random "
    "disabled enabled needed invalid incorrect wrong ok tbd todo fixme na undefined str string text int bool "
    "bytes any value prompt stdin env file secret secrets pass pw pwd key keys user username name foo bar baz "
    "test dummy fake sample admin root guest postgres mysql vault keychain keyring bitwarden lastpass keepass "
    "keepassxc dashlane include omit inherit always never auto"
)
_BLANKS = (
    # Templates, and variables with a sign or without one.
    r"\$[{(]|\{\{|\{%|#\{|<%|%\(\w+\)|^%s$|^%\w+%$|^@\w+@$",
    r"^\$(?:env:\w+|[A-Z_][A-Z0-9_]*|[a-z_]+(?:[A-Z][a-z]+)*\d*|\d)(?:$|[-./:\[]\w)",
    r"^(?!(?:\D*+\d++(?=[A-Z])){2})[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$",
    # Blanks, and values that are cut short.
    r"^<.*>$|^\{.*\}$|^\[.*\]$|^[<\[{(*][A-Za-z_-]+[)*]?$|<[a-z_-]+>|\.\.\.|…|\*\*\*|••|^\W*$|^(.)\1*$",
    r"(?i:xxxx|^abc123$|example|placeholder|redacted|(?:change|replace)[_-]?(?:me|it|this)|^your|[_-]your[_-])",
    # Where the value is kept: links, references, menus, options and files.
    r"^[a-z][\w+]*://|^\[\[|\][(\[]|\.(?:md|html)#|^\w+@\w+\.\w+$|^[A-Z][a-z]+(?:[>→][A-Z][a-z]+)+$",
    r"(?i:^(?:env|file|fd|vault|arn|ref|keyring|secret|sha\d+):|^1password)|^ENC[\[(]|^![a-z]+$",
    r"^--?[a-z-]+(?:=|$)|^(?:~|\.\.?|[A-Z]:)[/\\]|^/(?:[a-z.]+|Users)(?:/|$)|^id_[a-z]+\d*(?:_\w+)?$",
    r"\.(?:pem|key|crt|pub|p12|jks|txt|json|ya?ml|toml|env|conf|ini|gpg|age|kdbx)$",
    r"\.(?:sh|py|rs|go|[jt]sx?|html|png|jpg|pdf|csv|zip|gz)(?::\d+)?$",
    # Code.
    r"[(\[]$|\(\)|^[&*]?[A-Za-z_]\w*(?:::|->)[A-Za-z_]{2}|^[&*][A-Za-z][a-z_]+$|^[A-Z]{3,}\(\d{1,4}\)$",
    r"^\(?(?:\w+(?:\.\w+)+|_?[a-z]+(?:_[a-z\d]+)+|[a-z]{3,}(?:[A-Z][a-z]+)*(?=\([a-z_]{3}))[(\[]",
    r"^(?:os|process|self|this|config|settings|var)\.[a-z]|^test_",
    # Amounts, dates, versions, algorithms and keyboard shortcuts.
    r"^[~<>≥]?\d[\d,.]{0,6}(?:[+%]|-\d{1,4}|-[a-z]+|[a-z]{1,2}|mins?|secs?|hrs|days?|bits?|chars|[KMGB]{1,2})$",
    r"^\d{4}-\d\d|^v?\d+(?:\.\d+)+$|^\d+(?:[/,:]\d+)+$",
    r"(?i:^(?:ssh-)?(?:sha|md|aes|rsa|ed|[rhe]s|base|utf|oauth|argon|pbkdf|wpa|tls|fido|[xuivf])-?\d{1,5}(?:id)?(?:-|$))",
    r"(?i:^(?:ctrl|cmd|alt|shift|meta|super)\+)",
)
_BLANK = "|".join(_BLANKS)
_CALL = r"[A-Za-z_][a-z_]{2,}(?:\.?[A-Za-z_][a-z_]++)*+(?:!?\(|\[|<).*[)\]>]"
# It can be spoken, and is not just hex digits.
_WORD = r"(?![a-f]+$)(?!.*[b-df-hj-np-tv-xz]{5})(?=.*[AEIOUaeiouy])[A-Za-z][a-z]{2,}"
PRINTING = r"""(?:echo(?: -n)?|printf(?: ["']?%s["']?)?)"""  # A command that prints the value after it.
_PIECES = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"


@lru_cache(maxsize=256)
def promise_of(name: str) -> Promise:
    """`name` may start with the word before it, as in `API key`."""
    words = [word.lower() for word in re.findall(_PIECES, name) if not word.isdigit()]
    while words[1:] and words[-1] in _SUFFIXES:
        words.pop()
    last, ending = "".join(words[-1:]), " ".join(words[-2:])
    if last in _FACTS or re.search(_NO_SECRET, ending) or re.search(_NO_SECRET, last):
        return Promise.NONE
    if re.search(f"(?:{_PASSWORD})$", last) or ending.endswith(
        ("masterauth", "rediscli auth")
    ):  # Redis's word for it.
        return Promise.PASSWORD
    if last.endswith("pass"):
        # `DB_PASS` and `storepass`, but a test or a compiler has a pass too.
        named = last != "pass" or re.search(r"\w[_.]pass|[a-z]Pass|_PASS", name)
        return Promise.PASSWORD if named else Promise.SECRET
    if re.search(_SECRET, last) or re.search(_SECRET_KEY, ending):
        return Promise.SECRET
    if name.isupper() and "password" in words:
        return Promise.SECRET  # `PASSWORD_ADMIN`, but also `PASSWORD_HASHER`.
    says_so = any(re.search(f"{_PASSWORD}|{_SECRET}|keys?$|^pass$|^tokens$", word) for word in words)
    return Promise.KEY if says_so else Promise.NONE


def _is_mixed(value: str, parts: list[str]) -> bool:
    if all(part.isalpha() or part.isdigit() for part in parts if part):
        return False
    # A name may hold a short mixed part, as `k8s-prod-db2` does.
    is_name = parts[1:] and all(re.fullmatch(r"[A-Z]?[a-z]+\d{0,2}[a-z]?|\d*", part) for part in parts)
    return not is_name and (value.isascii() or any(map(str.isdigit, value)))


@lru_cache(maxsize=256)
def look_of(value: str) -> Look:
    if len(value) < 3 or re.search(_BLANK, value):
        return Look.BLANK
    if " " not in value and _is_random(value):
        return Look.RANDOM
    if re.fullmatch(_CALL, value):
        return Look.BLANK
    parts = re.split(r"[-_./: ]+", value.strip("!?:"))
    if " " not in value and _is_mixed(value, parts):
        return Look.MIXED
    words = {word.lower() for word in re.findall(_PIECES, value)} | {value.lower().replace("/", "")}
    is_numbered = len(parts) > 2 and parts[-1].isdigit() and " " not in value  # `my-dog-rex-2019`
    if (words & _PROSE and not is_numbered) or re.search(
        r"(?i)passw|passphrase|token|api_?key|^(?:my|top)secret", value
    ):
        return Look.BLANK
    return Look.WORDS


def _is_random(value: str) -> bool:
    """Random text passes between letters, digits and cases far more often than words do, or lacks vowels."""
    for run in re.findall(r"[^\s_.:,=-]{8,}", value):
        if len(run) < 16 and re.search("[/+]", run):
            continue  # A list, such as `OAuth2/OIDC`.
        pieces = re.findall(_PIECES, run)
        words = [piece for piece in pieces if re.fullmatch(_WORD, piece)]
        wordless = len(run) - sum(map(len, words)) - run.count("/")
        if len(pieces) >= 4 and wordless * 5 >= len(run) * 2 and len(words) < 3 + len(run) // 8:
            return True
        if len(run) >= 16 and not words and (run.isalnum() or len(pieces) > 2):
            return True
    # A UUID, a licence key, or a token that its dashes cut into short runs.
    turns = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z][A-Z\d])", value))
    return 16 <= len(value) <= turns * 4 or bool(re.fullmatch(r"\w{8}(?:-\w{4}){3}-\w{12}", value))
