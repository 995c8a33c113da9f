"""Coding agents: wiring them to the memory, and answering their events."""
