"""How each provider departs from plain Chat Completions, as its documentation and its users' reports describe."""

import re
import secrets

from .replies import fails
from .wire import ChatWire, halves, words

# What a model could hold, as opposed to what a local server runs it with.
TRAINED_CONTEXT = 131_072


class OpenAI(ChatWire):
    def objection(self, request):
        body = request.body
        if request.is_responses:
            return self._responses_objection(body)
        if "tools" in body:
            return fails(400, "Function tools are not supported here. Use /v1/responses.", param="reasoning_effort")
        if "max_tokens" in body:
            return fails(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return None

    def _responses_objection(self, body):
        if None in body.values() or body.keys() & {"n", "stop", "max_tokens", "stream_options"}:
            return fails(400, "Unsupported parameter.")
        if any(item.get("type") == "reasoning" and "encrypted_content" not in item for item in body["input"]):
            return fails(404, "Item not found. Items are not persisted when `store` is set to false.")
        return None


class Azure(ChatWire):
    """A deployment with an api-version."""

    def objection(self, request):
        if not re.fullmatch(r"/openai/deployments/[^/]+/chat/completions", request.path):
            return fails(404, "Resource not found")
        if "api-version" not in request.query or "api-key" not in request.headers:
            return fails(401, "Access denied due to missing subscription key.")
        return None

    def start(self, step):
        yield {"id": "", "choices": [], "prompt_filter_results": [{"prompt_index": 0}]}
        yield from super().start(step)

    def end(self, step, request):
        *events, done = super().end(step, request)
        yield from events
        yield {"id": "", "choices": [{"index": 0, "finish_reason": None, "content_filter_results": {}}]}
        yield done


class Anthropic(ChatWire):
    def listed(self, model):
        return {"id": model, "max_input_tokens": 200_000, "max_tokens": 64_000}

    def objection(self, request):
        if "temperature" in request.body:
            return fails(400, "`temperature` is deprecated for this model.", type="invalid_request_error")
        return None


class Gemini(ChatWire):
    SIGNATURE = {"google": {"thought_signature": "signed"}}
    # What Gemini documents for calls that it did not make itself.
    UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}

    def objection(self, request):
        first_calls = [message["tool_calls"][0] for message in request.messages if "tool_calls" in message]
        if any(call.get("extra_content") not in (self.SIGNATURE, self.UNSIGNED) for call in first_calls):
            return fails(400, "Function call is missing a thought_signature.", code=400)
        if request.tools and request.schema:
            return fails(400, "Function calling with a response mime type is unsupported.", code=400)
        return None

    def error_body(self, error):
        return [{"error": error}]

    def reasoning(self, text):
        return (self.text(piece) for piece in halves(f"<thought>{text}</thought>"))

    def tool_calls(self, calls):
        for position, (name, arguments) in enumerate(calls):
            yield self.chunk({"tool_calls": [{"id": "", "function": {"name": name, "arguments": arguments}}]})
            if position == 0:
                yield self.chunk({"tool_calls": [{"extra_content": self.SIGNATURE}]})

    def finish_reason(self, step):
        return step.finish or "stop"


class OpenRouter(ChatWire):
    def listed(self, model):
        return {"id": model, "context_length": 65_536}

    def objection(self, request):
        details = [detail for message in request.messages for detail in message.get("reasoning_details", [])]
        if any("signature" not in detail for detail in details):
            return fails(400, "Invalid `signature` in `thinking` block", code=400)
        return None

    def start(self, step):
        yield ": OPENROUTER PROCESSING"
        yield from super().start(step)

    def reasoning(self, text):
        block = {"type": "reasoning.text", "index": 0}
        for word in words(text):
            yield self.chunk({"reasoning": word, "reasoning_details": [{**block, "text": word}]})
        yield self.chunk({"reasoning_details": [{**block, "signature": "signed"}]})

    def error_event(self, error):
        return {**self.chunk({"content": ""}, "error"), "error": {"code": 502, **error}}


class DeepSeek(ChatWire):
    def objection(self, request):
        if request.schema:
            return fails(400, "This response_format type is unavailable now")
        if any("tool_calls" in message and "reasoning_content" not in message for message in request.messages):
            return fails(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")
        return None

    def usage(self, read, written, cached=0):
        return {"prompt_tokens": read, "completion_tokens": written, "prompt_cache_hit_tokens": cached}


class Mistral(ChatWire):
    def listed(self, model):
        return {"id": model, "max_context_length": 32_768}

    def objection(self, request):
        fields = {*request.body, *(field for message in request.messages for field in message)}
        fields |= {field for call in request.tool_calls for field in call}
        unknown = {"max_completion_tokens", "stream_options", "reasoning_content", "reasoning_details", "extra_content"}
        if extra := sorted(fields & unknown):
            return fails(422, {"detail": [{"type": "extra_forbidden", "loc": ["body", extra[0]]}]})
        if not all(re.fullmatch(r"[A-Za-z0-9]{9}", call["id"]) for call in request.tool_calls):
            return fails(400, "Tool call id must be a-z, A-Z, 0-9, with a length of 9.")
        return None

    def error_body(self, error):
        return {"object": "error", **error}

    def call_id(self):
        return secrets.token_hex(5)[:9]

    def reasoning(self, text):
        yield self.chunk({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]})

    def end(self, step, request):
        yield from self.tool_calls(step.tool_calls)
        yield {**self.chunk({}, self.finish_reason(step)), "usage": step.usage and self.usage(*step.usage)}


