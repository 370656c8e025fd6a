"""Translation of validation failures into messages that name the setting, its value and its limits."""

import difflib
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from wallcross.errors import WallcrossError

_LIMIT_PHRASES = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def suggest_name(word: str, known_names: Iterable[str]) -> str:
    """Return a sentence that suggests the closest of `known_names`, or "" if none is close to `word`."""
    names_by_casefold = {name.casefold(): name for name in known_names}
    matches = difflib.get_close_matches(word.casefold(), names_by_casefold, n=1)
    return f" Did you mean {names_by_casefold[matches[0]]}?" if matches else ""


def validate_keys(keys: Iterable[Any], known_keys: Iterable[str], location: str = "") -> None:
    """Raise `WallcrossError` for the first of `keys` that is not in `known_keys`."""
    known_keys = set(known_keys)
    for key in keys:
        if key not in known_keys:
            hint = (
                suggest_name(str(key), known_keys) or f" The settings are: {', '.join(sorted(known_keys))}."
            )
            raise WallcrossError(f"Unknown setting {reprlib.repr(key)}{location}.{hint}")


def validate_model[Model: BaseModel](
    model: type[Model], values: Mapping[str, Any], fields: Mapping[str, FieldInfo], location: str = ""
) -> Model:
    """Return `values` validated as a `model`.

    Args:
        model: The pydantic model.
        values: Settings by name.
        fields: The field of each setting, for its limits.
        location: Inserted into the error message, as in " in treatment 0.5W-1B".

    Raises:
        WallcrossError: With one line for each invalid setting.
    """
    try:
        return model.model_validate(dict(values))
    except ValidationError as error:
        details_by_key: dict[str, list[Any]] = {}
        for detail in error.errors():
            details_by_key.setdefault(str(detail["loc"][0]) if detail["loc"] else "", []).append(detail)
        lines = [_format_error(key, fields.get(key), details) for key, details in details_by_key.items()]
        raise WallcrossError(f"Invalid setting{location}: " + "\n".join(lines)) from None


def _format_error(key: str, field: FieldInfo | None, details: list[Any]) -> str:
    # A union type reports one detail per member.
    reasons = " or ".join(
        dict.fromkeys(
            detail["msg"].removeprefix("Value error, ").replace("Input should", "must").split(", unable")[0]
            for detail in details
        )
    )
    if field is None:
        return reasons
    if details[0]["type"] == "missing":
        return f"{key} is required."
    limits = [
        f"{phrase} {getattr(constraint, name):,}"
        for constraint in field.metadata
        for name, phrase in _LIMIT_PHRASES.items()
        if getattr(constraint, name, None) is not None
    ]
    allowed = f" Allowed: {' and '.join(limits)}." if limits else ""
    value = details[0]["input"]
    return f"{key} is {'empty' if value is None else reprlib.repr(value)}, but {reasons}.{allowed}"
