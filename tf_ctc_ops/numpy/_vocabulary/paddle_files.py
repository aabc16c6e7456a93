"""Reads the configuration that PaddleOCR exports with a recogniser."""

from typing import Any

from tf_ctc_ops._base import files
from tf_ctc_ops.numpy._vocabulary.token_list import TokenList


def from_classes(tokens: list[str]) -> TokenList:
    """Some dictionaries have a space already, and PaddleOCR trains on the one that it appends."""
    return TokenList(
        tokens,
        blank_index=0,
        word_separator=" " if " " in tokens else None,
        convention="plain",
        is_complete=True,
        rules={"last_duplicate_wins": True},
    )


def from_config(config: Any) -> TokenList:
    step = config.get("PostProcess") if isinstance(config, dict) else None
    if not isinstance(step, dict):
        raise ValueError("this is not PaddleOCR's inference.yml; give the model's list of tokens")
    if "CTC" not in step.get("name", "CTC"):
        raise ValueError(f"its PostProcess is {step['name']}, so this is no CTC recogniser")
    tokens = step.get("character_dict")
    if not isinstance(tokens, list) or not all(isinstance(x, str) for x in tokens):
        raise ValueError(
            "it lists no character_dict. If it is a training configuration, read the file at its "
            "character_dict_path, with add_blank=True, and add_space=True for use_space_char"
        )
    if not isinstance(general := config.get("Global") or {}, dict):
        raise ValueError(f"its Global should have settings, but is {general!r:.60}")
    has_space = (general | step).get("use_space_char", True)
    return from_classes(
        ["<blank>", *tokens, *" " * (str(has_space).lower() not in ("false", "no"))]
    )


def read_yaml(path: str) -> TokenList:
    try:
        import yaml
    except ImportError as error:
        raise ImportError(f"reading {path} needs PyYAML: pip install pyyaml") from error
    try:
        # This loader keeps each value as text, where others would make 7 a number and ~ nothing.
        return from_config(yaml.load(files.read_text(path), yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise ValueError(f"this is not valid YAML: {error}") from None