class Qwen(ChatWire):
    """Its template has already opened the tag."""

    def reasoning(self, text):
        return (self.text(piece) for piece in [*words(text), "\n</th", "ink>\n\n"])


class Gemma(ChatWire):
    def objection(self, request):
        return fails(400, "System role not supported") if request.system else None


class Ollama(ChatWire):
    """Old releases give no `context`. A proxy in front may let no more than /v1 through."""

    def __init__(self, context=4096, behind_proxy=False):
        self.context = context
        self.behind_proxy = behind_proxy
        self.loaded = {}

    def listed(self, model):
        return {"id": f"{model}:latest", "owned_by": "library"}

    def own_api(self, path, body, models):
        if self.behind_proxy:
            return None
        if path == "/api/generate" and body["model"].lower() in models:
            assert "prompt" not in body
            self.loaded[f"{body['model'].lower()}:latest"] = self.context
            return {"model": body["model"], "response": "", "done": True, "done_reason": "load"}
        if path == "/api/ps":
            sizes = {name: {"context_length": size} if size else {} for name, size in self.loaded.items()}
            return {"models": [{"name": name, "model": name, **size} for name, size in sizes.items()]}
        return None

    def chunk(self, delta, finish=None):
        return super().chunk(delta, finish) | {"system_fingerprint": "fp_ollama"}

    def reasoning(self, text):
        return (self.text(piece) for piece in ["<think>\n", *words(text), "\n</think>", "\n\n"])

    def tool_calls(self, calls):
        for name, arguments in calls:
            call = {"index": 0, "id": self.call_id(), "function": {"name": name, "arguments": arguments}}
            yield self.chunk({"tool_calls": [call]})


class LMStudio(ChatWire):
    def __init__(self, context=8192):
        """With no `context`, the model is not loaded."""
        self.state = {"state": "loaded", "loaded_context_length": context} if context else {"state": "not-loaded"}

    def own_api(self, path, body, models):
        if path == "/api/v0/models":
            return {"data": [{"id": model, "max_context_length": TRAINED_CONTEXT, **self.state} for model in models]}
        return None if path.startswith("/v1/") else {"error": f"Unexpected endpoint or method. (GET {path})"}

    def objection(self, request):
        if request.body.get("response_format", {}).get("type") == "json_object":
            return fails(400, "'response_format.type' must be 'json_schema'")
        return None

    def error_body(self, error):
        return {"error": error["message"]}


class VLLM(ChatWire):
    def __init__(self, tool_parser=True):
        self.tool_parser = tool_parser

    def listed(self, model):
        return {"id": model, "owned_by": "vllm", "max_model_len": 24_000}

    def objection(self, request):
        if request.tools and not self.tool_parser:
            return fails(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set')
        return None

    def reasoning(self, text):
        return (self.chunk({"reasoning": word}) for word in words(text))


class LlamaCpp(ChatWire):
    def listed(self, model):
        return {"id": model, "owned_by": "llamacpp", "meta": {"n_ctx_train": TRAINED_CONTEXT}}

    def own_api(self, path, body, models):
        return {"default_generation_settings": {"n_ctx": 16_384}} if path == "/props" else None

    def objection(self, request):
        if request.images:
            return fails(500, "image input is not supported - hint: you may need to provide the mmproj", code=500)
        return None


# Each dialect with the fields of an LLM configuration that speaks it.
DIALECTS = {
    OpenAI: {"provider": "openai", "wire_format": "responses"},
    Azure: {"provider": "azure_deployment", "api_version": "2024-10-21"},
    Anthropic: {"provider": "anthropic"},
    Gemini: {"provider": "gemini"},
    OpenRouter: {"provider": "openrouter"},
    DeepSeek: {},
    Mistral: {},
    Qwen: {},
    Gemma: {"fold_system_message": True},
    Ollama: {"provider": "ollama"},
    LMStudio: {"provider": "lm_studio"},
    VLLM: {"provider": "vllm"},
    LlamaCpp: {"provider": "llama_cpp"},
}


def fields_for(provider):
    """The fields of an LLM configuration for this server, in whichever dialect it plays."""
    address = provider.origin if isinstance(provider.dialect, Azure) else provider.url
    usual = {"base_url": address, "model": "test-model", "api_key": "sk-test-key"}
    return usual | DIALECTS.get(type(provider.dialect), {})
