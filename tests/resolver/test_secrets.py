import random
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from resolver.secrets import find, mask, mask_path
from tests.fake_secrets import FORMATS, assemble, filled, forms

KEY = assemble("ghp_<a36>")


@pytest.mark.parametrize(("kind", "template"), FORMATS)
def test_each_format_is_found_by_line_and_kind_and_masked_whole(kind, template):
    secret = assemble(template)
    text = f"# Café 数据\n\nUse {secret} for now.\nLast line\n"
    assert [(finding.line, finding.kind) for finding in find(text)] == [(3, kind)]
    masked = mask(text)
    pieces = {secret[at : at + 6] for at in range(len(secret) - 5)}
    fixed = template + masked[: masked.index("[masked")] + "[masked"
    assert not [piece for piece in pieces if piece in masked and piece not in fixed]
    assert masked.split("\n").index("Last line") == text.split("\n").index("Last line")
    assert find(masked) == []


@pytest.mark.parametrize(
    "frame",
    [
        "{}",
        "`{}`",
        "_{}_",
        "({}).",
        "KEY={}",
        '"a\\n{}"',
        "?t=%20{}&",
        "令牌是{}。",
        "| {} |",
        "my-long-kebab-name-{}",
    ],
)
def test_a_key_is_found_whatever_stands_around_it(frame):
    assert mask(frame.format(KEY)) == frame.format("[masked github-token]")


@pytest.mark.parametrize(
    "text",
    [
        "The key is in $ANTHROPIC_API_KEY, or ${OPENAI_API_KEY}.",
        "API_KEY=$SOME_VERY_LONG_VARIABLE_NAME_FOR_THE_KEY",
        "api_key: PRODUCTION_S3_BUCKET_V2_ACCESS_KEY",
        "token = read_token_from_the_keychain_v2()",
        "secret: projects/my-project-123/secrets/db/versions/4",
        "private_key: /home/me/.ssh/id_ed25519_backup_2024",
        "sk-ant-api03-" + "x" * 40,
        "sk-ant-api03-your-key-goes-right-here",
        "ghp_" + "X" * 36,
        "ghp_" + "0" * 36,
        "AKIA" + "IOSFODNN7EXAMPLE",
        "sk-ant-... and ghp_… start such keys",
        "Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
        "postgres://app:$DB_PASSWORD@db/app",
        "postgres://app:${DB_PASSWORD}@db/app",
        "postgres://app:<password>@db/app",
        "postgres://app:{{password}}@db/app",
        "postgres://app:****@db/app",
        "postgres://user:password@localhost/app",
        "postgres://postgres:postgres@localhost/app",
        "ssh://git@host:22/repo and https://host:8080/a@b and http://host:80?mail=a@b.org",
        "[site](http://localhost:3000),me@example.org",
        "http://[::1]:8080,me@example.org",
        "A key file starts with -----BEGIN RSA PRIVATE KEY----- and so on.",
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
        assemble("-----BEGIN PUBLIC KEY-----\n<b64>\n-----END PUBLIC KEY-----"),
        assemble("commit <h40>, id <h8>-<h4>-<h4>-<h4>-<h12>, ssh-ed25519 AAAA<b64>, task-<h32>"),
    ],
)
def test_variables_placeholders_and_public_values_are_fine(text):
    assert find(text) == []
    assert mask(text) == text


@pytest.mark.parametrize("password", ["hunter2", "p@ss#w0rd!", "Tr0ub4dor&3", "s3cr3t:x", "pässwört"])
def test_a_persons_password_in_a_url_is_masked_and_the_rest_stays(password):
    assert mask("mysql://root:" + password + "@db/x") == "mysql://root:[masked url-password]@db/x"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_lines_are_counted_and_kept_with_any_line_end(newline):
    block = assemble("> -----BEGIN EC PRIVATE KEY-----\n> <b64>\n> <b30>\n> -----END EC PRIVATE KEY-----")
    text = f"one\n{block}\nsix {KEY}\n".replace("\n", newline)
    assert [finding.line for finding in find(text)] == [2, 6]
    assert mask(text) == "one\n> [masked private-key]\n\n\n\nsix [masked github-token]\n".replace(
        "\n", newline
    )


def test_an_id_follows_the_value_and_allows_only_that_value():
    other = assemble("gho_<a36>")
    (finding,) = find(KEY)
    assert [found.id for found in find(f"moved\n{KEY}")] == [finding.id]
    text = f"{KEY} {other}"
    assert mask(text, find(text, allowed=[finding.id])) == f"{KEY} [masked github-token]"


def test_a_password_cannot_be_confirmed_from_its_id():
    ids = {find(f"https://me:guess{number}@host")[0].id for number in range(2000)}
    assert 1 < len(ids) <= 256


