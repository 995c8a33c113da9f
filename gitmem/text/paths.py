"""What kind of file a path names, judged by the path alone."""

import re

MARKDOWN = (".md", ".markdown", ".mdx")
# The markup that gitmem can read.
PAGES = (*MARKDOWN, ".rst", ".adoc", ".asciidoc")
# Markdown under the names that editors give to their rules for agents.
RULE_FILES = (".mdc", ".cursorrules", ".clinerules", ".windsurfrules")

# These are compiled on first use, since every commit imports this module.
_FOREIGN = (
    r"(?i)(?:^|/)_*(?:vendor(?:ed)?|node_modules|(?:third|3rd)[_-]?party|site-packages|\.yarn"
    r"|test[_-]?data|fixtures?|cassettes|(?<=__)snapshots|versioned_docs|\.pensieve)_*/"
)
_SAMPLE = r"(?i)(?:^|/)(?:(?:\w+[_-])?tests?|examples?|samples?|_?templates?)/"
_TEST = (
    r"(?i)(?:^|/)(?:tests?|t|testing|__tests__|spec|e2e)/"
    r"|(?:(?:^|/)test_|[_.]test\.|\.spec\.)[^/]*$"
)
_SUPPORT = (
    r"(?i)(?:^|/)(?:docs?|documentation|examples?|\.github|\.circleci|ci|benches|benchmarks"
    r"|playground)/|(?<!cmakelists)(?<!requirements)\.txt$"
)
_GENERATED = (
    r"(?i)(?:^|/)(?:deps|dist|_*generated_*)/|(?:\.lock(?:b|file)?|-lock\.(?:json|yaml)|go\.sum"
    r"|shrinkwrap\.json|\.min\.(?:js|css)|\.map|\.snap|\.pot?|\.g\.dart|\.designer\.cs"
    r"|\.pb\.(?:go|cc|h)|_pb2(?:_grpc)?\.py|(?:\.gen|_generated)\.go)$"
)
_RELEASE_NOTES = (
    r"(?i)(?:^|/)(?:(?:changelog\.d|\.changeset|relnotes|release[_-]?notes)/"
    r"|(?:change(?:log|s)|history|news|release[_-]?notes)(?:\.(?:[^/]*\.)?(?:mdx?|rst|txt|adoc))?$)"
)
_MANIFEST = (
    r"(?i)(?:^|/)(?:pyproject\.toml|setup\.(?:py|cfg)|tox\.ini|requirements[^/]*\.(?:txt|in)"
    r"|(?:package|tsconfig|composer)\.json|cargo\.toml|go\.mod|pom\.xml|build\.gradle(?:\.kts)?"
    r"|mix\.exs|pubspec\.yaml|cmakelists\.txt|(?:pip|gem|make|just)file|[^/]*\.(?:gemspec|csproj)"
    r"|\.pre-commit-config\.yaml|\.gitignore)$"
)


def extension(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def is_markdown(path: str) -> bool:
    return path.lower().endswith(MARKDOWN)


def is_prose(path: str) -> bool:
    return path.lower().endswith(PAGES + RULE_FILES)


def is_foreign(path: str) -> bool:
    """Whether it is a vendored copy, test data or the store, and so not the project's work."""
    return re.search(_FOREIGN, path) is not None


def is_sample(path: str) -> bool:
    """Whether it lies among tests, examples or templates, and so may describe another project."""
    return re.search(_SAMPLE, path) is not None


def is_test(path: str) -> bool:
    return re.search(_TEST, path) is not None


def is_support(path: str) -> bool:
    """Whether it is a test, documentation or CI, and so not part of the product."""
    return is_prose(path) or is_test(path) or re.search(_SUPPORT, path) is not None


def is_authored(path: str) -> bool:
    """Whether the team wrote it: it is not foreign, not generated, and not a release note."""
    return not (is_foreign(path) or re.search(_GENERATED, path) or re.search(_RELEASE_NOTES, path))


def is_manifest(path: str) -> bool:
    """Whether it lists dependencies and settings, and so changes for every kind of reason."""
    return re.search(_MANIFEST, path) is not None
