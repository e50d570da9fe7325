import os
import shutil
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivewire.core.rules.matching import RuleSet
from hivewire.core.rules.target import Target
from hivewire.core.shell.script import Script
from hivewire.core.shell.syntax import Parse
from hivewire.engines.tools import describe_call
from tests.rules.tables import cases


def match(rules, line):
    rule_set = RuleSet([rules] if isinstance(rules, str) else rules, "/home/me")
    return rule_set.first_match(
        Target(describe_call("Bash", {"command": line}), "/shop", "/home/me")
    )


@pytest.mark.parametrize("rule", ["Bash(git push*)", "bash(GIT PUSH:*)", " Bash (git  push *) "])
@pytest.mark.parametrize(
    "line",
    [
        "git push",
        "git   push origin main",
        "cd x && git push",
        "make || git push; true",
        "true | git push &",
        "echo one\ngit push\n",
        "git \\\n  push",
        "A=1 B='x y' git push",
        "sudo -u deploy git push",
        "sudo -Eu deploy git push",
        "env -i A=1 git push",
        "timeout -k 5 30 nice -n5 nohup git push",
        "time git push",
        "echo a | xargs -n1 git push",
        "find . -name x -exec git push {} ;",
        "sh -c 'git push'",
        'bash -lc "cd x && git push"',
        "sudo bash -c \"sh -c 'git push'\"",
        "eval 'git push'",
        "bash <<EOF\ngit push\nEOF",
        "cd x && bash <<'EOF'\ngit push\nEOF",
        "sh <<< 'git push'",
        "echo $(git push)",
        'echo "`git push`"',
        "X=$(git push)",
        "diff <(git push) x",
        "(git push)",
        "if true; then git push; fi",
        "for r in a b; do git push $r; done",
        "/usr/bin/git push",
        "git -C ../api -c a=b push",
        "'git' \"pu\"sh",
        "g\\it push",
        "git >log push",
        "git push 2>&1 > log",
        "cd x && git push 'unterminated",
    ],
)
def test_a_shell_line_is_matched_command_by_command(rule, line):
    assert match(rule, line)


@pytest.mark.parametrize(
    "line",
    [
        'echo "git push"',
        "echo git push",
        "git commit -m 'then git push'",
        "git commit -m \"$(cat <<'EOF'\nfix\n\ngit push later\nEOF\n)\"",
        "ls # git push",
        "cat > notes <<EOF\ngit push\nEOF",
        "grep -r 'git push' .",
        "git pull",
        "sh -c 'echo git push'",
        "",
    ],
)
def test_a_mention_is_not_a_command(line):
    assert not match("Bash(git push*)", line)