@pytest.mark.parametrize(
    "unit", ["a", "sk-", "://a:", "eyJ.eyJ", "token=", "a_", "-----BEGIN PRIVATE KEY----- ", "Aa1-", "@://"]
)
def test_a_huge_repetitive_line_does_not_stall_the_scan(unit):
    assert find(unit * (300_000 // len(unit)) + " @ " + KEY)[-1].kind == "github-token"


@given(st.text(), st.text())
def test_no_neighbouring_text_hides_a_key(before, after):
    assert KEY not in mask(f"{before} {KEY} {after}")


@pytest.mark.parametrize(("tool", "form"), forms("tuning"))
def test_a_credential_is_masked_whole_and_nothing_around_it_is(tool, form):
    for text, value in filled(form, random.Random(tool)):
        (finding,) = find(text)
        assert text[finding.start : finding.end] == value
        assert find(mask(text)) == []


@pytest.mark.parametrize(
    "marked",
    [
        "DB_PASSWORD=«swordfish»",
        "DB_PASSWORD=«abc1»",
        "DB_PASSWORD=«my-dog-rex-2019»",
        "DB_PASSWORD=«123abc»",
        "DB_PASSWORD=«K9FQ_2LMZ_X7RT»",
        "PASSWORD_ADMIN=«hunter22»",
        "client_secret: «swordfish»",
        "SMTP_PASS: «letmein»",
        "masterauth «hunter22»",
        "REDISCLI_AUTH=«amber-dune-kiwi-42»",
        "SMTP_PASS=«qmzt hvle prxa wkdo»",
        "JWT_SECRET=«keyboardcat»",
        "STRIPE_KEY=«abc123xyz»",
        "ENCRYPTION_KEY=«q7Zp2Lx9»",
        "DB_PASSWORD_PROD=«hunter22»",
        "DB_PASSWORD=«$k9Fq2LmZx7»",
        "DB_PASSWORD=«pässwört-ñ9»",
        "DB_PASSWORD=«hunter22»\r\nDB_HOST=db\r\n",
        "Set `DB_PASSWORD=«hunter22»`, then restart.",
        "  password: «swordfish»",
        "password:: «Summer2024!»",
        "- api-key:: «k9Fq2LmZx7Rt4Wb1»",
        "db:\n  password:\n    «Summer2024!»\n  host: db\n",
        'password = """«hunter22»"""',
        "token = '''«k9Fq2LmZx7Rt4Wb1»'''",
        'const apiKey: string = "«k9Fq2LmZx7Rt4Wb1»";',
        'DB_PASSWORD: str = "«hunter22»"',
        '{"name":"DB_PASSWORD","value":"«hunter22»"}',
        "password = «swordfish»",
        '{"password": "«correct horse battery staple»"}',
        '{"password": "«it\\"s-9-oclock»"}',
        '{"note": "a\\nDB_PASSWORD=«hunter22»\\nb"}',
        "Password: «hunter2» (rotated in May)",
        "- NAS password: «correct-horse-battery-staple»",
        "- **Password:** «Summer2024!»",
        "- Password: **«Summer2024!»**",
        "- Password for the NAS: «Summer2024!»",
        "- Door passcode: «4821»",
        "- API key - «k9Fq2LmZx7Rt4Wb1»",
        "数据库 password：«hunter22»。",
        "(password: «hunter22»)",
        "The key is «k9Fq2LmZx7Rt4Wb1».",
        "| Host | API key |\n|---|---|\n| a | none |\n| b | `«k9Fq2LmZx7Rt4Wb1»` |\n",
        "[report](https://acme.dev/r?token=«k9Fq2LmZx7»)",
        "git clone https://«k9Fq2LmZx7Rt4Wb1k9Fq2LmZ»@git.acme.dev/a.git",
        "curl -u admin:«swordfish» https://nas",
        "curl -su admin:«swordfish» https://nas",
        "curl -u «k9Fq2LmZx7Rt4Wb1»: https://api.acme.dev",
        "Run `mysql -uroot -p«swordfish»`.",
        "sshpass -p «hunter22» ssh -p 2222 nas",
        "curl -H 'Cookie: «theme=dark; sid=k9Fq2LmZx7Rt4Wb1Yc8Nd3Hs; lang=en»' https://nas",
        "Set-Cookie: «connect.sid=s%3Ak9Fq2LmZx7Rt4Wb1Yc8Nd3Hs; Domain=example.com»; HttpOnly",
        '**Cookie:** «a=; path=/; sid="k9Fq2LmZx7Rt4Wb1Yc8Nd3Hs"; uid=0000000000000000»',
        "aws ssm put-parameter --name /db --value «k9Fq2LmZx7Rt4Wb1Yc8Nd3Hs» --type SecureString",
        "echo '«Tr0ub4dor&3»' | docker login -u me --password-stdin",
        "curl -s -b «a=k9Fq2LmZx7Rt4Wb1Yc8Nd3Hs» https://nas",
        "vault login -no-print «s.k9Fq2LmZx7Rt4Wb1Yc8Nd3Hs»",
        "vault operator unseal «k9Fq2LmZx7Rt4Wb1Yc8Nd3Hs+x/=»",
        "gh secret set DEPLOY -R me/shop --body '«k9Fq2LmZx7Rt4Wb1Yc8Nd3Hs»'",
        "aws ssm put-parameter --name /db --type SecureString --value «k9Fq2LmZx7Rt4Wb1Yc8Nd3Hs»",
        "echo «k9Fq2LmZx7Rt4Wb1Yc8Nd3Hs» | docker login -u me --password-stdin",
        "printf '%s' «k9Fq2LmZx7Rt4Wb1Yc8Nd3Hs» | npx wrangler secret put DEPLOY",
    ],
)
def test_a_value_is_judged_by_its_name_and_its_look_and_not_by_its_length(marked):
    text = marked.replace("«", "").replace("»", "")
    assert [text[found.start : found.end] for found in find(text)] == [marked.split("«")[1].split("»")[0]]


HARMLESS = """\
the key is to keep it simple
Cookie: theme=dark; layout=two_columns_with_a_side_bar
Cookie: sid=$SESSION_IDENTIFIER_OF_MINE
Set the cookie tenant=550e8400-e29b-41d4-a716-446655440000 to pick the test tenant.
curl -b 'i18n=en; a11y=on' https://shop.test/orders/550e8400-e29b-41d4-a716-446655440000
curl -H "Cookie: auth0=$AUTH0_S3_COOKIE" https://api.test/550e8400-e29b-41d4-a716-446655440000
gh secret set BUCKET --body acme-prod-s3-k8s-backups-eu1
echo "$REGISTRY_PASSWORD" | docker login -u me --password-stdin
git checkout -b fix=3aa5c343f1e2d4b6a7c8e9f0
gh secret set DEPLOY --body "$DEPLOY_KEY_FOR_PRODUCTION_2"
echo 3aa5c343f1e2d4b6a7c8e9f0 | git cat-file --batch
The secret is out, and the password is unchanged.
The password is case-sensitive and the token is base64-encoded.
password: see 1Password
Password: 1Password
password: in Bitwarden
- Password: Vaultwarden
- Password: same as staging
- Password: 16-character minimum
- Password: 2024-03-01
- Password reset: 2FA first
- Password manager: KeePassXC
- Password hashing: argon2id
- Password: N/A
- Password: [[Servers/NAS]]
- Password: (ask Ops)
- Token: JWT, 15min
- Token: OAuth2
- Token budget: 200k
- Tokens: 12,345
- Key: PROJ-1234
- Key decision: PostgreSQL16
- Key files: src/auth/OAuth2Client.tsx
- Key commit: 9fceb02d0ae598e95dc970b74767f19372d61af8
- Auth: OAuth2/OIDC
- Auth: Auth0
- API key: stored in `~/.config/app/env`
- API key: `OPENAI_API_KEY`
- SSH key: ~/.ssh/id_ed25519
- SSH key: id_ed25519
- Tests pass: 42/42
- All tests pass: pytest7
- Second pass: cleanup
- Fixed the password bug in 9fceb02
- Fixed token refresh for v2.3.1
- Rotate the password 2026-03-01
- Fix password reset: PR#1234
- Token: GPT-4o
- Change password: Settings>Security
- the password *never* leaves
- SSH key: SHA256:k9Fq2LmZx7Rt4Wb1k9Fq2LmZx7Rt4Wb1
- `SMTP_PASS`: Fastmail
REDIS_KEY=jobs:v2
GITHUB_TOKEN: read-only
password VARCHAR(255) NOT NULL
PASS: test_login_2fa
pwd: C:/Users/me
See [the `LintPass` docs][impl] for more.
password: required
password: ********
password: <your password>
password: "{{ vault_db_password }}"
password: !secret mqtt_password
password: op://Private/NAS/password
password: str
password: Optional[str] = None
"password": "Enter your password"
token: $GITHUB_TOKEN
token: ${{ secrets.GITHUB_TOKEN }}
token = response.json()["token"]
token = base64.b64decode(raw)
id-token: write
primary_key: id
max_tokens: 4096
MAX_TOKENS=4096
MAX_OUTPUT_TOKEN=4096
eos_token: "<|im_end|>"
tokenizer: cl100k_base
secret: db-credentials
secretName: tls-prod-2024
key: ctrl+shift+p
key: user:1234:session
key: smith2020deep
cache_key: 9fceb02d0ae598e95dc970b7
next_page_token: k9Fq2LmZx7Rt4Wb1
PublicKey = k9Fq2LmZx7Rt4Wb1k9Fq2LmZx7Rt4Wb1
KMS_KEY_ID=1b4e28ba-2fa1-41d2-883f-0016d3cca427
DB_PASSWORD=
DB_PASSWORD=changeme
DB_PASSWORD=...
DB_PASSWORD=$(pass show db)
DB_PASSWORD=%DB_PASSWORD%
DB_PASSWORD=${DB_PASSWORD:?missing}
DB_PASSWORD_FILE=/run/secrets/db
API_KEY=your-api-key-here
API_KEY=sk-abc...
PWD=/home/me/code
USE_TOKEN=true
first_pass=done
PasswordAuthentication no
connect(user=user, password=password)
password = settings.db_password
fetch(url, {credentials: "same-origin"})
Authorization: Bearer $TOKEN
Authorization: Bearer <token>
Use the --password option, or --password-stdin.
curl -u admin:$PASSWORD https://nas
curl -u user:password https://nas
mysql -u root -p app
mysql -u root -p"$MYSQL_PWD" app
docker run --name mysql -p3306:3306 mysql
docker login --password-stdin; mkdir -p build2
ssh -p 2222 nas && docker run -u 1000:1000 app
| Key | Action |⏎|---|---|⏎| Ctrl+Shift+F5 | reload |
| Host | Password |⏎|---|---|⏎| nas | in 1Password |⏎| db | $DB_PASSWORD |
secret: claude/plan2.md: Line 3 holds what looks like a secret (password).
"""


@pytest.mark.parametrize("line", HARMLESS.splitlines())
def test_prose_settings_and_code_that_only_mention_a_credential_pass(line):
    assert find(line.replace("⏎", "\n")) == []


def test_a_named_password_cannot_be_confirmed_from_its_id():
    findings = [find(f"DB_PASSWORD=guess{number}")[0] for number in range(2000)]
    assert 1 < len({found.id for found in findings}) <= 256 and not any(found.exact for found in findings)


def test_a_vendors_key_has_one_id_under_any_name():
    assert find(f"GITHUB_TOKEN={KEY}")[0].id == find(f"password: '{KEY}'")[0].id == find(KEY)[0].id


_PIECES = [
    "password",
    "KEY",
    "=",
    ": ",
    '"',
    "'",
    "|",
    "|-|",
    " ",
    "k9Fq2LmZx7Rt",
    "mysql -p",
    "\\",
    *"\n\r\f\x85\u2028",
]


@given(st.lists(st.sampled_from(_PIECES), max_size=30).map("".join))
def test_masking_keeps_the_number_of_lines(text):
    assert len(mask(text).splitlines()) == len(text.splitlines())


@pytest.mark.parametrize(
    "unit",
    [
        "key",
        "token=",
        'password="',
        "password=a1 ",
        "key |",
        "| password |\n|-|\n",
        "mysql -p",
        "key=)",
        "pass ",
        "curl Cookie: a=k9Fq2LmZx7Rt4Wb1Yc8Nd3Hs; ",
        "secret set echo k9Fq2LmZx7Rt4Wb1Yc8Nd3Hs | ",
    ],
)
def test_the_scan_of_repeated_names_takes_linear_time(unit):
    def cost(repeats):
        began = time.process_time()
        find(unit * repeats)
        return time.process_time() - began

    assert cost(16_000) < 24 * cost(2_000) + 0.05


@pytest.mark.parametrize(
    "form", ["a/{}.md", "{}/a.md", "a/password={}.md", "api-key-{}.md", "Deploy token {} (old).md"]
)
def test_a_path_loses_its_secret_and_keeps_the_rest(form):
    values = (
        ["ghp_<a36>", "gho_<a36>"]
        if form[:4] in ("a/{}", "{}/a")
        else ["k9Fq2LmZx7Rt4Wb1", "Zx7Rt4Wb1k9Fq2Lm"]
    )
    first, second = (mask_path(form.format(assemble(value))) for value in values)
    before, after = form.split("{}")
    assert first.startswith(f"{before}[masked ") and first.endswith(f"]{after}")
    assert first != second and mask_path(first) == first


@pytest.mark.parametrize(
    "path",
    ["keys/2024-q3.md", "password-reset-2024.md", "token-refresh-20260102T030405.md", "Password 2024.md"],
)
def test_an_ordinary_name_is_left_alone(path):
    assert mask_path(path) == path
