"""From a change or a conversation to a draft."""
