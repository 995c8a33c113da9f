"""The Hindsight server: what is sent to it, how it gets there, and what comes back."""
