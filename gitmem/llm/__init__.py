"""Asking a language model, through an API or a command."""
