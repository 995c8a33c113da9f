"""Transcript files in the shapes that each host writes."""

import json


def claude(role, content, **flags):
    return {"type": role, "message": {"role": role, "content": content}, **flags}


def codex(role, text):
    block = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
    payload = {"type": "message", "role": role, "content": [block]}
    return {"type": "response_item", "payload": payload}


def zcode(role, content):
    return {"role": role, "content": content}


def write_transcript(folder, *records):
    path = folder / "talk.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return str(path)
