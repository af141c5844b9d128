"""Every option of a clustering, with its default. The API, the CLI and the estimators all use these."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from shark_engine.errors import InputError, suggestion

AlgorithmName = Literal["shark", "kmeans"]
Protocol = Literal["default", "paper"]
Scaling = Literal["auto", "range", "zscore", "none"]
Missing = Literal["impute", "zero", "drop", "error"]


def _not_a_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a whole number, not true or false")
    return value


Whole = BeforeValidator(_not_a_boolean)


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Spec(Options):
    """What to cluster and how."""

    algorithm: AlgorithmName = Field(default="shark", description="The clustering algorithm.")
    k: Annotated[int, Field(ge=1), Whole] = Field(description="The number of clusters.")
    seed: Annotated[int, Field(ge=0, lt=2**53), Whole] = Field(
        default=0, description="The same data, spec, seed and engine version give the same result."
    )
    restarts: Annotated[int, Field(ge=1, le=1000), Whole] | None = Field(
        default=None, description="Independent starts. Chosen by the protocol when absent."
    )
    max_iter: Annotated[int, Field(ge=1, le=100_000), Whole] = Field(
        default=300, description="The most passes over the rows that one run may take."
    )
    protocol: Protocol = Field(default="default", description="`paper` follows the published procedure.")
    scaling: Scaling = Field(
        default="auto", description="How numeric columns are scaled. Only `auto` may also log-transform."
    )
    id_column: str | None = Field(default=None, description="Passed through to the labels; never a feature.")
    label_column: str | None = Field(default=None, description="Known classes to score against.")
    features: list[str] | None = Field(default=None, description="Use only these columns as features.")
    ignore: list[str] = Field(default=[], description="Columns to leave out.")
    categorical: list[str] = Field(default=[], description="Columns to treat as categories.")
    numeric: list[str] = Field(default=[], description="Columns to treat as numbers.")
    missing: Missing = Field(default="impute", description="What to do with missing and infinite cells.")


class Limits(Options):
    """Sizes past which input is refused."""

    max_file_bytes: int = Field(default=2 * 2**30, gt=0, description="One file, after decompression.")
    max_columns: int = Field(default=20_000, gt=0)
    max_json_depth: int = Field(default=32, gt=0)
    max_k: int = Field(default=1000, gt=0)


Model = TypeVar("Model", bound=BaseModel)


def parse_options(model: type[Model], fields: Mapping[str, Any]) -> Model:
    """Validate `fields` as `model`, raising an InputError that names each field at fault."""
    for name in fields:
        if name not in model.model_fields:
            hint = suggestion(name, model.model_fields) or f" Known fields: {', '.join(model.model_fields)}."
            raise InputError("unknown_field", f"There is no field {name[:100]!r}.{hint}")
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InputError("invalid_spec", _faults(error, fields)) from None


def _faults(error: ValidationError, fields: Mapping[str, Any]) -> str:
    reasons: dict[str, list[str]] = {}
    for fault in error.errors(include_url=False):
        field = str(fault["loc"][0]) if fault["loc"] else ""
        reason = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            reason = f"there is no field {str(fault['loc'][-1])[:100]!r} in it"
        if reason not in reasons.setdefault(field, []):
            reasons[field].append(reason)
    sentences = []
    for field, found in reasons.items():
        subject = f"{field} = {ascii(fields[field])[:100]}" if field in fields else field
        sentences.append(f"{subject}: {'; or '.join(found)}." if subject else f"{'; '.join(found)}.")
    return " ".join(sentences)
