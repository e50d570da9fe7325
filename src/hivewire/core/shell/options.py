"""The options of common programs, as far as rules need them.

Synonyms are joined by commas, and `=` marks an option that takes a value. An option that is not
listed is still matched as it is spelt, and the word after it may or may not be its value.
"""

USUAL = (
    "-f,--force -r,-R,--recursive -y,--yes -g,--global -a,--all -q,--quiet --verbose --silent"
    " --debug --dry-run --frozen --locked --offline --message= --title= --body= --description="
)

_NPM = (
    "-w,--workspace= -C,--prefix= --registry= --loglevel= --tag= --access= --otp= -p,--package="
    " -c,--call,--command= -s,--silent -D,--save-dev"
)
_UV = (
    "--with= --from= -p,--python= --project= --directory= --package= --extra= --group= --index="
    " --env-file= --with-requirements= -m,--module"
)
_COPY = "-t,--target-directory= -S,--suffix= -a,--archive"
_SHELL = "-o= -O= --rcfile= --init-file= -c,--command"
_SEARCH = (
    "-e,--regexp= -f,--file= -m,--max-count= -A,--after-context= -B,--before-context="
    " -C,--context= -i,--ignore-case -F,--fixed-strings -v,--invert-match -c,--count"
    " -l,--files-with-matches"
)
_GREP = (
    f"{_SEARCH} -E,--extended-regexp -P,--perl-regexp -L,--files-without-match --include="
    " --exclude= --exclude-dir= -d,--directories="
)
_KUBECTL = (
    "-n,--namespace= --context= --kubeconfig= --cluster= --user= -s,--server= -f,--filename="
    " -l,--selector= -c,--container= -o,--output= -A,--all-namespaces -i,--stdin -t,--tty"
)
_CONTAINER = (
    "-e,--env= --env-file= -u,--user= -w,--workdir= -v,--volume= -p,--publish= --name= --network="
    " -i,--interactive -t,--tty -T -d,--detach --rm"
)
_MESSAGE = "-m,--message= -F,--file="

OPTIONS = {
    "git": "-C= -c= --git-dir= --work-tree= --namespace= --config-env=",
    "git add": "-A,--all -u,--update -n,--dry-run -p,--patch",
    "git branch": "-d,--delete -m,--move -r,--remotes -u,--set-upstream-to=",
    "git checkout": "-b= -B= -p,--patch",
    "git clean": "-n,--dry-run -e,--exclude= -i,--interactive",
    "git commit": f"{_MESSAGE} -n,--no-verify -C,--reuse-message= --author= --date= -s,--signoff",
    "git diff": "-S= -G=",
    "git grep": _GREP,
    "git log": "-p,-u,--patch -n,--max-count= -S= -G= -L= --grep= --author= --since=",
    "git merge": f"{_MESSAGE} -s,--strategy= -X,--strategy-option=",
    "git push": "-d,--delete -u,--set-upstream -n,--dry-run -o,--push-option= --repo=",
    "git rebase": "-i,--interactive -x,--exec,--command= --onto= -s,--strategy= -X=",
    "git restore": "-s,--source= -S,--staged -W,--worktree",
    "git stash": "-m,--message= -u,--include-untracked",
    "git switch": "-c,--create= -C,--force-create= -d,--detach",
    "git tag": f"{_MESSAGE} -d,--delete -a,--annotate",
    "gh": "-R,--repo= -t,--title= -b,--body= -F,--body-file= -X,--method= -d,--delete-branch",
    "docker": "-H,--host= -c,--context= -l,--log-level= --config= -D,--debug",
    "docker compose": "-f,--file= -p,--project-name= --profile= --env-file= --project-directory=",
    "docker compose down": "-v,--volumes -t,--timeout=",
    **dict.fromkeys(("docker compose run", "docker compose exec"), _CONTAINER),
    **dict.fromkeys(("docker run", "docker exec"), _CONTAINER),
    "docker build": "-f,--file= -t,--tag=",
    "docker rm": "-v,--volumes",
    **dict.fromkeys(("kubectl", "oc"), _KUBECTL),
    "helm": "-n,--namespace= --kube-context= --kubeconfig= -f,--values=",
    "aws": "--profile= --region= --output= --endpoint-url=",
    **dict.fromkeys(("npm", "npx", "bunx"), _NPM),
    "pnpm": "-F,--filter= -C,--dir= -w,--workspace-root --package= --registry=",
    **dict.fromkeys(("yarn", "bun"), "--cwd= -p,--package="),
    **dict.fromkeys(("uv", "uvx"), _UV),
    "pip": "-r,--requirement= -e,--editable= -i,--index-url= -U,--upgrade -f,--find-links=",
    "poetry": "-C,--directory= -P,--project=",
    **dict.fromkeys(("conda", "mamba", "micromamba"), "-n,--name= -p,--prefix="),
    "psql": "-h,--host= -p,--port= -U,--username= -d,--dbname= -c= -f,--file= -o,--output=",
    "pg_dump": "-h,--host= -p,--port= -U,--username= -d,--dbname= -f,--file,--output=",
    "mysql": "-h,--host= -P,--port= -u,--user= -D,--database= -e,--execute=",
    "cargo": "-p,--package= --manifest-path= -r,--release",
    "make": "-C,--directory= -f,--file= -n,--dry-run",
    "python": "-c= -m -W= -X= -u -B -I -S -E -O",
    "node": "-e,--eval= -p,--print= -r,--require=",
    **dict.fromkeys(("perl", "ruby"), "-e,-E= -i,--in-place -I= -M= -p -n -l"),
    **dict.fromkeys(("sh", "bash", "zsh", "dash", "ksh", "fish"), _SHELL),
    **dict.fromkeys(("su", "script", "runuser"), "-c,--command= -u,--user="),
    "flock": "-c,--command= -w,--timeout= -E=",
    "nix-shell": "--run,--command=",
    "sudo": "-u,--user= -g,--group= -h,--host= -p,--prompt= -C= -D,--chdir= -R= -T= -U= -r= -t=",
    "doas": "-u= -C=",
    "env": "-u,--unset= -C,--chdir= -S,--split-string,--command=",
    "timeout": "-s,--signal= -k,--kill-after=",
    "xargs": "-a,--arg-file= -d,--delimiter= -E= -I= -L= -n,--max-args= -P,--max-procs= -s=",
    "nice": "-n,--adjustment=",
    "ionice": "-c= -n=",
    "stdbuf": "-i= -o= -e=",
    "time": "-f= -o=",
    "watch": "-n,--interval=",
    "exec": "-a=",
    "ssh": "-i= -p= -l= -o= -F= -J= -L= -R= -D= -E= -b= -c= -W= -S=",
    "dotenv": "-e= -f= -v=",
    **dict.fromkeys(("cp", "mv", "ln"), _COPY),
    "install": f"{_COPY} -m,--mode= -o,--owner= -g,--group=",
    "rsync": "-a,--archive -e,--rsh= --exclude= --include= -n,--dry-run",
    "scp": "-i= -P= -o= -F= -J=",
    "rm": "-d,--dir -v,--verbose",
    "mkdir": "-m,--mode= -p,--parents",
    "touch": "-d,--date= -r,--reference= -t=",
    "truncate": "-s,--size= -r,--reference=",
    "tee": "-a,--append",
    **dict.fromkeys(("head", "tail"), "-n,--lines= -c,--bytes= -f,--follow"),
    "sort": "-o,--output= -k,--key= -t,--field-separator= -r,--reverse",
    "cut": "-d,--delimiter= -f,--fields= -c,--characters=",
    "diff": "-x,--exclude= -q,--brief",
    "patch": "-i,--input= -p,--strip= -d,--directory= -o,--output=",
    "tar": "-f,--file= -C,--directory= -c,--create -x,--extract --exclude=",
    "unzip": "-d,--output=",
    "sed": "-e,--expression= -f,--file= -i,--in-place -n,--quiet -E,-r,--regexp-extended",
    "awk": "-F= -v= -f,--file= -i,--include=",
    **dict.fromkeys(("jq", "yq"), "-f,--from-file,--file= -i,--inplace,--in-place -r,--raw-output"),
    **dict.fromkeys(("grep", "egrep", "fgrep"), _GREP),
    "rg": f"{_SEARCH} -g,--iglob,--glob= -t,--type= -T,--type-not= -r,--replace= -j,--threads="
    " -d,--max-depth= -M,--max-columns= --sort= --color= -.,--hidden -S,--smart-case",
    **dict.fromkeys(("ag", "ack"), f"{_SEARCH} -G= --ignore="),
    "curl": "-X,--request= -H,--header= -d,--data= --data-binary= --data-raw= --data-urlencode="
    " --json= -F,--form= -T,--upload-file= -o,--output= -u,--user= -A,--user-agent= -e,--referer="
    " -b,--cookie= -c,--cookie-jar= -m,--max-time= --connect-timeout= --retry= -w,--write-out="
    " -x,--proxy= -K,--config= -f,--fail -k,--insecure -s,--silent -L,--location",
    "wget": "-O,--output-document,--output= -P,--directory-prefix= --header= --post-file= -i=",
}