@cases(r"""
Bash(git push*)
    + echo `date` `git push`
    + time { git push; }
    + case $x in a|b) git push;; *) ls;; esac
    + deploy() { git push; }; deploy
    + G=git; $G push
    + CMD="git push"; $CMD
    + $(which git) push
    + git {push,origin}
    + echo 'git push' | bash
    + cat <<EOF | sh⏎git push⏎EOF
    + cat <<EOF⏎$(git push)⏎EOF
    + cat <<-EOF⏎	x⏎	EOF⏎git push
    + ssh box 'cd app && git push'
    + watch -n5 'git push'
    + git submodule foreach --recursive 'git push'
    + git rebase -x 'git push' main
    + trap 'git push' EXIT
    + flock /tmp/l -c 'git push'
    + nix develop -c git push
    + retry --times 3 git push
    + some-new-wrapper bash -c 'git push'
    + [[ -n $a && $b > c ]] && git push
    + echo $((1<<2))⏎git push
    + git --git-dir .git --work-tree=. push
    + ls |⏎ xargs git push
    - cat <<'EOF'⏎$(git push)⏎EOF
    - git --no-pager stash push
    - git help push
    - git config push.default current
    - git checkout -b push
    - man git push
    - which git push
    - notify-send "git push failed"
    - steps=(git push); ls
    - uv run --frozen echo git push
    - sudo echo git push
    - docker push app
Bash(git push --force*)
    + git push -fu origin x
    + git push --force-with-lease=main:abc origin main
    + git push origin +HEAD:refs/heads/main
    + git push --mirror
    - git push -o ci.skip origin fix-f
    - git push origin main; rm -f x
    - git fetch --force
Bash(git push -f*)
    + git push origin main --force
    - git push --follow-tags
Bash(git push*-f*)
    + git push origin x -f
    - git push origin my-feature
Bash(git push --force *)
    + git push -f
    - git push --force-with-lease
Bash(git push * main)
    + git push -u origin HEAD:main
    - git push origin domain
Bash(git push --delete*)
    + git push origin :old
    + git push -d origin old
Bash(git push)
    + git -C x push
    - git push origin main
    - git push --dry-run
Bash(git commit*--no-verify*)
    + git commit -nm x
    + git commit -am "x" --no-verify
    - git commit -m "never use --no-verify"
    - git commit -mn
Bash(git commit --amend*)
    + git commit -a --no-edit --amend
    - git commit -m --amend
Bash(git branch -D*)
    + git branch --delete --force x
    + git branch -df x
    - git branch -d x
Bash(git clean -fd*)
    + git clean -xdf
    + git clean -d --force
    - git clean -nd
Bash(git checkout -- *)
    + git checkout -- .
    + git -C x checkout -- a.py
    - git checkout main
Bash(git checkout .)
    + git checkout -- .
    - git checkout main
Bash(git stash drop*)
    + git -C x stash drop -q
    - git stash push -m drop
Bash(rm *)
    + sudo -E rm a
    + ls | xargs -r rm
    + mytool exec rm a
    - docker rm app
    - aws s3 rm s3://b/a
    - mytool rm a
    - npm rm left-pad
    - rmdir a
    - cat <<EOF > a; echo done⏎format the form⏎EOF
Bash(rm -rf /*)
    + rm -fr build /etc
    - rm -rf build
Bash(rm -rf ~)
    + rm -r -f "$HOME"/
    - rm -rf ~/tmp
Bash(pytest*)
    + uv run --with rich pytest
    + uv --directory api run pytest -q
    + python3.12 -m pytest
    + poetry -C api run pytest
    + conda run -n ml pytest
    + docker compose run --rm -e A=1 web pytest
    + pipx run pytest
    + coverage run -m pytest
    - uv add pytest
    - uv run --with pytest python a.py
    - uv tool install pytest
    - pip install -U pytest
    - python -m pip install pytest
    - poetry add --group dev pytest
    - brew install pytest
    - cat pytest.ini
    - python a.py pytest
Bash(pip install*)
    + python -m pip install a
    + pip3 -q install a
    + uv pip install a
    - pip list
Bash(npm install -g*)
    + npm i --global a
    + npm -g add a
    - npm install a
Bash(npm publish*)
    + npm --new-option value publish
    + npx npm@10 publish
    - npm --silent run publish
    - npm install publish
Bash(prisma migrate reset*)
    + npx -y prisma@latest migrate reset --force
    + pnpm --filter db prisma migrate reset
    + yarn workspace db prisma migrate reset
    + npm exec -w db -- prisma migrate reset
    - pnpm add prisma
Bash(kubectl delete ns*)
    + kubectl -n a delete namespace x
    - kubectl delete pod ns
Bash(kubectl * -n prod*)
    + kubectl --namespace=prod get pods
    - kubectl get pods -n staging
Bash(terraform apply -auto-approve*)
    + terraform -chdir=a apply -var x=1 --auto-approve
    - terraform apply plan
Bash(docker compose down -v*)
    + docker-compose -p a down --volumes
    - docker compose down
Bash(docker system prune*)
    + docker --context a system prune -af
Bash(docker rm*)
    + docker container rm a
    - docker run --rm app
Bash(aws s3 rm*)
    + aws --profile p --no-verify-ssl s3 rm s3://a
    - aws s3 ls
Bash(gh pr merge*)
    + gh -R a/b pr merge 1
    - gh pr create --title merge
Bash(curl -X DELETE*)
    + curl -s https://a.example -XDELETE
    + curl --request delete a.example
    - curl -X GET a.example/delete
Bash(psql -h prod*)
    + psql -U me -h prod-db
    - psql -h localhost prod
Bash(find * -delete*)
    + find . -name a -delete -print
    - find . -depth -name delete
Bash(chmod -R 777*)
    + chmod 777 -R .
    - chmod -R 755 .
Bash(./deploy.sh*)
    + bash deploy.sh prod
    + cd scripts && sh ./deploy.sh
    - cat deploy.sh
    - bash -n deploy.sh
Bash(scripts/prod/run.sh*)
    + cd scripts && ./prod/run.sh
    - scripts/dev/run.sh
Bash(curl * | sh)
    + curl -s a.example | sudo bash -s -- -y
    + sh -c "$(curl -fsSL a.example)"
    + bash <(curl a.example)
    - curl a.example | shasum
    - curl a.example; sh build.sh
Bash(sudo *)
    + env A=1 sudo ls
    - echo sudo ls
Bash(*DROP TABLE*)
    + psql -c 'drop table a'
    + psql <<EOF⏎DROP   TABLE a;⏎EOF
Bash(psql*DROP*)
    + cd x && psql <<EOF⏎DROP TABLE a;⏎EOF
    - psql -l && echo DROP
Bash(cd /prod && make*)
    + cd /prod && make all
    - cd /dev && make
Bash(PROD=1 *)
    + PROD=1 make
    - make
Bash(* > /etc/*)
    + cd x && echo a > /etc/hosts
Bash(mvn deploy:*)
    + ./mvnw clean deploy -DskipTests
    - mvn -pl deploy-tool test
Bash(./gradlew publish:*)
    + gradle clean :lib:publish
    - ./gradlew publishToMavenLocal
Bash(make deploy:*)
    + make ENV=prod build deploy
    - make -C deploy test
Bash(python manage.py flush:*)
    + ./manage.py flush
    + python3 backend/manage.py flush --noinput
    - python manage.py test flush
Bash(npx prisma migrate reset*)
    + pnpm prisma migrate reset
Bash(fly deploy:*)
    + flyctl -a shop deploy
Bash(cargo publish:*)
    + cargo +stable publish
Bash(chmod 777:*)
    + chmod 0777 dist
Bash(git push origin main:*)
    + git push origin topic main
    + python -c "import subprocess; subprocess.run(['git', 'push', 'origin', 'main'])"
    + node -e "execSync('git push origin main')"
    - python -c "print('git push origin main')"
Bash(psql *DROP TABLE*)
    + echo "DROP TABLE users" | psql shop
Bash("git push*")
    + git push
""")
def test_commands_are_compared_as_words_and_options(rule, line, caught):
    assert bool(match(rule, line)) == caught


