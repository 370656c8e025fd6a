"""Parsing of YAML and JSON text into settings, without YAML's lossy type inference.

YAML 1.1 reads 007 as 7, 2027_01_08 as 20270108, 5.000 as 5.0 and 1e-3 as a string. Here an unquoted scalar
is converted only if that loses nothing. Any other stays text, and the setting's field type parses it.
Values under `options` have no field type, so they follow YAML 1.2, and ambiguous ones are rejected.
"""

import json
import re
from contextlib import suppress
from typing import Any

import yaml

from wallcross.errors import WallcrossError

_UNQUOTED_TAG = "!unquoted"
_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "false": False}
_DIGITS = r"(?:\d{1,3}(?:_\d{3})+|\d+)"
_INTEGER = re.compile(rf"[-+]?(?:{_DIGITS}|0x[\da-f]+|0o[0-7]+|0b[01]+)")
_FLOAT = re.compile(rf"[-+]?(?:(?:{_DIGITS}(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|\.inf|\.nan)")
# YAML 1.1 and 1.2 disagree on these.
_AMBIGUOUS = re.compile(r"yes|no|on|off|[-+]?0\d+|[-+]?\d+(?::[0-5]?\d)+")


class _Loader(yaml.SafeLoader):  # type: ignore[misc]  # PyYAML has no type stubs here
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is yaml.ScalarNode and implicit[0] and value != "<<":
            return _UNQUOTED_TAG
        return super().resolve(kind, value, implicit)


def parse_settings_text(text: str, source: str, key: str | None = None) -> Any:
    """Parse one YAML or JSON document.

    Args:
        text: The document.
        source: The file or option that error messages name.
        key: The setting that the document is the value of, or None for a whole config.

    Raises:
        WallcrossError: If `text` is malformed, repeats a key, or holds an ambiguous option.
    """
    with suppress(ValueError, RecursionError):
        json.loads(text)
        text = text.replace("\t", " ")  # JSON is YAML, except for indentation by tabs
    try:
        loader = _Loader(text)
        node = loader.get_single_node()
        return None if node is None else _convert_node(node, loader, source, (key,) if key else ())
    except yaml.YAMLError as error:
        raise WallcrossError(f"Cannot read {source}: {error}") from None
    except RecursionError:
        raise WallcrossError(f"Cannot read {source}: it is nested too deeply, or contains itself.") from None


def _convert_node(node: yaml.Node, loader: _Loader, source: str, keys: tuple[str, ...]) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [_convert_node(item, loader, source, keys) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        mapping: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for key_node, value_node in node.value:
            key, line = key_node.value, key_node.start_mark.line + 1
            if not isinstance(key, str):
                raise WallcrossError(f"{source}, line {line}: a key must be a name, not a list or mapping.")
            if key in lines:
                raise WallcrossError(f"{source} sets {key} twice, on lines {lines[key]} and {line}.")
            if (
                "options" in keys
                and node.flow_style
                and value_node.tag == _UNQUOTED_TAG
                and not value_node.value
            ):
                raise WallcrossError(
                    f"{source}, line {line}: the option {key!r} has no value. "
                    "Write {key: value}, with a space after the colon."
                )
            lines[key] = line
            if key != "<<":
                mapping[key] = _convert_node(value_node, loader, source, (*keys, key))
                continue
            merged = _convert_node(value_node, loader, source, keys)
            for defaults in merged if isinstance(merged, list) else [merged]:
                if not isinstance(defaults, dict):
                    raise WallcrossError(f"{source}, line {line}: << must be followed by a mapping.")
                mapping |= {name: value for name, value in defaults.items() if name not in mapping}
        return mapping
    if node.tag != _UNQUOTED_TAG:
        return loader.construct_object(node)
    if node.value in _NULLS:
        return None
    if "options" in keys:
        if _AMBIGUOUS.fullmatch(node.value.lower()):
            raise WallcrossError(
                f"{source}, line {node.start_mark.line + 1}: {'.'.join(keys)} is {node.value}, "
                "which is ambiguous in YAML. Write true or false, a decimal number without leading zeros, "
                "or text in quotes."
            )
        return _parse_scalar(node.value)
    value = _parse_scalar(node.value)
    return value if keys != ("study",) and str(value).lower() == node.value.lower() else node.value


def _parse_scalar(text: str) -> bool | int | float | str:
    lower = text.lower()
    with suppress(ValueError):
        if _INTEGER.fullmatch(lower):
            return int(lower, 0)
        if _FLOAT.fullmatch(lower):
            return float(lower.replace(".inf", "inf").replace(".nan", "nan"))
    return _BOOLEANS.get(lower, text)
