"""A loopback stand-in for an OpenAI-compatible model, which the settings point to."""

import itertools
import json
from contextlib import contextmanager

from tests.support.http import reply, serve


def completion(content, finish_reason="stop", **message):
    text = content if isinstance(content, str | None) else json.dumps(content)
    message = {"role": "assistant", "content": text, **message}
    return reply(200, {"choices": [{"message": message, "finish_reason": finish_reason}]})


@contextmanager
def model_answering(monkeypatch, *answers):
    """Each answer is text, an object or a fault from `tests.support.http`. The last repeats."""
    script = itertools.chain(answers, itertools.repeat(answers[-1]))

    def handler(request):
        answer = next(script)
        return answer if callable(answer) else completion(answer)

    with serve(handler) as server:
        monkeypatch.setenv("GITMEM_LLM_URL", server.url)
        yield server


def material_of(request):
    """What a request carried besides our instructions."""
    return request.body["messages"][-1]["content"]