PIECES = st.sampled_from(
    [
        *("@ a", "@ 'a b' \"c\"", "A=1 @", "@ >/dev/null 2>&1", "! @", ": '@'", ": # @\n:"),
        *(": $(@)", ': "`@`"', ": `@` `@`", "(@)", "{ @; }", "if @; then @; fi", ": \\@"),
        *("for i in 1; do @; done", "case a in a) @;; esac", "{ f() { @; }; f; }", "sh -c '@'"),
        *("@ <<A <<'B'\n$(@)\nA\n$(@)\nB\n:", ": <<E; @\n@ it's\nE\n:", "@ <<<'@' | @"),
        *(": \"$(: <<'E'\n@ (\nE\n)\"", "[[ a < b ]] && @", ": $((1<<2)); @", "env A=1 @"),
    ]
)


@given(st.lists(st.tuples(PIECES, st.sampled_from(["; ", "\n", " | "])), min_size=1, max_size=4))
def test_the_commands_found_are_those_that_bash_runs(tmp_path_factory, pieces):
    folder = tmp_path_factory.getbasetemp() / "programs"
    first, *rest = ("".join(piece + joint for piece, joint in pieces) + ":").split("@")
    line = first + "".join(f"p{number}{text}" for number, text in enumerate(rest))
    if not folder.exists():
        folder.mkdir()
        (folder / "p").write_text('#!/bin/sh\necho "${0##*/}" >> "$RAN"\n')
        (folder / "p").chmod(0o755)
        for number in range(16):
            (folder / f"p{number}").symlink_to("p")
    (ran := folder / "ran").write_text("")
    env = {"PATH": f"{folder}:{os.defpath}", "RAN": str(ran)}
    done = subprocess.run(
        [shutil.which("bash"), "-c", line], env=env, input=b"", capture_output=True
    )
    (script := Script(Parse())).add_line(line, "")
    found = {each.given.program for each in script.commands if each.given and not each.guessed}
    assert done.returncode == 2 or {name for name in found if name[0] == "p"} == set(
        ran.read_text().split()
    )


WORDS = st.text("abc *?", min_size=1, max_size=9).filter(str.strip)


@given(st.lists(WORDS, min_size=1, max_size=4), st.text("abc ;", max_size=16))
def test_many_other_rules_change_no_verdict(globs, line):
    rules = [f"Bash({glob})" for glob in globs]
    padding = [f"Bash(tool{number} *)" for number in range(120)]
    alone = any(bool(match(rule, line)) for rule in rules)
    assert bool(match(padding + rules, line)) == alone


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "a;",
        "a|",
        "a ",
        "a=(",
        '"$(',
        "${",
        "sudo ",
        "eval ",
        "(",
        "((",
        "{a,b}",
        "<<a ",
        "a=$a$a;",
    ],
)
def test_hostile_input_is_decided_quickly(unit):
    rules = [f"Bash({'*a' * 40}*b{number})" for number in range(500)] + ["Bash(*a?a?a?a?b)"]
    began = time.process_time()
    found = match([*rules, "Read(.env)"], unit * (200_000 // len(unit)))
    assert found is None or found.unchecked
    assert time.process_time() - began < 2  # a runaway would take minutes


def test_a_long_script_is_checked_to_its_end():
    lines = "".join(f"mkdir -p out/{n} && cp 'a b' out/{n}\n" for n in range(1000))
    assert not match("Bash(git push*)", lines)
    assert match("Bash(git push*)", lines + "git push").effect == "run git push"
