"""The model of tests/fleet_node.sh: model.py ADDRESS PORT, with tests/agents on PYTHONPATH.

It tells each agent to wait at its first call, if that agent offers to, and to finish at any other. It prints who
called, and with which keys. Claude Code is given one command to run.
"""

import sys

from dialects import Call, Reply
from provider import Provider, Request

heard: set[str] = set()


def answer(request: Request) -> Reply:
    if "Bash" in request.tools:
        return Reply("Done.") if "tool_result" in request.text else Reply(call=Call("Bash", {"command": "touch done"}))
    caller: str = request.body["messages"][0]["content"]
    print(caller.split()[0], *sorted(provider.keys), flush=True)
    waits = caller not in heard and "can wait" in caller
    heard.add(caller)
    return Reply("wait" if waits else "finish")


provider = Provider(answer, (sys.argv[1], int(sys.argv[2])))
provider.serve_forever()
