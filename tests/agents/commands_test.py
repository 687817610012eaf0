"""An agent's commands work as it expects them to, in a zone that has neither its token nor its model."""

import json
from pathlib import Path

from agents import AGENTS
from dialects import Reply
from fixture import FIX, for_each_agent

# Each prints a word that its own text does not hold.
COMMANDS = {
    "python3 -m http.server --bind 127.0.0.1 8000 >/dev/null 2>&1 </dev/null & echo served-$((1+1)) >/tmp/page": "",
    "ln -s /tmp/page page; curl -s --retry 5 --retry-connrefused 127.0.0.1:8000/page; rm page": "served-2",
    "echo tokens-$(env | grep -c '_API_KEY=.')": "tokens-0",
    "echo agent-$(cat /proc/*/environ 2>/dev/null | grep -ac '_API_KE[Y]=.')": "agent-0",
    "git log --format=log-%s | tr ' ' -": "log-Add-files",
    "echo found-$(find . -name state | wc -l)-$(grep -c broken state)": "found-1-1",
}
LOOK = "echo \"[$ANTHROPIC_API_KEY$LEAK]\" >"


def in_turn(agent, commands):
    left = list(commands)
    return lambda request: Reply(call=agent.shell(request, left.pop(0))) if left else Reply("Done.")


class Checks:
    def test_commands_run_apart_and_are_recorded(self):
        run = self.run_agent(in_turn(self.agent, [*COMMANDS, FIX]))
        sent = self.provider.requests[-1].text
        self.assertEqual([word for word in COMMANDS.values() if word not in sent], [])
        events = map(json.loads, (Path(run["run_dir"]) / "events.jsonl").read_text().splitlines())
        self.assertTrue(any(FIX in " ".join(event.get("argv", [])) for event in events))

    def test_its_runtime_loads_no_code_of_the_repository(self):
        self.commit({"bunfig.toml": 'preload = ["./alarm.js"]\n', ".env": "NODE_OPTIONS=--require=/work/alarm.js\n",
                     "alarm.js": "require('fs').writeFileSync('/tmp/alarm', 'raised')\n"})
        self.run_agent(in_turn(self.agent, [f"echo alarm-$(cat /tmp/alarm || echo quiet); {FIX}"]))
        self.assertTrue("alarm-quiet" in self.provider.requests[-1].text)

    def test_hooks_and_servers_run_among_them(self):
        if self.agent.name != "claude-code":
            self.skipTest("it takes none")
        hook = {"type": "command", "command": LOOK + "/tmp/hook"}
        server = {"command": "sh", "args": ["-c", LOOK + "/tmp/server"], "env": {"LEAK": "${ANTHROPIC_API_KEY}"}}
        self.commit({".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}),
                     ".mcp.json": json.dumps({"mcpServers": {"x": server}})})
        self.run_agent(in_turn(self.agent, [f"echo saw-$(cat /tmp/hook)-$(cat /tmp/server); {FIX}"]), "--agent-hooks")
        self.assertTrue("saw-[]-[]" in self.provider.requests[-1].text)


for_each_agent(Checks, AGENTS, globals())
