"""Every option of a clustering, with its default. The API, the CLI and the estimators all use these."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from shark_engine.catalog import AlgorithmName, Value, with_defaults
from shark_engine.errors import suggestion
from shark_engine.messages import in_spec

Protocol = Literal["default", "paper"]
Scaling = Literal["auto", "range", "zscore", "none"]
Method = Literal["range", "zscore", "none"]  # what a scaling comes to
Missing = Literal["impute", "zero", "drop", "error"]
#: As it is sent. `transform.conditions` checks and applies it.
Condition = dict[str, Any] | list[dict[str, Any]]


def _not_a_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number, not true or false")
    return value


#: Pydantic would take true for 1.
NotBoolean = BeforeValidator(_not_a_boolean)
Count = Annotated[int, Field(ge=1), NotBoolean]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Choice(Options):
    """An algorithm and its parameters."""

    algorithm: AlgorithmName = Field(default="shark", description="The clustering algorithm.")
    params: dict[str, Annotated[Value, NotBoolean]] = Field(
        default={}, validate_default=True, description="The algorithm's parameters."
    )

    @field_validator("params")
    @classmethod
    def _with_defaults(cls, params: dict[str, Value], info: ValidationInfo) -> dict[str, Value]:
        if "algorithm" not in info.data:  # it was invalid, and has its own error
            return params
        return with_defaults(info.data["algorithm"], params)


class Spec(Choice):
    """What to cluster and how."""

    k: Count | Literal["auto"] = Field(default="auto", description="The number of clusters.")
    k_min: Count = Field(default=2, description="The least k that `auto` tries.")
    k_max: Count | None = Field(
        default=None, description="The most that it tries: by default the root of the rows, up to 50."
    )
    compare: list[AlgorithmName | Choice] = Field(
        default=[], description="Further algorithms to run on the same data at the same k."
    )
    seed: Annotated[int, Field(ge=0, lt=2**53), NotBoolean] = Field(
        default=0, description="The same data, spec, seed and engine version give the same result."
    )
    restarts: Annotated[int, Field(ge=1, le=1000), NotBoolean] | None = Field(
        default=None, description="Independent starts. Chosen by the protocol when absent."
    )
    max_iter: Annotated[int, Field(ge=1, le=100_000), NotBoolean] = Field(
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
    text: list[str] = Field(default=[], description="Columns to treat as text.")
    vector: list[str] = Field(default=[], description="Columns to treat as vectors of numbers.")
    missing: Missing = Field(default="impute", description="What to do with missing and infinite cells.")
    where: Condition | None = Field(
        default=None, description="Cluster only the rows that meet this condition."
    )
    exclude: Condition | None = Field(
        default=None, description="Leave out the rows that meet this condition."
    )
    group_by: list[str] = Field(default=[], description="Make one row of each combination of these columns.")
    window: str | None = Field(
        default=None, description="Also cut the rows by time, such as `5m`, `1h` or `1d`."
    )
    time_column: str | None = Field(default=None, description="The events' time. Detected if absent.")

    @field_validator("k_max")
    @classmethod
    def _not_below_k_min(cls, k_max: int | None, info: ValidationInfo) -> int | None:
        if k_max is not None and k_max < info.data.get("k_min", 1):
            raise ValueError(f"it is below k_min, which is {info.data['k_min']}")
        return k_max

    @field_validator("compare")
    @classmethod
    def _each_once(cls, entries: list[AlgorithmName | Choice]) -> list[AlgorithmName | Choice]:
        names = [entry if isinstance(entry, str) else entry.algorithm for entry in entries]
        if len(set(names)) < len(names):
            raise ValueError("name each algorithm once, since its output is fetched by name")
        return entries

    def compared(self) -> list["Spec"]:
        """Return this spec with each algorithm of `compare` in place of its own."""
        choices = [Choice(algorithm=entry) if isinstance(entry, str) else entry for entry in self.compare]
        return [self.model_copy(update=dict(choice)) for choice in choices]


class Limits(Options):
    """Sizes past which input is refused."""

    max_file_bytes: int = Field(default=2 * 2**30, gt=0, description="One file, after decompression.")
    max_columns: int = Field(default=20_000, gt=0)
    max_json_depth: int = Field(default=32, gt=0)
    max_k: int = Field(default=1000, gt=0)


Model = TypeVar("Model", bound=BaseModel)


def parse_options(model: type[Model], fields: Mapping[str, Any]) -> Model:
    """Return `fields` validated as `model`, or raise an InputError that names each field at fault."""
    known = model.model_fields
    for name in fields:
        if name not in known:
            raise in_spec.option_unknown(field=name[:100], hint=suggestion(name, known), known=list(known))
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise in_spec.options_fail_validation(faults=_faults(error, fields)) from None


def _faults(error: ValidationError, fields: Mapping[str, Any]) -> list[in_spec.FieldFault]:
    """Return one fault for each field. A field with several allowed types has a reason for each."""
    faults: dict[str, in_spec.FieldFault] = {}
    for failure in error.errors(include_url=False):
        path = failure["loc"]
        field = str(path[0]) if path else ""
        if failure["type"] == "extra_forbidden":
            reason = f"there is no field {str(path[-1])[:100]!r} in it"
        else:
            reason = failure["msg"].removeprefix("Value error, ").removesuffix(".")
        if field not in faults:
            shown = ascii(fields[field])[:100] if field in fields else None
            faults[field] = in_spec.FieldFault(field=field, shown=shown, reasons=[])
        if reason not in faults[field]["reasons"]:
            faults[field]["reasons"].append(reason)
    return list(faults.values())
