"""Settings for the Hindsight server. None can come from a repository."""

from gitmem.config.setting import Setting

SETTINGS = (
    Setting(
        "hindsight.api_url", "", "The server", env="HINDSIGHT_API_URL", zcode="hindsightApiUrl"
    ),
    Setting(
        "hindsight.api_token",
        "",
        "The server's key",
        env="HINDSIGHT_API_TOKEN",
        zcode="hindsightApiToken",
        secret=True,
    ),
)
