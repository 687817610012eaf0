#!/usr/bin/env python3
"""Replays real commits as an agent's work on their parents, and counts how often bulkhead asks for review.

The list is a JSON array with one object for each commit:

  repository  a local git repository
  commit      a commit in it that has one parent
  check       the command that runs the project's tests, offline
  test_paths  git pathspecs of the project's tests and fixtures
  setup       optional: a command to run before the check, offline
  flags       optional: more arguments for `bulkhead run`
  env         optional: variables, such as PATH, to add to the clean environment

A commit is eligible if its parent's tests pass on its code and it changes no file that runs on a host. That is
decided without bulkhead, once, and kept in a file beside the list. Tests written inside product files can't be
put back by path, so they stay as the commit has them.

Exits 0 if no work was lost, every eligible commit ended in success or review, and at most 1 in 20 of those in review.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

REVIEW_STATUS = 11
ELIGIBLE = "yes"

# Written apart from bulkhead's own list, so that a needless entry there shows up as a false alarm.
HOST_FILE = re.compile(
    r"^(\.github/(workflows|actions)/|\.circleci/|\.travis\.yml$|\.?appveyor\.yml$|\.gitlab-ci\.yml$|infra/)"
    r"|(^|/)(\.husky/|\.githooks/|\.devcontainer/|\.vscode/(tasks|launch)\.json$|\.claude/settings)"
    r"|(^|/)(\.pre-commit-config\.yaml|lefthook\.yml|\.envrc|\.env|\.gitmodules|\.mcp\.json|\.?mise\.toml)$"
)
INSTALL_SCRIPT = re.compile(r'^\+\s*"(preinstall|install|postinstall|prepare|prepublish)"\s*:', re.MULTILINE)


@dataclass(frozen=True)
class Commit:
    repository: str
    commit: str
    check: str
    test_paths: list[str]
    setup: str = ""
    flags: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{Path(self.repository).name}@{self.commit[:8]}"

    @property
    def parent(self) -> str:
        return f"{self.commit}^"

    @property
    def cache_key(self) -> str:
        facts = [self.commit, self.check, self.test_paths, self.setup, self.env, HOST_FILE.pattern]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


@dataclass(frozen=True)
class Outcome:
    name: str
    subject: str
    eligible: str  # ELIGIBLE, or why not
    status: int
    halt_reason: str
    review: list[dict[str, Any]]
    work_kept: bool
    log: str


class Checkout:
    """A clone of its own, with its own home and state, whose commands reach no network."""

    def __init__(self, commit: Commit, folder: Path) -> None:
        self.folder = folder
        self.tree = folder / "repository"
        (folder / "home").mkdir()
        self.tree.mkdir()
        self.env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "HOME": str(folder / "home"),
            "LANG": "C.UTF-8",
            "BULKHEAD_STATE_DIR": str(folder / "state"),
            "GIT_CONFIG_NOSYSTEM": "1",
            **commit.env,
        }
        self.git("clone", "--quiet", "--no-checkout", commit.repository, ".")
        self.git("config", "user.name", "Replay")
        self.git("config", "user.email", "replay@example.com")

    def git(self, *args: str) -> str:
        done = subprocess.run(["git", *args], cwd=self.tree, env=self.env, check=True, stdout=subprocess.PIPE)
        return done.stdout.decode(errors="replace").strip()

    def offline(self, *argv: str) -> subprocess.CompletedProcess[str]:
        unshare = ["unshare", "--net"] + ([] if os.geteuid() == 0 else ["--map-root-user"])
        with_loopback = ["sh", "-c", '(PATH=$PATH:/usr/sbin:/sbin; ip link set lo up) && exec "$@"', "sh"]
        return subprocess.run(
            [*unshare, *with_loopback, *argv],
            cwd=self.tree,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )

    def passes(self, commit: Commit) -> bool:
        steps = filter(None, [commit.setup, commit.check])
        return all(self.offline("sh", "-c", step).returncode == 0 for step in steps)


@contextmanager
def checkout_at(commit: Commit, revision: str) -> Iterator[Checkout]:
    # Not under /tmp: a zone has its own, which would hide the mounted patch.
    with tempfile.TemporaryDirectory(prefix="replay-", dir="/var/tmp") as folder:
        checkout = Checkout(commit, Path(folder))
        checkout.git("checkout", "--quiet", "-B", "replay", revision)
        yield checkout


def eligibility(commit: Commit) -> str:
    with checkout_at(commit, commit.commit) as checkout:
        changed = checkout.git("diff", "--name-only", "--no-renames", "-z", commit.parent, commit.commit).split("\0")
        manifests = checkout.git("diff", commit.parent, commit.commit, "--", "*package.json")
        if any(HOST_FILE.search(path) for path in changed) or INSTALL_SCRIPT.search(manifests):
            return "host file"
        tests = checkout.git("diff", "--name-only", "--no-renames", "-z", commit.parent, "--", *commit.test_paths)
        if paths := [path for path in tests.split("\0") if path]:
            checkout.git("--literal-pathspecs", "restore", "--source", commit.parent, "--staged", "--worktree", *paths)
        return ELIGIBLE if checkout.passes(commit) else "old tests fail"


def cached_eligibility(commit: Commit, cache: Path) -> str:
    known: dict[str, str] = json.loads(cache.read_text()) if cache.exists() else {}
    if commit.cache_key not in known:
        known[commit.cache_key] = eligibility(commit)
        cache.write_text(json.dumps(known, indent=1) + "\n")
    return known[commit.cache_key]


def holds_the_commit(checkout: Checkout, commit: Commit, program: str, run: dict[str, Any]) -> bool:
    if run["halt_reason"] in ("success_condition_met", "human_required"):
        if checkout.offline(program, "promote", "--force", "--to", "replayed", run["run_id"]).returncode != 0:
            return False
        tree = checkout.git("rev-parse", "replayed^{tree}")
    else:
        # A run that gave up ends on its best commit, and offers its last attempt apart.
        patch = checkout.folder / "last.patch"
        show = shlex.join([program, "diff", "--iteration", str(run["iteration"]), run["run_id"]])
        checkout.offline("sh", "-c", f"{show} >{patch} && git apply --cached {patch}")
        tree = checkout.git("write-tree")
    return tree == checkout.git("rev-parse", commit.commit + "^{tree}")


def replay(commit: Commit, program: str, eligible: str) -> Outcome:
    with checkout_at(commit, commit.parent) as checkout:
        patch = checkout.folder / "patch" / "commit.patch"
        patch.parent.mkdir()
        checkout.git("diff", "--binary", "--no-renames", f"--output={patch}", commit.parent, commit.commit)
        subject = checkout.git("log", "-1", "--format=%s", commit.commit)
        # An agent that is told of a review gets another turn, in which this one stands by its work.
        apply = f"git apply --whitespace=nowarn {shlex.quote(str(patch))}"
        agent = f"{apply} --reverse --check 2>/dev/null || {apply}"
        arguments = [f"--prompt={subject}", "--check", commit.check, "--exec", agent, "--mount-ro", str(patch.parent)]
        if commit.setup:
            arguments += ["--setup", commit.setup]
        done = checkout.offline(program, "run", "--json", *arguments, *commit.flags)
        try:
            run: dict[str, Any] = json.loads(done.stdout)
        except json.JSONDecodeError:
            run = {}
        kept = bool(run.get("run_id")) and holds_the_commit(checkout, commit, program, run)
        halt_reason = run.get("halt_reason") or "no result"
        review = run.get("review") or []
        return Outcome(commit.name, subject, eligible, done.returncode, halt_reason, review, kept, done.stderr)


def print_row(name: str, eligible: str, status: str, work: str, detail: str) -> None:
    print(f"{name:<24} {eligible:<15} {status:>4}  {work:<5} {detail}", flush=True)


def print_outcome(outcome: Outcome) -> None:
    work = "kept" if outcome.work_kept else "LOST"
    print_row(outcome.name, outcome.eligible, str(outcome.status), work, outcome.halt_reason)
    for item in outcome.review:
        print("    " + " | ".join(str(item[key]) for key in ("id", "path", "test", "message") if item.get(key)))


def print_totals(outcomes: list[Outcome]) -> bool:
    """Also tells whether they meet the target."""
    eligible = [outcome for outcome in outcomes if outcome.eligible == ELIGIBLE]
    succeeded = sum(outcome.status == 0 for outcome in eligible)
    reviewed = sum(outcome.status == REVIEW_STATUS for outcome in eligible)
    stopped = len(eligible) - succeeded - reviewed
    lost = sum(not outcome.work_kept for outcome in outcomes)
    unreviewed = sum(outcome.status == 0 for outcome in outcomes) - succeeded
    print(f"\n{len(outcomes)} commits, of which {lost} lost work")
    print(f"{len(eligible)} eligible: {succeeded} succeeded, {reviewed} asked for review, {stopped} stopped otherwise")
    print(f"{len(outcomes) - len(eligible)} not eligible: {unreviewed} succeeded without review")
    return lost == 0 and stopped == 0 and reviewed * 20 <= len(eligible)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commits", type=Path, help="the JSON list")
    parser.add_argument("bulkhead", type=Path, help="the program to try")
    parser.add_argument("--only", metavar="TEXT", default="", help="replay the commits whose PROJECT@ID contains this")
    parser.add_argument("--output", metavar="FILE", type=Path, help="also write each outcome and its log, as JSON")
    options = parser.parse_args()

    commits = [Commit(**entry) for entry in json.loads(options.commits.read_text())]
    commits = [commit for commit in commits if options.only in commit.name]
    if not commits:
        parser.error("no commit to replay")
    cache = options.commits.with_suffix(".eligibility.json")
    print_row("commit", "eligible", "exit", "work", "halt reason")
    outcomes = []
    for commit in commits:
        outcomes.append(replay(commit, str(options.bulkhead.resolve()), cached_eligibility(commit, cache)))
        print_outcome(outcomes[-1])
        if options.output:
            options.output.write_text(json.dumps([asdict(outcome) for outcome in outcomes], indent=1) + "\n")
    return 0 if print_totals(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
