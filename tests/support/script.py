"""Which step answers a request: a keyed one, then the next in order, then a default."""

from collections import defaultdict, deque

from .replies import finishes, ledger, opening, picks, says, says_json

DEFAULT_TEXT = "Here is my reply."


class Script:
    def __init__(self):
        self.in_order = deque()
        self.keyed = defaultdict(deque)
        self.standing = {}
        self._has_picked = False

    def answer(self, request):
        step = self._scripted(request)
        if callable(step):
            step = step(request)
        if step is None:
            step = self._default(request)
        if isinstance(step, str):
            step = says(step)
        if request.schema == "speaker_choice":
            self._has_picked = '"finished": true' not in step.text
        return step

    def _scripted(self, request):
        known = [key for key in [*self.keyed, *self.standing] if key]
        for key in [request.schema, *(key for key in known if key in request.system)]:
            if self.keyed.get(key):
                return self.keyed[key].popleft()
            if key in self.standing:
                return self.standing[key]
        return self.in_order.popleft() if self.in_order else self.standing.get("")

    def _default(self, request):
        schema = request.reply_format.get("schema", {})
        name = _first_option(schema)
        match request.schema:
            case None:
                return DEFAULT_TEXT
            case "speaker_choice":
                return picks(name) if name and not self._has_picked else finishes()
            case "progress_ledger":
                return ledger(name, done=True)
            case "opening":
                return opening(name)
        return says_json(_example(schema))


def _first_option(schema):
    if isinstance(schema, dict) and "enum" in schema:
        return schema["enum"][0]
    children = schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ()
    return next(filter(None, map(_first_option, children)), "")


def _example(schema):
    if "properties" in schema:
        return {name: _example(field) for name, field in schema["properties"].items()}
    plain = {"boolean": True, "integer": 1, "number": 1, "array": []}
    return _first_option(schema) or plain.get(str(schema.get("type")), "Yes.")
