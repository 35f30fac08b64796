"""The events that each provider's API streams for one scripted reply."""

import json
import shlex


def tools_of(request):
    items = request.get("input") if isinstance(request.get("input"), list) else []
    more = [tool for item in items for tool in item.get("tools", [])]
    tools = (request.get("tools") or []) + more
    listed = [it.get("functionDeclarations") or it.get("function_declarations") for it in tools]
    return [inner for tool, within in zip(tools, listed) for inner in within or [tool]]


def as_call(reply, request):
    """A command goes to whichever shell tool the agent has."""
    if "run" not in reply:
        return reply
    names = [tool.get("name") or tool.get("function", {}).get("name") for tool in tools_of(request)]
    if names == ["bash"]:  # mini-swe-agent's, which is really /bin/sh.
        reply = {"run": shlex.join(["bash", "-c", reply["run"]])} if "\n" in reply["run"] else reply
    for name in {"Bash", "bash", "run_shell_command"} & set(names):
        return {"tool": name, "input": {"command": reply["run"], "description": "A step"}}
    return {"tool": "exec_command", "input": {"cmd": reply["run"], "yield_time_ms": 30000}}


def responses(reply, number, tokens, model, request):
    reply = as_call(reply, request)
    if "tool" in reply:
        item = {"type": "function_call", "call_id": f"call_{number}", "name": reply["tool"]}
        item |= {"arguments": json.dumps(reply["input"]), "status": "completed"}
        item |= {"namespace": reply["namespace"]} if "namespace" in reply else {}
    else:
        content = [{"type": "output_text", "text": reply.get("say", ""), "annotations": []}]
        item = {"type": "message", "role": "assistant", "content": content}
    prompt = tokens["input"] + tokens["cache_read"] + tokens["cache_write"]
    cached = {"cached_tokens": tokens["cache_read"], "cache_write_tokens": tokens["cache_write"]}
    usage = {
        "input_tokens": prompt,
        "input_tokens_details": cached,
        "output_tokens": tokens["output"],
        "output_tokens_details": {"reasoning_tokens": min(5, tokens["output"])},
        "total_tokens": prompt + tokens["output"],
    }
    response = {"id": f"resp_{number}", "model": model, "created_at": 1}
    yield {"type": "response.created", "response": response}
    if "refuse" in reply:
        error = {"code": "cyber_policy", "message": reply["refuse"]}
        yield {"type": "response.failed", "response": {**response, "error": error}}
        return
    if request.get("generate") is not False:
        item = {"id": f"item_{number}", **item}
        begun = {**item, **({"arguments": ""} if "tool" in reply else {"content": []})}
        yield {"type": "response.output_item.added", "output_index": 0, "item": begun}
        if "tool" not in reply:
            place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
            yield {"type": "response.output_text.delta", **place, "delta": reply.get("say", "")}
        yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def messages(reply, number, tokens, model, request):
    reply = as_call(reply, request)
    text = reply.get("say") or reply.get("refuse") or "Next:"
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})]
    if "tool" in reply:
        call = {"type": "tool_use", "id": f"toolu_{number}", "name": reply["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply["input"])}
        blocks.append((call, delta))
    usage = {
        "input_tokens": tokens["input"],
        "cache_read_input_tokens": tokens["cache_read"],
        "cache_creation_input_tokens": tokens["cache_write"],
        "output_tokens": min(1, tokens["output"]),
    }
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = "refusal" if "refuse" in reply else "tool_use" if "tool" in reply else "end_turn"
    usage = {"output_tokens": tokens["output"]}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def chat(reply, number, tokens, model, request):
    reply = as_call(reply, request)
    tokens["cache_write"] = 0
    delta = {"role": "assistant", "content": reply.get("say", "Next:")}
    if "tool" in reply:
        function = {"name": reply["tool"], "arguments": json.dumps(reply["input"])}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        delta["tool_calls"] = [call]
    chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "model": model}
    yield {**chunk, "choices": [{"index": 0, "delta": delta}]}
    stop = "tool_calls" if "tool" in reply else "stop"
    yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}]}
    usage = {
        "prompt_tokens": tokens["input"] + tokens["cache_read"],
        "prompt_tokens_details": {"cached_tokens": tokens["cache_read"]},
        "completion_tokens": tokens["output"],
    }
    yield {**chunk, "choices": [], "usage": usage}


def gemini(reply, number, tokens, model, request):
    reply = as_call(reply, request)
    tokens["cache_write"] = 0
    part = {"text": reply.get("say", "")}
    if "tool" in reply:
        part = {"functionCall": {"name": reply["tool"], "args": reply["input"]}}
    usage = {
        "promptTokenCount": tokens["input"] + tokens["cache_read"],
        "cachedContentTokenCount": tokens["cache_read"],
        "candidatesTokenCount": tokens["output"] - 5,
        "thoughtsTokenCount": 5,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}


def unstreamed(api, events):
    """The one document that says what `events` do."""
    if api is chat:
        said, end, last = events
        choice = {**end["choices"][0], "message": said["choices"][0]["delta"]}
        del choice["delta"]
        return {**last, "object": "chat.completion", "created": 1, "choices": [choice]}
    if api is responses:
        output = [it["item"] for it in events if it["type"] == "response.output_item.done"]
        whole = {"object": "response", "status": "completed", "output": output}
        return events[-1]["response"] | whole
    if api is messages:
        message, end = events[0]["message"], events[-2]
        for begun, part in zip(events[1:-2:3], events[2:-2:3]):
            said = part["delta"]
            filled = {"input": json.loads(said["partial_json"])} if "partial_json" in said else None
            message["content"].append(begun["content_block"] | (filled or {"text": said["text"]}))
        return message | end["delta"] | {"usage": message["usage"] | end["usage"]}
    return events[0]


def api_of(path):
    apis = {"responses": responses, "messages": messages, "completions": chat}
    apis |= {"streamGenerateContent": gemini, "generateContent": gemini}
    return apis.get(path.split("?")[0].replace(":", "/").split("/")[-1])
