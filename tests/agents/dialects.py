"""The three wire formats that the agents speak, from the provider's side."""

import json
import uuid
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass
class Call:
    name: str
    arguments: Json | str  # text, for a tool that takes free-form input
    namespace: str = ""


@dataclass
class Reply:
    text: str = ""
    call: Call | None = None
    thinking: str = ""


@dataclass
class Usage:
    fresh: int = 0
    cached: int = 0
    output: int = 0
    thinking: int = 0  # part of the output


def fresh_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def pieces(text: str) -> list[str]:
    return [text[at : at + 2000] for at in range(0, len(text), 2000)]


class Messages:
    """Anthropic's. What is not read from the cache is written to it."""

    history = "messages"
    preamble = ("tools", "system")
    overloaded_status = 529
    writes_cache = True

    @staticmethod
    def tools(body: Json) -> dict[str, Json]:
        return {tool["name"]: tool for tool in body.get("tools", [])}

    @staticmethod
    def error(status: int) -> Json:
        kind = "rate_limit_error" if status == 429 else "overloaded_error"
        return {"type": "error", "error": {"type": kind, "message": "Overloaded" if status != 429 else "Rate limited"}}

    @staticmethod
    def whole(model: str, reply: Reply, usage: Usage) -> Json:
        content: list[Json] = []
        if reply.thinking:
            content.append({"type": "thinking", "thinking": reply.thinking, "signature": fresh_id("sig")})
        if reply.text:
            content.append({"type": "text", "text": reply.text})
        if reply.call:
            content.append({"type": "tool_use", "id": fresh_id("toolu"), "name": reply.call.name,
                            "input": reply.call.arguments})
        return {"id": fresh_id("msg"), "type": "message", "role": "assistant", "model": model, "content": content,
                "stop_reason": "tool_use" if reply.call else "end_turn", "stop_sequence": None,
                "usage": {"input_tokens": 0, "cache_creation_input_tokens": usage.fresh,
                          "cache_read_input_tokens": usage.cached, "output_tokens": usage.output}}

    @classmethod
    def stream(cls, model: str, reply: Reply, usage: Usage) -> list[Json]:
        message = cls.whole(model, reply, usage)
        opening = message | {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
        events = [{"type": "message_start", "message": opening}]
        for index, block in enumerate(message["content"]):
            kind = block["type"]
            if kind == "tool_use":
                blank = block | {"input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
            else:
                blank = {"type": kind, kind: ""}
                deltas = [{"type": f"{kind}_delta", kind: piece} for piece in pieces(block[kind])]
            if kind == "thinking":
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
            events.append({"type": "content_block_start", "index": index, "content_block": blank})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        return [*events, {"type": "message_delta", "delta": ending, "usage": message["usage"]}, {"type": "message_stop"}]

    @classmethod
    def failed_stream(cls, model: str, status: int) -> list[Json]:
        return [cls.error(status)]


class Responses:
    """OpenAI's."""

    history = "input"
    preamble = ("tools", "instructions")
    overloaded_status = 503
    writes_cache = False

    @staticmethod
    def tools(body: Json) -> dict[str, Json]:
        found = {}
        for holder in (body, *body.get("input", [])):
            for tool in holder.get("tools") or []:
                inner = [each | {"namespace": tool["name"]} for each in tool.get("tools", [])]
                found |= {each.get("name", each["type"]): each for each in inner or [tool]}
        return found

    @staticmethod
    def error(status: int) -> Json:
        if status == 429:
            return {"error": {"code": "rate_limit_exceeded", "message": "Rate limit reached. Please try again in 1s."}}
        return {"error": {"code": "server_error", "message": "The engine is currently overloaded."}}

    @staticmethod
    def whole(model: str, reply: Reply, usage: Usage) -> Json:
        output: list[Json] = []
        if reply.thinking:
            output.append({"type": "reasoning", "id": fresh_id("rs"), "encrypted_content": fresh_id("gAAAA") * 20,
                           "summary": [{"type": "summary_text", "text": reply.thinking}]})
        if reply.text:
            output.append({"type": "message", "id": fresh_id("msg"), "role": "assistant", "status": "completed",
                           "content": [{"type": "output_text", "text": reply.text, "annotations": []}]})
        if call := reply.call:
            item = {"id": fresh_id("fc"), "call_id": fresh_id("call"), "name": call.name, "status": "completed"}
            if call.namespace:
                item["namespace"] = call.namespace
            if isinstance(call.arguments, str):
                output.append(item | {"type": "custom_tool_call", "input": call.arguments})
            else:
                output.append(item | {"type": "function_call", "arguments": json.dumps(call.arguments)})
        prompt = usage.fresh + usage.cached
        return {"id": fresh_id("resp"), "object": "response", "model": model, "status": "completed", "output": output,
                "usage": {"input_tokens": prompt, "input_tokens_details": {"cached_tokens": usage.cached},
                          "output_tokens": usage.output, "output_tokens_details": {"reasoning_tokens": usage.thinking},
                          "total_tokens": prompt + usage.output}}

    @classmethod
    def stream(cls, model: str, reply: Reply, usage: Usage) -> list[Json]:
        response = cls.whole(model, reply, usage)
        events = [{"type": "response.created", "response": response | {"status": "in_progress", "output": [], "usage": None}}]
        for index, item in enumerate(response["output"]):
            events += [{"type": f"response.output_item.{stage}", "output_index": index, "item": item}
                       for stage in ("added", "done")]
        return [*events, {"type": "response.completed", "response": response}]

    @classmethod
    def failed_stream(cls, model: str, status: int) -> list[Json]:
        response = {"id": fresh_id("resp"), "object": "response", "model": model, "output": [], "usage": None}
        return [{"type": "response.created", "response": response | {"status": "in_progress"}},
                {"type": "response.failed", "response": response | {"status": "failed"} | cls.error(status)}]


class Gemini:
    """Google's."""

    history = "contents"
    preamble = ("tools", "systemInstruction")
    overloaded_status = 503
    writes_cache = False

    @staticmethod
    def tools(body: Json) -> dict[str, Json]:
        return {tool["name"]: tool for group in body.get("tools", []) for tool in group.get("functionDeclarations", [])}

    @staticmethod
    def error(status: int) -> Json:
        name, message = ("RESOURCE_EXHAUSTED", "Please retry in 1s.") if status == 429 else ("UNAVAILABLE", "The model is overloaded.")
        return {"error": {"code": status, "status": name, "message": message}}

    @staticmethod
    def whole(model: str, reply: Reply, usage: Usage) -> Json:
        parts: list[Json] = []
        if reply.thinking:
            parts.append({"text": reply.thinking, "thought": True})
        if reply.text:
            parts.append({"text": reply.text})
        if reply.call:
            parts.append({"functionCall": {"name": reply.call.name, "args": reply.call.arguments},
                          "thoughtSignature": uuid.uuid4().hex})
        prompt = usage.fresh + usage.cached
        return {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}],
                "modelVersion": model, "responseId": fresh_id("r"),
                "usageMetadata": {"promptTokenCount": prompt, "cachedContentTokenCount": usage.cached,
                                  "candidatesTokenCount": usage.output - usage.thinking,
                                  "thoughtsTokenCount": usage.thinking, "totalTokenCount": prompt + usage.output}}

    @classmethod
    def stream(cls, model: str, reply: Reply, usage: Usage) -> list[Json]:
        last = cls.whole(model, reply, usage)
        parts = last["candidates"][0]["content"]["parts"]
        earlier = [{"candidates": [{"content": {"role": "model", "parts": [part]}, "index": 0}], "modelVersion": model}
                   for part in parts[:-1]]
        del parts[:-1]
        return [*earlier, last]

    @classmethod
    def failed_stream(cls, model: str, status: int) -> list[Json]:
        """It has no error event: its failures are all statuses."""
        return []


Dialect = type[Messages] | type[Responses] | type[Gemini]
