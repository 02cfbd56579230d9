"""What secrets look like, and what only stands in for one."""

import re

from resolver.credential_values import PRINTING, Look, look_of
from resolver.light import NamedTuple


class Rule(NamedTuple):
    kind: str
    signs: str  # Separated by "|". The pattern is tried only where one of them occurs.
    pattern: str  # Its group `value` is the secret.


# A key starts a word, or follows an escape such as `\n` or `%20`.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_ALNUM, _URLSAFE, _BASE64, _HEX = "[A-Za-z0-9]", "[A-Za-z0-9_-]", "[A-Za-z0-9+/]", "[0-9a-fA-F]"
_ASSIGNED = r"""["'`*]{0,3}[ \t]{0,8}(?:[:=|]|:=|=>|is)[ \t"'`*]{1,12}|="""


def _key(kind: str, signs: str, pattern: str) -> Rule:
    return Rule(kind, signs, f"{_START}(?P<value>{pattern})")


def _prefixed(kind: str, prefixes: str, rest: str) -> Rule:
    return _key(kind, prefixes, f"(?:{prefixes.replace('.', '[.]')}){rest}")


# Each of these holds 20 or more letters, digits, `_` and `-` in a row, on one line.
_KEYS = (
    _prefixed("anthropic-key", "sk-ant-", rf"(?:[a-z]{{2,8}}\d\d-{_URLSAFE}{{20,}}|{_URLSAFE}{{80,}})"),
    _prefixed("openrouter-key", "sk-or-v1-", f"{_ALNUM}{{32,}}"),
    _prefixed("openai-key", "sk-proj-|sk-svcacct-|sk-admin-|sk-None-", f"{_URLSAFE}{{32,}}"),
    _key("openai-key", "T3BlbkFJ", f"sk-{_ALNUM}{{20}}T3BlbkFJ{_ALNUM}{{20,}}"),
    _prefixed("api-key", "sk-", f"(?:[a-z]{{2,8}}-)?{_ALNUM}{{32,}}"),  # DeepSeek, Moonshot and others
    _prefixed("xai-key", "xai-", f"{_ALNUM}{{60,}}"),
    _prefixed("groq-key", "gsk_", f"{_ALNUM}{{48,}}"),
    _prefixed("perplexity-key", "pplx-", f"{_ALNUM}{{40,}}"),
    _prefixed("nvidia-key", "nvapi-", f"{_URLSAFE}{{60,}}"),
    _prefixed("replicate-token", "r8_", f"{_ALNUM}{{37,}}"),
    _prefixed("huggingface-token", "hf_|api_org_", f"{_ALNUM}{{34,}}"),
    _prefixed("langsmith-key", "lsv2_", f"(?:pt|sk)_{_HEX}{{32}}_{_HEX}{{10}}"),
    _prefixed("pinecone-key", "pcsk_", f"{_ALNUM}{{5,8}}_{_ALNUM}{{50,}}"),
    _prefixed("tavily-key", "tvly-", f"(?:dev-|prod-)?{_ALNUM}{{32,}}"),
    _prefixed("github-token", "ghp_|gho_|ghu_|ghs_|ghr_", f"{_ALNUM}{{36,}}"),
    _prefixed("github-token", "ghs_", rf"\d+_eyJ{_URLSAFE}+\.{_URLSAFE}+\.{_URLSAFE}+"),
    _prefixed("github-token", "github_pat_", "[A-Za-z0-9_]{60,}"),
    _prefixed(
        "gitlab-token",
        "glpat-|gldt-|glrt-|glptt-|gloas-",
        rf"{_URLSAFE}{{20,}}(?:\.[0-9a-z]{{2}})?(?:\.[0-9a-z]{{9}})?",
    ),
    _prefixed("aws-access-key", "AKIA|ASIA", "[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _prefixed("aws-bedrock-key", "ABSK|bedrock-api-key-", f"{_BASE64}{{100,}}=*"),
    _prefixed("google-key", "AIza", f"{_URLSAFE}{{35,}}"),
    _prefixed("google-key", "AQ.Ab", f"{_URLSAFE}{{40,}}"),
    _prefixed("google-oauth-secret", "GOCSPX-", f"{_URLSAFE}{{28,}}"),
    _prefixed("google-oauth-token", "ya29.|1//0", f"(?:c[.])?{_URLSAFE}{{50,}}"),
    _key("azure-secret", "Q~", r"[\w~.-]{3}\dQ~[\w~.-]{31,34}"),
    _key("azure-key", "JQQJ99", f"{_ALNUM}{{52}}JQQJ99{_ALNUM}{{26,}}"),
    _prefixed("slack-token", "xoxb-|xoxp-|xoxa-|xoxr-|xoxs-|xoxc-|xoxe-|xapp-", r"\d[A-Za-z0-9-]{20,}"),
    _prefixed("slack-webhook", "hooks.slack.com/", f"[a-z]+/T[A-Z0-9]+/(?:[A-Z0-9]+/){{1,2}}{_ALNUM}{{23,}}"),
    _prefixed("discord-webhook", "discord.com/|discordapp.com/", rf"api/webhooks/\d+/{_URLSAFE}{{60,}}"),
    _key(
        "discord-token",
        "MT|Nj|Nz|OD|OT",
        rf"(?:MT|Nj|Nz|OD|OT){_ALNUM}{{22,26}}\.{_URLSAFE}{{6}}\.{_URLSAFE}{{27,}}",
    ),
    Rule("telegram-token", ":AA", rf"(?<!\d)(?P<value>\d{{7,12}}:AA{_URLSAFE}{{32,}})"),
    _prefixed("stripe-key", "sk_live_|rk_live_|sk_test_|rk_test_|whsec_", f"{_ALNUM}{{24,}}"),
    _prefixed("sendgrid-key", "SG.", rf"{_URLSAFE}{{22}}\.{_URLSAFE}{{43,}}"),
    _prefixed("twilio-key", "SK", "[0-9a-f]{32}(?![A-Za-z0-9])"),
    _prefixed("npm-token", "npm_", f"{_ALNUM}{{36,}}"),
    _prefixed("pypi-token", "pypi-AgE", f"{_URLSAFE}{{50,}}"),
    _prefixed("docker-token", "dckr_pat_|dckr_oat_", f"{_URLSAFE}{{27,}}"),
    _prefixed("digitalocean-token", "dop_v1_|doo_v1_|dor_v1_", f"{_HEX}{{64}}"),
    _prefixed("cloudflare-token", "cfut_|cfat_|cfast_|cfk_", f"{_ALNUM}{{40,}}"),
    _prefixed("vercel-token", "vcp_|vci_|vca_|vcr_|vck_", f"{_ALNUM}{{20,}}"),
    _prefixed("supabase-key", "sbp_|sb_secret_", f"{_URLSAFE}{{31,}}"),
    _prefixed("tailscale-key", "tskey-", f"[a-z]+-{_ALNUM}{{8,}}-{_ALNUM}{{20,}}"),
    _prefixed("vault-token", "hvs.|hvb.", f"{_URLSAFE}{{24,}}"),
    _prefixed("1password-token", "ops_eyJ", "[A-Za-z0-9+/_-]{100,}=*"),
    _prefixed("atlassian-token", "ATATT3", "[A-Za-z0-9_=-]{100,}"),
    _prefixed("linear-key", "lin_api_", f"{_ALNUM}{{40,}}"),
    _prefixed("notion-token", "ntn_", f"{_ALNUM}{{40,}}"),
    _prefixed("shopify-token", "shpat_|shpss_|shpca_|shppa_", f"{_HEX}{{32,}}"),
    _prefixed("databricks-token", "dapi", r"[0-9a-f]{32}(?:-\d)?(?![A-Za-z0-9])"),
    _prefixed("sentry-token", "sntrys_|sntryu_", "[A-Za-z0-9+/=_]{60,}"),
    _prefixed("grafana-token", "glsa_|glc_eyJ", "[A-Za-z0-9+/=_]{40,}"),
    _prefixed("private-key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    _key("jwt", ".eyJ", rf"eyJ{_URLSAFE}{{10,2000}}\.eyJ{_URLSAFE}{{10,}}\.{_URLSAFE}{{20,}}"),
)
# For vendors whose keys have no prefix. These come last, so that a vendor's rule names a key first.
_NAMED = (
    Rule("bearer-token", "Bearer ", r"Bearer (?P<value>[A-Za-z0-9_.+/~-]{24,}=*)"),
    Rule("credential", "://", r"://(?P<value>[A-Za-z0-9_-]{20,}+)(?::x-oauth-basic|:)?@"),
    Rule(
        "credential",
        "KEY|Key|key|TOKEN|oken|SECRET|ecret|PASSWORD|assword",
        r"(?i:(?:api|secret|private|access)[ _-]?key|token|secret|password)"
        rf"(?:{_ASSIGNED})(?P<value>[A-Za-z0-9_+/-]{{24,}}+(?:\.[A-Za-z0-9_+/-]{{6,}}+)*+=*)(?!\()",
    ),
)

_COOKIE = r"""[\w.%-]{1,80}+=(?:"[^\s;"]{1,4000}+"|[^\s;"'`]{0,4000}+)"""
_ARGUMENT = r"""["']?(?P<value>[\w+/.][\w+/.-]{19,}+=*)"""
_WORDS = r"(?: [^\s|;&]{1,200}+){0,12}?"
# Cookies, and commands that store a secret or log in with one. Whatever it is called, a random value there is one.
_PLACED = (
    Rule(
        "cookie",
        "ookie|OOKIE|curl ",
        rf"""(?:(?i:cookies?)["'`*]{{0,2}}[:=]\**[ ]?|--cookie |curl{_WORDS} -b )["'`]?"""
        rf"(?P<value>{_COOKIE}(?:; ?{_COOKIE})*+)",
    ),
    Rule(
        "credential",
        "vault |bao ",
        rf"(?:vault|bao) (?:login|operator unseal)(?: -\S{{1,200}}+){{0,5}} {_ARGUMENT}",
    ),
    Rule(
        "credential",
        "secret set|SecureString",
        rf"(?:secret set|put-parameter(?=.{{0,400}}SecureString)){_WORDS} (?:-b|--body|--value)[ =]?{_ARGUMENT}",
    ),
    Rule(
        "credential",
        "echo |printf ",
        rf"""{PRINTING} {_ARGUMENT}["']? ?\| ?[\w.-]{{1,40}}+{_WORDS}"""
        r" (?:secrets? (?:set|put|create)|--with-token)",
    ),
)

# A key's lines may be indented, quoted, or joined by a JSON string's `\n`.
_GAP = r"""(?:[\s>"',]|\\[nr])"""
PASSWORD_IN_URL = Rule(
    "url-password",
    "@",
    r"""://(?!\[[\da-fA-F]*:)(?P<user>[^\s:/?#"'`]{0,200}):(?P<value>[^\s/"`]{1,400})@(?P<host>[\w.\[${<-]+)""",
)
_PGPASS = Rule(
    "password",
    ":5432:",
    r"(?m)^[ \t]*+(?P<host>[\w.*-]++):5432:[\w*-]++:(?P<user>[\w.@*-]++):(?P<value>\S++)[ \t]*+\r?$",
)
# These may hold no long run, or span lines. The first are looked for only in a text that says "key".
_NAMING_PHRASES = (
    Rule(
        "private-key",
        "PRIVATE KEY",
        rf"(?P<value>-----BEGIN [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----"
        rf"(?:{_GAP}++[A-Za-z-]{{4,12}}: [^\r\n\\]{{1,200}}){{0,5}}"
        rf"(?:{_GAP}*+[A-Za-z0-9+/=]{{20,}}+)++"
        rf"(?:(?:{_GAP}++[A-Za-z0-9+/=]++){{0,3}}{_GAP}*+-----END [A-Z0-9 ]{{1,50}}-----)?)",
    ),
    Rule(
        "aws-secret-key",
        "ecret|ECRET",
        rf"(?i:secret[ _-]?access[ _-]?key)(?:{_ASSIGNED})(?P<value>{_BASE64}{{40,}})",
    ),
    Rule("azure-key", "AccountKey=", f"AccountKey=(?P<value>{_BASE64}{{80,}}=*)"),
)
_PHRASES = (
    Rule(
        "private-key",
        "Private-Lines:",
        r"Private-Lines: \d+\s+(?P<value>[A-Za-z0-9+/=]{20,}+(?:\s++[A-Za-z0-9+/=]++(?=[\r\n]|\Z))*+)",
    ),
    PASSWORD_IN_URL,
    _PGPASS,
)

KEYS = tuple((sign, rule) for rule in _KEYS + _NAMED + _PLACED for sign in rule.signs.split("|"))
NAMING_PHRASES = tuple((sign, rule) for rule in _NAMING_PHRASES for sign in rule.signs.split("|"))
PHRASES = tuple((sign, rule) for rule in _PHRASES for sign in rule.signs.split("|"))

_STAND_IN = (
    r"(?i:x{8}|example|placeholder|redacted|changeme|(?<![a-z0-9])your[_-]|[_-]here$)|0{16}"
    # Words joined by dashes or underscores are a name, such as a branch's or a variable's.
    r"|^(?:[a-z]{1,15}\d{0,4}[_.-]|\d{1,4}[_.-]){3,}[a-z]{1,15}\d{0,4}$|^(?:[A-Z]{1,15}\d{0,4}_){2,}[A-Z]{1,15}$"
)
_STAND_IN_PASSWORD = (
    r"(?i)\$[a-z_]+|\$(?-i:[A-Z_][A-Z0-9_]*)|\$env:\w+|\$[{(].*|[{<\[].*[}>\]]|%\w+%|%s|%\(\w+\)s|[*x.…•_#-]+"
    r"|(?-i:[A-Z]+(?:_[A-Z]+)+)|redacted|changeme|example|placeholder|x-oauth-basic"
    r"|(?:(?:my|your|the|some|db|user|api|access)[_-]?)*(?:pass(?:word|wd)?|pwd?|secret|token|key)(?:[_-]?here)?"
)


def is_placeholder(rule: Rule, match: re.Match[str]) -> bool:
    """Whether a match is a variable's name, a blank to fill in, or a manual's example."""
    value = match["value"]
    if rule in (PASSWORD_IN_URL, _PGPASS):
        # `http://host:8080?mail=a@b` has a port, and `postgres:postgres` is a published default.
        port = re.match(r"\d{1,5}[?#,;)\]]", value)
        return bool(port or value == match["user"] or re.fullmatch(_STAND_IN_PASSWORD, value))
    if rule.kind == "private-key":
        # A real key's encoding has runs of any character, so only a body made of one is a blank.
        return re.search(r"(?i)x{20}", value) is not None
    if rule in _PLACED:
        values = (
            [pair.partition("=")[2].strip('"') for pair in value.split(";")]
            if rule.kind == "cookie"
            else [value]
        )
        return not any(len(each) >= 16 and look_of(each[:120]) is Look.RANDOM for each in values)
    if rule in _NAMED and not _looks_random(value):
        return True
    return re.search(_STAND_IN, value) is not None


def owner_of(match: re.Match[str]) -> str | None:
    """Whose password it is. None for a key, which nobody could guess."""
    return f"{match['user']}@{match['host']}" if "user" in match.re.groupindex else None


def _looks_random(value: str) -> bool:
    """Random text passes between letters and digits, or between cases, far more often than a name or path."""
    return len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value)) >= 3 or (
        len(re.findall(r"[A-Z]{2}[a-z]|[a-z][A-Z]", value)) * 5 >= len(value)
    )
