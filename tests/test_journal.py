import json
from pathlib import Path

import pytest

from hivewire.core.summary import summarise, summarise_call
from hivewire.engines.tools import describe_call
from tests.support.hive import bash, until

LABELLED = list(
    map(json.loads, (Path(__file__).parent / "cases/secrets.jsonl").read_text().splitlines())
)
SECRETS = (
    "Winter2026x",
    "swordfish",
    "Xk9fQ2mZp7Lr4TvB8nWc",
    "S3cr3t!pw",
    "correct-horse",
    "839201",
)
WITH_A_SECRET = (
    [case["command"] for case in LABELLED if "shown" not in case]
    + """\
cargo login {secret}
npm config set //registry.npmjs.org/:_authToken {secret}
git config --global github.token {secret}
git remote set-url origin https://{secret}@github.com/a/b
git push https://me:{secret}@x.com/a main
git -c http.extraHeader="Authorization: Bearer {secret}" push
pip install --index-url https://u:{secret}@x/simple a
pip install git+https://{secret}@github.com/a/b
docker run -e PASS={secret} img
make deploy TOKEN={secret}
pytest --api-key {secret}
pytest --db {secret}
python manage.py adduser bob {secret}
npm run deploy -- {secret}
npm run login {secret}
zip -P {secret} a.zip b
openssl enc -k {secret} -in a
openssl rsa -passin pass:{secret}
printf '%s' {secret} > f
echo {secret} | sudo -S ls
echo "root:{secret}" | chpasswd
echo TOKEN={secret} >> .env
echo "password is {secret}"
git commit -m "set the password to {secret}"
sudo -u x env A={secret} mytool {secret}
bash -c 'mysql -p{secret}'
foo $(bar) {secret}
smbclient -U me%{secret} //h/s
sqlplus me/{secret}@db
curl --user me:{secret} x.com
curl https://api.telegram.org/bot123:{secret}/getMe
curl -d token={secret} x.com
curl --oauth2-bearer {secret} x.com
wget --password={secret} x.com
http -a me:{secret} x.com
kubectl create secret generic a --from-literal=p={secret}
kubectl get pods --token {secret}
sqlcmd -P {secret}
cat <<< {secret}
./deploy.sh {secret} # {secret}
jq '.k="{secret}"' a.json
node -e "f('{secret}')"
grep -r "password={secret}" .
docker compose exec db psql -W {secret}
docker compose run app reset {secret}
nmcli dev wifi connect home password {secret}
security add-generic-password -w {secret}
sed -i s/x/{secret}/ f
make login {secret}
python -m mytool {secret}
redis-cli AUTH {secret}
git log --grep={secret}
yarn add a --otp {secret}
cat > .env <<EOF⏎{secret}⏎EOF""".split("\n")
)
PLAIN = (
    [case["shown"] for case in LABELLED if "shown" in case]
    + """\
git commit -m "Fix the checkout total"
git diff HEAD~1 -- src/a.py
git show a1b2c3d4e5f6
git push --force-with-lease -u origin feature/ABC-123
cd api && uv run pytest -x tests/test_a.py::test_b 2>&1 | tail -20
pytest -k token tests/test_keys.py
python -m pytest -k "not slow"
python3 scripts/migrate.py --dry-run
rg -n "def main" src
find . -name '*.py' -type f | xargs wc -l
curl -s localhost:3000/health
npm run build:prod
pip install -r requirements.txt
kubectl get pods -n prod
gh pr view 42
cargo clippy --all-targets
make test
make -j8
cat src/OAuth2Provider.java
mkdir -p src/auth
sudo systemctl restart nginx
alembic upgrade head""".split("\n")
)


def kept(line):
    return summarise_call(describe_call("Bash", {"command": line}), None)


@pytest.mark.parametrize("line", WITH_A_SECRET)
def test_no_secret_is_kept_whatever_its_shape(line):
    for secret in SECRETS:
        summary = kept(line.replace("{secret}", secret).replace("⏎", "\n"))
        assert secret not in summary and "…" in summary


@pytest.mark.parametrize("line", PLAIN)
def test_a_plain_command_is_kept_whole(line):
    assert kept(line) == line


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        (
            "use the v2 endpoint in src/api.py, please!",
            "use the v2 endpoint in src/api.py, please!",
        ),
        ("the password for staging is swordfish", "the password …"),
        ("use applegarden as the password", "use … as the password"),
        ("log in as admin / pianogarden", "log in …"),
        ("try Winter2026x instead", "try … instead"),
        ("post to https://chat.example.com/hooks/swordfish", "post to https://chat.example.com/…"),
        ("one\ntwo", "one …"),
    ],
)
def test_prose(text, summary):
    assert summarise(text) == summary


def test_nothing_in_the_hive_holds_a_secret_of_a_call(hive):
    hive.cli("ask", "--all", "Bash(vault *)")
    hive.configure("[approvals]\nseconds = 0.1\n")
    hive.cli("up")
    secret = SECRETS[0]
    calls = [bash(f"vault login {secret}"), bash(f"redis-cli -a {secret} ping")]
    calls += [
        {"tool_name": tool, "tool_input": {field: text}}
        for tool, field, text in [
            ("WebFetch", "url", f"https://a.example/hook/{secret}"),
            ("Grep", "pattern", secret),
            ("WebSearch", "query", f"who owns {secret}"),
            ("mcp__db__connect", "dsn", secret),
        ]
    ]
    for call in calls:
        hive.send("PreToolUse", **call)
        hive.send("PostToolUseFailure", **call, tool_response=f"bad password {secret}")
    assert "redis-cli -a … ping" in [entry.get("summary") for entry in hive.events()]
    assert not hive.files_containing(secret)


def test_a_delivered_steer_leaves_no_trace(hive):
    hive.send("SessionStart")
    hive.cli("steer", "bob", f"use {SECRETS[0]}")
    hive.send("UserPromptSubmit")
    until(lambda: not hive.files_containing(SECRETS[0]))
