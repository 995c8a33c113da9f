"""Settings: what there is to set, where values come from, and how the user's are saved."""
