"""What is kept of a word, for each kind of place in which it can stand."""

import re

GAP = "…"

# Words that say what is being done, and that nobody would take for a secret.
USUAL = {
    *(
        "add all api app apply audit auth bench branch build cache check checks ci clean clone"
        " close comment commit compose config configure container coverage create debug delete"
        " deploy deployment deployments describe destroy dev diff dist doc docs doctor down"
        " downgrade e2e edit exec export fetch fix flush fmt format generate get head health"
        " healthz help history image images import index info init inspect install issue issues"
        " json kill latest lint list lock log login logout logs ls mail main makemigrations"
        " master merge metrics migrate migration new node origin pack package ping pip plan pod"
        " pods pr preview prod production prune ps public publish pull push put read release"
        " remove repo reset restart restore revision rm rollout run runserver scale search"
        " secret secrets seed send serve server service services set shell show spawn src"
        " staging start status steer stop sync system test tests tidy tool tree typecheck"
        " uninstall up update upgrade upload users v1 v2 v3 validate venv verify version vet"
        " view volume wait watch workflow yaml web db"
    ).split(),
    *("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", ".", "..", "-", "--", "{}", "+", r"\;"),
}
# After one of these, any word may be the secret itself.
CUE = re.compile(
    r"(?i)pass(?!e[sd]|ing)|pwd|secret|token|cred|auth(?!or\b)|login|bearer|cookie|identified"
    r"|(?<![a-z])(pw|pin|otp|pat|(api)?keys?)(?![a-z])"
)
_NAMED_AFTERWARDS = re.compile(
    r"(?i)(?<!\S)\S+(?= (?:as|is|for) (?:\w+ ){0,3}"
    r"(?:pass(?:word|phrase|code)|secret|token|key|pin)\b)"
)
_FILE = re.compile(
    r"(\.\.?|~)/.*|[^:=@]*(/|\.(py|pyi|[cm]?[jt]sx?|json|ya?ml|toml|md|txt|sh|go|rs|rb|java|[ch]"
    r"|cpp|html|css|sql|csv|log|lock|cfg|ini|xml|tf|gz|zip|png|env))(::[\w:]+)?"
)
_PIECE = re.compile(r"[^\W_]+")
_SPOKEN = re.compile(r"(?:[A-Z]?[a-z]{2,16})(?:[A-Z][a-z]{2,14}){0,4}|[A-Z]{1,10}|\d{1,5}|.{1,4}")
_RANDOM = re.compile(r"(?=.*\d\D+\d|.*[A-Z].*\d|.*\d.*[A-Z]).{11,}|.{32,}")
_SOURCE_FILE = re.compile(
    r"(?:[A-Z]{1,4}[a-z]{2,14}\d{0,2}){2,6}\.(java|kt|cs|swift|php|vue|[jt]sx?)\b"
)
_KEY_PREFIX = re.compile(
    r"(?<![A-Za-z])([spr]k[-_]|gh[pousr]_|github_pat|glpat-|xox.-|hvs\.|AKIA)\S{6}"
)
_URL = re.compile(r"([a-z+]{2,16}://)?([^/?#]*)([^?#]*)(.*)", re.DOTALL)


def name(word: str) -> str:
    """A word of a language, or a name that is made of such words."""
    pieces = _PIECE.findall(word)
    spoken = all(_SPOKEN.fullmatch(p) or (p.isalpha() and not p.isascii()) for p in pieces)
    groups = sum(not (piece.isalpha() or piece.isdigit()) for piece in pieces)
    may_be_assigned = re.search(r"[=@]\w|\w[!#$%&^]\w|\w:\w", word)
    return (
        word if spoken and groups < 3 and not (may_be_assigned or _KEY_PREFIX.search(word)) else GAP
    )


def program(word: str) -> str:
    return (
        path(word)
        if "/" in word or re.fullmatch(r"[a-z]+\d{1,3}[a-z.\d]{0,4}", word)
        else name(word)
    )


def revision(word: str) -> str:
    return word if re.fullmatch(r"[0-9a-f]{7,12}", word) else path(word)


def path(word: str) -> str:
    """A word that is known to name a file, a branch or a package."""
    if "://" in word:
        return url(word)
    if _KEY_PREFIX.search(word) or re.search(r":.*@|[^=<>~]=[^=]|\w[!#%&^]\w", word):
        return GAP

    def kept(piece: re.Match[str]) -> str:
        is_source = _SOURCE_FILE.match(word, piece.start())
        return GAP if _RANDOM.fullmatch(piece[0]) and not is_source else piece[0]

    return _PIECE.sub(kept, word)


def url(word: str) -> str:
    """Its host, and the usual words of its path. A webhook's path is its secret."""
    scheme, separator, rest = word.rpartition("://") if word.count("://") == 1 else ("", "", word)
    before, at, rest = rest.rpartition("@")
    found = _URL.fullmatch(scheme + separator + rest)
    if not found or "?" in before or not re.fullmatch(r"[\w.-]+(:\d{1,5})?", found[2]):
        return GAP
    host, colon, port = found[2].partition(":")
    if not (
        separator or colon or host == "localhost" or re.search(r"\.[a-z]{2,6}$|^[\d.]+$", host)
    ):
        return GAP
    steps = [step if step in USUAL or not step else GAP for step in found[3].split("/")]
    route = re.sub(f"{GAP}(/{GAP})+", GAP, "/".join(steps))
    user, query = f"{GAP}@" * len(at), f"?{GAP}" * bool(found[4])
    return f"{found[1] or ''}{user}{name(host)}{colon}{port}{route}{query}"


def file_or_usual(word: str) -> str:
    """A word in a place of which nothing is known."""
    if word in USUAL or re.fullmatch(r"\$\{?[A-Z_]+\}?", word):
        return word
    if "://" in word:
        return url(word)
    return word if _FILE.fullmatch(word) and name(word.replace("::", "/")) != GAP else GAP


def prose(text: str) -> str:
    kept, cued = list[str](), False
    text = _NAMED_AFTERWARDS.sub(GAP, text)
    text = re.sub(r"(?i)\b((?:log|sign) ?(?:in|on)) (?:as|with|using) .*", rf"\1 {GAP}", text)
    for word in text.split(" "):
        if cued and _PIECE.search(word):
            return " ".join([*kept, GAP])
        kept.append(url(word) if "://" in word else name(word))
        cued = cued or bool(CUE.search(word)) or word in ("-p", "-u", "-a")
    return " ".join(kept)
