"""A long conversation with all that real ones have, after which bulkhead's charge must match the provider's bill."""

import itertools
import json
import random
import struct
import sys
import zlib

from agents import AGENTS, Agent
from dialects import Reply
from fixture import FIX, for_each_agent
from provider import IMAGE, Failure, Request

CALLS = 60
MOST_CALLS = 150
TASK = "Look into subtask-marker."
FAILURES = {12: Failure(rate_limit=True, in_stream=True), 20: Failure(rate_limit=False, in_stream=True),
            28: Failure(rate_limit=False, in_stream=False)}
WORDS = "the a parser reads each line and then returns its value while tests compare every result with what was wanted".split()


def picture(side: int = 200) -> bytes:
    """A PNG of noise, which no agent can make much smaller."""
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + random.Random(row).randbytes(3 * side) for row in range(side))
    return (b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
            + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b""))


def prose(size: int, seed: int) -> str:
    return " ".join(random.Random(seed).choices(WORDS, k=size // 4))[:size]


class Conversation:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.requests = itertools.count(1)
        self.steps = 0
        self.failures = 0
        self.delegated = 0
        self.sub_agent_calls = 0
        self.compactions = 0
        self.first_loop_check = 0
        self.fixed = False

    def __call__(self, request: Request) -> Reply | Failure:
        if failure := FAILURES.get(next(self.requests)):
            self.failures += 1
            return failure
        if any(words in request.text for words in self.agent.compaction_words):
            self.compactions += 1
            return Reply("<summary><state_snapshot>Still working on goal-marker.</state_snapshot></summary>")
        if not request.tools:
            return self.loop_check_reply()
        return self.main_reply(request) if "goal-marker" in request.text else self.sub_agents_reply(request)

    def loop_check_reply(self) -> Reply:
        """Gemini CLI compacts only up to a user's message, and unattended its only one is a warning of a loop."""
        self.first_loop_check = self.first_loop_check or self.steps
        return Reply(json.dumps({"unproductive_state_analysis": "It may repeat itself.",
                                 "unproductive_state_confidence": int(self.steps == self.first_loop_check)}))

    def sub_agents_reply(self, request: Request) -> Reply:
        self.sub_agent_calls += 1
        if "read-marker" in request.text:
            return self.agent.report(request, "It is finding-marker.")
        return Reply(call=self.agent.read(request, "/work/notes.txt"), thinking=prose(300, self.sub_agent_calls))

    def main_reply(self, request: Request) -> Reply:
        self.steps += 1
        agent, step = self.agent, self.steps
        call = None
        if self.fixed:
            return Reply("Done.")
        if step >= MOST_CALLS or (step >= CALLS and self.compactions):
            self.fixed = True
            call = agent.shell(request, FIX)
        elif step == 3:
            call = agent.look(request, "/work/picture.png")
        elif step in (5, 15):
            call = agent.delegate(request, TASK)
            self.delegated += call is not None
        elif step in (6, 16):
            call = agent.wait(request)
        # Once it has been compacted, the conversation need not grow fast any more.
        return Reply(prose(200 if self.compactions else agent.growth, step),
                     call or agent.shell(request, f"seq {step}000 {step}200"), thinking=f"thought-marker {prose(600, -step)}")


class Checks:
    def test_the_charge_is_the_providers_bill(self):
        self.commit({"picture.png": picture(), "notes.txt": "read-marker\n"})
        script = Conversation(self.agent)
        run = self.run_agent(script, "--budget-usd", "200")
        requests, charge, bill = self.provider.requests, run["cost"]["usd"], self.provider.tally()
        print(f"{self.version}: {len(requests)} calls, charged ${charge:.4f}, billed ${bill:.4f}", end=" ", file=sys.stderr)

        self.assertGreaterEqual(script.steps, CALLS)
        self.assertEqual(script.failures, len(FAILURES))
        self.assertTrue(script.compactions, "it never compacted")
        self.assertTrue(any(IMAGE.search(request.text) for request in requests), "it sent no image")
        self.assertTrue(any(word in request.text for request in requests for word in ("thought-marker", "thoughtSignature")),
                        "it sent no thinking back")
        self.assertGreaterEqual(script.sub_agent_calls, 2 * script.delegated)
        if script.delegated:
            self.assertTrue(any("finding-marker" in request.text and "goal-marker" in request.text for request in requests),
                            "no sub-agent reported back")
        self.assertEqual(len({request.model for request in requests}), 1, "a side task went to another model")
        usages = [usage for _, usage in self.provider.billed]
        self.assertGreater(sum(usage.cached for usage in usages), 3 * sum(usage.fresh for usage in usages),
                           "its prompts defeat the provider's cache")
        self.assertAlmostEqual(charge, bill, delta=0.05 * bill)


for_each_agent(Checks, AGENTS, globals())
