"""The config's schema. Defaults are in config.yaml, except those of an entry's optional keys."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from facereel.config.validation import format_suggestion, validate_section
from facereel.datasets.model import normalize_nfc
from facereel.errors import InputError
from facereel.faces.chips import resolve_chip_template

NAME_PATTERN = r"\w[\w.\-]*"
FOLDS_OR_STILLS = "folds_or_stills"
TRAINING_KEYWORDS = ("other_folds", "next_fold", "stills", FOLDS_OR_STILLS)
RESERVED_DATASET_NAMES = ("cache", "logs", "models", *TRAINING_KEYWORDS)
RESERVED_PROTOCOL_PATTERN = r"folds|calibration|probes|strangers|S\d|rep_ytf.*|SD-HD|HD-SD"


def _check_power_of_two(count: int) -> int:
    if count & (count - 1):
        raise ValueError("must be a power of two, such as 16 or 64")
    return count


def _wrap_string_in_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _add_equal_weights(value: Any) -> Any:
    return dict.fromkeys(map(str, value), 1) if isinstance(value, list) else value


ConfigName = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
ShardCount = Annotated[int, Field(ge=1, le=1024), AfterValidator(_check_power_of_two)] | None
SourceNames = Annotated[
    list[ConfigName], Field(min_length=1), BeforeValidator(_wrap_string_in_list)
]
FusionWeights = Annotated[
    dict[ConfigName, PositiveFloat], Field(min_length=1), BeforeValidator(_add_equal_weights)
]
Settings = dict[str, Any]


class ConfigSection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _reject_boolean_numbers(cls, values: Any) -> Any:
        """Strings are coerced to numbers, since --config passes strings, but true must not be 1."""
        if not isinstance(values, Mapping):
            return values
        return {
            key: str(value).lower() if isinstance(value, bool) and cls._is_numeric(key) else value
            for key, value in values.items()
        }

    @classmethod
    def _is_numeric(cls, key: str) -> bool:
        annotation = str(getattr(cls.model_fields.get(key), "annotation", ""))
        return "int" in annotation or "float" in annotation


class ProtocolConfig(ConfigSection):
    file: str | None = None
    trials: str | None = None
    gallery: PositiveInt = 1
    repeats: int = Field(10, ge=1, le=1000)
    train: float = Field(0, ge=0, lt=1)
    strangers: float = Field(0, ge=0, lt=1)
    scores: dict[ConfigName, str] = {}


class DatasetConfig(ConfigSection):
    shards: ShardCount = None
    verification_methods: list[ConfigName] | None = Field(None, min_length=1)
    identification_methods: list[ConfigName] | None = Field(None, min_length=1)
    scores: dict[ConfigName, str] = {}
    protocols: dict[ConfigName, ProtocolConfig] = {}
    show_faces: bool = False


class StoredDatasetConfig(DatasetConfig):
    root: str
    pairs: str | None = None
    folds: PositiveInt | None = None
    probes: str | None = None
    rep_ytf: str | None = None
    boxes: bool | str = Field(True, union_mode="left_to_right")
    photographs: bool = False
    compare_within_recordings: bool = False


class FoldersConfig(StoredDatasetConfig):
    layout: Literal["folders"]


class ManifestConfig(StoredDatasetConfig):
    layout: Literal["manifest"]
    manifest: str
    where: dict[str, str | list[str]] = {}


class YtfConfig(StoredDatasetConfig):
    layout: Literal["ytf"]
    images: Literal["auto", "frames", "aligned"] = "auto"


class EmbeddingsConfig(StoredDatasetConfig):
    layout: Literal["embeddings"]
    manifest: str | None = None
    where: dict[str, str | list[str]] = {}


class LfwConfig(StoredDatasetConfig):
    layout: Literal["lfw"]


class DemoConfig(DatasetConfig):
    layout: Literal["demo"]
    people: int = Field(ge=4, le=1000)
    takes: int = Field(ge=2)
    frames: PositiveInt
    folds: PositiveInt
    still_people: PositiveInt
    stills_each: PositiveInt


class StillsConfig(ConfigSection):
    root: str | None
    dataset: ConfigName | None
    cameras: list[str] | None
    lights: list[int] | None
    recordings: list[int] | None
    sessions: list[int] | None
    limit: PositiveInt | None
    leave_out: list[Annotated[str, AfterValidator(normalize_nfc)]]
    shards: ShardCount


class ComponentConfig(BaseModel):
    """A component, by built-in name, module name or file path. Its other keys are settings."""

    model_config = ConfigDict(extra="allow", frozen=True)
    use: str


class MethodConfig(ConfigSection):
    faces: ComponentConfig | None = None
    features: ComponentConfig | None = None
    projection: ComponentConfig | None = None
    matcher: ComponentConfig | None = None
    max_frames: PositiveInt | None = None
    max_stills: Annotated[int, Field(ge=2)] | None = None
    merge_stills: bool = False
    training: SourceNames | None = None
    person_score: Literal["best", "mean"] = "best"
    normalise: ConfigName | None = None
    cohort: int = Field(1000, ge=3, le=20_000)
    nearest: Annotated[int, Field(ge=2)] | None = 100
    fuse: FusionWeights | None = None
    remark: str = ""


class SweepConfig(ConfigSection):
    method: ConfigName
    vary: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    cases: dict[str, Settings] = {}
    task: Literal["verification", "identification"] = "verification"
    protocol: ConfigName | None = None


class StatisticsConfig(ConfigSection):
    draws: int = Field(ge=20, le=100_000)
    reference: ConfigName | None


class FiguresConfig(ConfigSection):
    caption: bool


class TrackingConfig(ConfigSection):
    min_face: int = Field(ge=12)
    detector: ComponentConfig | None


def _check_chip_template(value: Any) -> Any:
    resolve_chip_template(value)
    return value


class CropsConfig(ConfigSection):
    size: int = Field(ge=16, le=1024)
    template: Annotated[Any, BeforeValidator(_check_chip_template)]
    format: Literal["png", "jpg"]
    max_frames: PositiveInt | None


class ModelsConfig(ConfigSection):
    face_mesh: str | None


AnyDatasetConfig = (
    YtfConfig | LfwConfig | FoldersConfig | ManifestConfig | EmbeddingsConfig | DemoConfig
)
TASKS = ("verification", "identification")


class Config(ConfigSection):
    datasets: dict[ConfigName, Annotated[AnyDatasetConfig, Field(discriminator="layout")]]
    models: ModelsConfig
    people: TrackingConfig
    crops: CropsConfig
    stills: StillsConfig
    verification_methods: list[ConfigName] = Field(min_length=1)
    identification_methods: list[ConfigName] = Field(min_length=1)
    false_accept_rates: list[Annotated[float, Field(gt=0, lt=100)]]
    false_positive_rate: float = Field(gt=0, le=50)
    statistics: StatisticsConfig
    figures: FiguresConfig
    seed: NonNegativeInt
    progress: bool
    methods: dict[ConfigName, MethodConfig]
    trackers: dict[str, Settings]
    features: dict[str, Settings]
    projections: dict[str, Settings] = {}
    sweeps: dict[ConfigName, SweepConfig]
    matchers: dict[str, Settings]
    pathvars: dict[str, str] = {}


def _check_dataset(config: Config, name: str, dataset: DatasetConfig) -> None:
    prefix = f"Config key datasets.{name}"
    if name.lower() in RESERVED_DATASET_NAMES:
        raise InputError(
            f"{prefix} uses a reserved name. Rename it to anything but: "
            f"{', '.join(RESERVED_DATASET_NAMES)}."
        )
    if isinstance(dataset, StoredDatasetConfig) and dataset.pairs and dataset.folds:
        raise InputError(f"{prefix} has both pairs and folds. Remove one.")
    key_by_imported_name = dict.fromkeys(dataset.scores, "scores")
    for protocol_name, protocol in dataset.protocols.items():
        protocol_key = f"protocols.{protocol_name}"
        if re.fullmatch(RESERVED_PROTOCOL_PATTERN, protocol_name):
            raise InputError(f"{prefix}.{protocol_key} uses a reserved name. Rename it.")
        generator_keys = protocol.model_fields_set - {"file", "trials", "scores"}
        if (protocol.file or protocol.trials) and generator_keys:
            raise InputError(
                f"{prefix}.{protocol_key} has both a file and `{min(generator_keys)}`, which only "
                "applies to randomly generated splits. Remove one."
            )
        key_by_imported_name |= dict.fromkeys(protocol.scores, f"{protocol_key}.scores")
    for imported_name, key in key_by_imported_name.items():
        if imported_name in config.methods:
            raise InputError(f"{prefix}.{key}.{imported_name} is a method's name. Rename it.")


def check_method_keys(entry: MethodConfig, config_key: str) -> None:
    """Raise unless the method `entry` at `config_key` has only a matcher, `normalise` or `fuse`."""
    component_keys = "faces", "features", "projection", "matcher"
    exclusive_key_groups = [
        (*component_keys, "max_frames", "max_stills", "merge_stills", "person_score"),
        ("normalise", "cohort", "nearest"),
        ("fuse",),
    ]
    non_default_keys = entry.model_dump(exclude_defaults=True)
    used_groups = [
        [key for key in keys if key in non_default_keys] for keys in exclusive_key_groups
    ]
    first_keys = [keys[0] for keys in used_groups if keys]
    if len(first_keys) > 1:
        raise InputError(
            f"Config key {config_key} has both `{first_keys[0]}` and `{first_keys[1]}`. Define a "
            "second method, such as {normalise: NAME} or {fuse: [NAME, OTHER]}."
        )
    if entry.normalise or entry.fuse:
        return
    for key in ("features", "matcher"):
        if getattr(entry, key) is None:
            raise InputError(
                f"Config key {config_key}.{key} is missing. Add it; config.yaml has examples."
            )


def load_config(values: Mapping[str, Any]) -> Config:
    """Validate the merged config `values`, including their references to methods and datasets."""
    config = validate_section(Config, values)
    task_keys = [f"{task}_methods" for task in TASKS]
    method_names_by_key = {key: getattr(config, key) for key in task_keys}
    for name, dataset in config.datasets.items():
        _check_dataset(config, name, dataset)
        for key in task_keys:
            method_names_by_key[f"datasets.{name}.{key}"] = getattr(dataset, key) or []
    for name, entry in config.methods.items():
        check_method_keys(entry, f"methods.{name}")
        input_names = [entry.normalise] if entry.normalise else list(entry.fuse or ())
        method_names_by_key[f"methods.{name}"] = input_names
    for key, method_names in method_names_by_key.items():
        for method_name in method_names:
            if method_name not in config.methods:
                raise InputError(
                    f"Config key {key} names the unknown method {method_name}. "
                    + format_suggestion(method_name, list(config.methods))
                )
    stills_dataset = config.stills.dataset
    if stills_dataset and stills_dataset not in config.datasets:
        raise InputError(
            f"Config key stills.dataset names the unknown dataset {stills_dataset}. "
            + format_suggestion(stills_dataset, list(config.datasets))
        )
    return config
