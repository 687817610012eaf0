"""A repository, a home and a scripted provider for each test, and a way to run one agent on them."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
import unittest
from collections.abc import Callable
from pathlib import Path

from agents import Agent
from dialects import Json, Reply
from provider import Failure, Provider, Request

MODULES = Path(os.environ["AGENT_PREFIX"]) / "node_modules"
KEY = "made-up-key-for-the-scripted-provider"
GOAL = "Make the check pass, as goal-marker says."
FIX = "echo fixed > state"


class AgentCase(unittest.TestCase):
    agent: Agent

    def setUp(self) -> None:
        manifest = MODULES / self.agent.package / "package.json"
        self.assertTrue(manifest.exists(), f"install {self.agent.package} in the prefix, or leave it out with -k")
        self.version = json.loads(manifest.read_text())["version"]
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.repo, self.home = self.top / "repo", self.top / "home"
        self.home.mkdir()
        # Without their install scripts, two of the packages have only stubs in .bin.
        # opencode needs ripgrep, which Codex brings along.
        folders = [*MODULES.glob("@anthropic-ai/claude-code-linux-*"), *sorted(MODULES.glob("opencode-linux-*/bin")),
                   MODULES / ".bin", os.environ["PATH"], *MODULES.glob("@openai/codex-linux-*/vendor/*/codex-path")]
        self.env = {"PATH": ":".join(map(str, folders)), "HOME": str(self.home), f"{self.agent.provider.upper()}_API_KEY": KEY}
        self.commit({"state": "broken\n"})

    @staticmethod
    def write(top: Path, files: dict[str, str | bytes | Path]) -> None:
        """A Path becomes a symbolic link to it."""
        for name, content in files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                (top / name).symlink_to(content)
            else:
                (top / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files: dict[str, str | bytes | Path]) -> None:
        self.write(self.repo, files)
        for arguments in (["init", "-q"], ["add", "-Af"], ["commit", "-qm", "Add files"]):
            subprocess.run(["git", "-c", "user.name=Test", "-c", "user.email=test@example.test", *arguments],
                           cwd=self.repo, env=self.env, check=True, capture_output=True)

    def run_agent(self, script: Callable[[Request], Reply | Failure], *flags: str, prompt: str = GOAL) -> Json:
        """One turn, which must succeed with nothing refused. Gives the run's summary."""
        self.provider = self.enterContext(Provider(script))
        threading.Thread(target=self.provider.serve_forever, daemon=True).start()
        self.addCleanup(self.provider.shutdown)
        done = subprocess.run(
            [os.environ["BULKHEAD"], "run", "--json", "--once", "--agent", self.agent.name, "--prompt", prompt,
             "--check", "grep -q fixed state", "--step-timeout", "10m", "--max-wait", "1m", "--model-provider", self.agent.provider,
             "--model-endpoint", f"http://127.0.0.1:{self.provider.server_port}",
             *(["--model-id", self.agent.model] if self.agent.model else []), *flags],
            cwd=self.repo, env=self.env, text=True, capture_output=True, stdin=subprocess.DEVNULL)
        self.keep(done)
        self.assertEqual(done.returncode, 0, done.stderr + done.stdout)
        self.assertEqual(self.provider.keys, {KEY})
        run = json.loads(done.stdout)
        self.assertEqual(run.get("refused") or [], [])
        return run

    def keep(self, done: subprocess.CompletedProcess[str]) -> None:
        if not os.environ.get("KEEP"):
            return
        folder = Path(os.environ["KEEP"]) / self.id()
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.home, folder, symlinks=True)
        (folder / "printed.txt").write_text(done.stderr + done.stdout)
        for number, request in enumerate(self.provider.requests):
            (folder / f"request-{number:03}.json").write_text(json.dumps({"model": request.model} | request.body, indent=1))


def for_each_agent(checks: type, agents: list[Agent], module: dict[str, object]) -> None:
    """Adds a test class for each agent to a module's globals."""
    for agent in agents:
        name = agent.name.replace("-", "_")
        module[name] = type(name, (checks, AgentCase), {"agent": agent, "__module__": module["__name__"]})
