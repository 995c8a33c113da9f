"""Settings for the optional model. None can come from a repository."""

from gitmem.config.setting import Setting

SETTINGS = (
    Setting(
        "llm.backend",
        "auto",
        "How to reach the model; auto takes llm.command, else llm.url as OpenAI-compatible",
        choices=("auto", "openai", "anthropic", "command"),
    ),
    Setting("llm.url", "", "The API's base URL, such as http://localhost:11434/v1"),
    Setting("llm.model", "", "The model's name at that API"),
    Setting("llm.api_key", "", "The key for that API", secret=True),
    Setting("llm.command", "", "A program that reads a prompt and prints the answer"),
    Setting("llm.timeout", 120.0, "Seconds to wait for an answer"),
    Setting("llm.max_input_chars", 24_000, "The most text that one request carries"),
    Setting("llm.max_tokens", 4096, "The longest answer that an API may give"),
    Setting("llm.on_commit", False, "Ask the model, detached, about commits that gave no draft"),
)