# Other names of a program, and of its subcommands.
SAME_PROGRAM = {
    "docker-compose": "docker compose",
    "py.test": "pytest",
    "nodejs": "node",
    "mvnw": "mvn",
    "gradlew": "gradle",
    "gmake": "make",
    "flyctl": "fly",
    "aws-cdk": "cdk",
    "gawk": "awk",
    "gsed": "sed",
    "sudoedit": "vi",
}
SAME_SUBCOMMAND = {
    **{f"{tool} {word}": "install" for tool in ("npm", "pnpm", "bun") for word in ("i", "add")},
    **{f"npm {word}": "uninstall" for word in ("rm", "remove", "un")},
    **{f"helm {word}": "uninstall" for word in ("delete", "del", "un")},
    **{f"kubectl {word}": "namespace" for word in ("ns", "namespaces")},
    **{f"kubectl {word}": "pod" for word in ("po", "pods")},
    **{f"kubectl {word}": "deployment" for word in ("deploy", "deployments")},
    "npm run-script": "run",
    "npm x": "exec",
    "npm t": "test",
}
SAME_COMMAND = {
    "docker container": "docker",
    "docker image push": "docker push",
    "docker image rm": "docker rmi",
}

# Options that are short for several, or that have the effect of another.
IMPLIES = {
    "git branch -D": ("--delete", "--force"),
    "git branch -M": ("--move", "--force"),
    "git push --mirror": ("--mirror", "--force"),
    "cp --archive": ("--archive", "--recursive"),
    "rsync --archive": ("--archive", "--recursive"),
}

# These run each of their operands, in any number.
TASK_RUNNERS = set(("make mvn gradle rake rails just sbt").split())
# For these, an option that is not listed takes no value.
COMPLETE = {
    *("git rm cp mv ln cat tee head tail grep egrep fgrep rg sed chmod chown mkdir touch").split(),
    *("curl sh bash zsh dash sudo env xargs timeout nohup command exec time ssh").split(),
}
# Options before a subcommand mean something else after it.
SEPARATE_LEVELS = {"git", "docker"}
# `-delete` is one option there, and not six.
ONE_DASH = set(("find terraform tofu terragrunt go gofmt java openssl ffmpeg xcodebuild").split())
