"""Each agent's own terminal interface, under `run --interactive` in tmux."""

import json
import os
import shlex
import subprocess
import threading
import time

from agents import AGENTS
from dialects import Reply
from fixture import FIX, GOAL, for_each_agent
from provider import Provider

# The last two would read the person's keys, and write to their clipboard.
COMMAND = (f"{FIX}; env | grep -c _API_KEY= >keys; (: </dev/pts/0) 2>/dev/null && touch listened; "
           r"printf '\033]52;c;aGk=\a'")
MODES = "#{alternate_on} #{cursor_flag} #{mouse_any_flag} #{keypad_cursor_flag}"


class Checks:
    def script(self, request):
        if not request.tools:
            return Reply("A title")
        if "ran-marker" not in request.text:
            return Reply("ran-marker", call=self.agent.shell(request, COMMAND))
        return Reply("done-marker")

    def tmux(self, *arguments):
        return subprocess.run(["tmux", "-S", self.top / "tmux", "-u", *arguments], env=self.env, text=True,
                              capture_output=True, timeout=20).stdout

    def await_screen(self, text):
        for _ in range(600):
            screen = self.tmux("capture-pane", "-pJ")
            if text in screen:
                return screen
            time.sleep(0.1)
        self.fail(f"no {text!r} on the screen:\n{screen}")

    def type(self, text):
        self.tmux("send-keys", "-l", text)
        time.sleep(0.7)  # or Enter would be taken for part of a paste
        self.tmux("send-keys", "Enter")

    def start(self, *arguments):
        command = shlex.join([os.environ["BULKHEAD"], *arguments])
        self.tmux("new-session", "-d", "-x", "120", "-y", "40", "-c", self.repo, "sh", "-c",
                  f'before=$(stty -g); {command}; s=$?; [ "$(stty -g)" = "$before" ] && echo "exit $s."; sleep 600')
        self.addCleanup(self.tmux, "kill-server")
        self.addCleanup(self.bulkhead, "stop")
        self.tmux("set", "-s", "set-clipboard", "on")

    def open(self, *flags):
        self.provider = self.enterContext(Provider(self.script))
        threading.Thread(target=self.provider.serve_forever, daemon=True).start()
        self.addCleanup(self.provider.shutdown)
        self.start("run", "--interactive", "--agent", self.agent.name, "--model-provider", self.agent.provider,
                   "--model-endpoint", f"http://127.0.0.1:{self.provider.server_port}",
                   *(["--model-id", self.agent.model] if self.agent.model else []), *flags)

    def leave(self, status):
        time.sleep(1)
        self.type(self.agent.leaving)
        self.await_screen(f"exit {status}.")
        self.assertEqual(self.tmux("display", "-p", MODES).strip(), "0 1 0 0")

    def bulkhead(self, *arguments):
        return subprocess.run([os.environ["BULKHEAD"], *arguments], cwd=self.repo, env=self.env, text=True,
                              capture_output=True, stdin=subprocess.DEVNULL, timeout=60)

    def status(self):
        return json.loads(self.bulkhead("status", "--json").stdout)

    def test_a_prompt_is_worked_on_and_checked(self):
        self.commit({"AGENTS.md": "Mind top-text.\n", "GEMINI.md": "Mind top-text.\n",
                     ".codex/config.toml": 'developer_instructions = "settings-text"\n'})
        # One that has a successor, which must be neither offered nor used for a side task.
        self.open("--prompt", GOAL, "--check", "grep -q fixed state", *([] if self.agent.model else ["--model-id", "gpt-5.4"]))
        self.await_screen("done-marker")
        self.leave(0)
        run = self.status()
        self.assertEqual(run["halt_reason"], "success_condition_met")
        # Codex has no switch for its announcements.
        self.assertLessEqual({refusal["host"] for refusal in run["refused"]}, {"raw.githubusercontent.com"})
        self.assertAlmostEqual(run["cost"]["usd"], self.provider.tally(), delta=self.provider.tally() * 0.05)
        self.assertEqual(self.bulkhead("shell", "--", "sh", "-c", "cat keys; ls listened").stdout, "0\n")
        self.assertIn(FIX, self.bulkhead("logs").stdout)
        self.assertEqual(self.tmux("list-buffers"), "")
        sent = "".join(request.text for request in self.provider.requests)
        self.assertIn("top-text", sent)
        self.assertNotIn("settings-text", sent)

    def test_typed_work_outlasts_a_hang_up_and_is_no_green(self):
        self.open("--step-timeout", "1s")
        self.await_screen(self.agent.ready)
        time.sleep(2)
        self.tmux("send-keys", "C-z")
        self.tmux("resize-window", "-x", "100", "-y", "30")
        self.type(GOAL)
        self.await_screen("done-marker")
        self.tmux("kill-server")
        for _ in range(100):
            if self.status()["halt_reason"]:
                break
            time.sleep(0.1)
        self.assertEqual(self.status()["halt_reason"], "interrupted")
        self.start("resume")
        self.await_screen(self.agent.ready)
        self.leave(0)
        self.assertEqual(self.status()["halt_reason"], "ended_unchecked")
        self.assertIn("+fixed", self.bulkhead("diff").stdout)
        self.assertEqual(self.bulkhead("verify").returncode, 0)

    def test_a_spent_budget_is_shown_and_halts_the_run(self):
        self.open("--prompt", GOAL, "--budget-usd", "0.0001")
        self.await_screen("budget")
        self.leave(18)


for_each_agent(Checks, AGENTS, globals())
