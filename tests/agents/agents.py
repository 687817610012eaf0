"""How a model asks each agent program for the same few things."""

import json

from dialects import Call, Reply
from provider import Request


class Agent:
    name: str
    package: str
    provider: str
    model = ""  # empty: its own choice
    # What each reply adds to the conversation, so that it outgrows the model's window within 60 calls.
    growth = 12_000
    compaction_words: tuple[str, ...]
    ready: str  # on the screen once its interface takes a message
    leaving = "/quit"

    def shell(self, request: Request, command: str) -> Call:
        raise NotImplementedError

    def read(self, request: Request, path: str) -> Call:
        raise NotImplementedError

    def look(self, request: Request, path: str) -> Call:
        return self.read(request, path)

    def use_skill(self, request: Request, name: str) -> Call | None:
        """Nothing for an agent that reads a skill like any file."""
        return None

    def delegate(self, request: Request, task: str, role: str = "") -> Call | None:
        """Nothing for an agent with no sub-agents."""
        return None

    def wait(self, request: Request) -> Call | None:
        """For an agent whose sub-agents work in the background."""
        return None

    def report(self, request: Request, text: str) -> Reply:
        """A sub-agent's last reply."""
        return Reply(text)


class ClaudeCode(Agent):
    name, package, provider, model = "claude-code", "@anthropic-ai/claude-code", "anthropic", "claude-sonnet-4-6"
    compaction_words = ("create a detailed summary of the conversation",)
    ready, leaving = "bypass permissions on", "/exit"

    def shell(self, request, command):
        return Call("Bash", {"command": command})

    def read(self, request, path):
        return Call("Read", {"file_path": path})

    def use_skill(self, request, name):
        return Call("Skill", {"skill": name})

    def delegate(self, request, task, role=""):
        return Call("Agent", {"description": "Look into it", "prompt": task, "subagent_type": role or "Explore",
                              "model": "haiku", "run_in_background": False})


class Codex(Agent):
    name, package, provider = "codex", "@openai/codex", "openai"
    growth = 20_000
    compaction_words = ("CONTEXT CHECKPOINT COMPACTION",)
    ready = "Ask Codex"

    @staticmethod
    def tool(request, name, arguments):
        if name in request.tools:
            return Call(name, arguments, request.tools[name].get("namespace", ""))
        # Its newer models write a script that calls the tools.
        show = "image" if name == "view_image" else "text"
        return Call("exec", f"{show}(await tools.{name}({json.dumps(arguments)}))", request.tools["exec"].get("namespace", ""))

    def shell(self, request, command):
        return self.tool(request, "exec_command", {"cmd": command})

    def read(self, request, path):
        return self.shell(request, f"cat {path}")

    def look(self, request, path):
        return self.tool(request, "view_image", {"path": path})

    def delegate(self, request, task, role=""):
        arguments = {"task_name": f"task_{len(request.items)}", "message": task, "fork_turns": "none"}
        return self.tool(request, "spawn_agent", arguments | ({"agent_type": role} if role else {}))

    def wait(self, request):
        return self.tool(request, "wait_agent", {"timeout_ms": 30_000})


class Opencode(Agent):
    name, package, provider, model = "opencode", "opencode-ai", "anthropic", "claude-sonnet-4-5"
    compaction_words = ("summarization",)
    ready, leaving = "Ask anything", "/exit"

    def shell(self, request, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def read(self, request, path):
        return Call("read", {"filePath": path})

    def use_skill(self, request, name):
        return Call("skill", {"name": name})

    def delegate(self, request, task, role=""):
        return Call("task", {"description": "Look into it", "prompt": task, "subagent_type": role or "general"})


class GeminiCli(Agent):
    name, package, provider, model = "gemini-cli", "@google/gemini-cli", "gemini", "gemini-3.8-flash"
    growth = 40_000
    compaction_words = ("distilling chat history",)
    ready = "Type your message"

    def shell(self, request, command):
        return Call("run_shell_command", {"command": command})

    def read(self, request, path):
        return Call("read_file", {"file_path": path})

    def use_skill(self, request, name):
        return Call("activate_skill", {"name": name})

    def delegate(self, request, task, role=""):
        return Call("invoke_agent", {"agent_name": role or "codebase_investigator", "prompt": task})

    def report(self, request, text):
        wanted = request.tools["complete_task"]
        name = (wanted.get("parameters") or wanted["parametersJsonSchema"])["required"][0]
        findings = {"SummaryOfFindings": text, "ExplorationTrace": [], "RelevantLocations": []}
        return Reply(call=Call("complete_task", {name: findings if name == "report" else text}))


class Pi(Agent):
    name, package, provider, model = "pi", "@earendil-works/pi-coding-agent", "anthropic", "claude-haiku-4-5"
    compaction_words = ("context summarization assistant",)
    ready = model

    def shell(self, request, command):
        return Call("bash", {"command": command})

    def read(self, request, path):
        return Call("read", {"path": path})


AGENTS = [ClaudeCode(), Codex(), Opencode(), GeminiCli(), Pi()]
