"""Every setting. Each is also the environment variable KENSHOT_ and its name in capitals."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from platformdirs import user_cache_path, user_data_path
from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from kenshot.addresses import Prefix
from kenshot.errors import SetupError
from kenshot.images.picture import MAX_PICTURE_BYTES, MAX_PIXELS, PICTURE_SECONDS
from kenshot.runtime.feature_cache import FEATURE_CACHE_BYTES

DEFAULT_MODEL = "dinov2-siglip2"
MIB = 1 << 20


def _split(value: str | list[str]) -> list[str]:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


Names = Annotated[list[str], NoDecode, BeforeValidator(_split)]


def _prefixes(value: str | list[str]) -> list[Prefix]:
    return [Prefix.parse(text) for text in _split(value) if text]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KENSHOT_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    root_path: Annotated[str, Field(pattern=r"^(/[\w.~-]+)*/?$")] = ""
    shutdown_seconds: PositiveInt = 25
    log_format: Literal["auto", "text", "json"] = "auto"

    api_keys: SecretStr | None = None
    allow_anonymous: bool = False
    allowed_hosts: Names = []
    cors_origins: Names = []
    fetch_from: Annotated[list[Prefix], NoDecode, BeforeValidator(_prefixes)] = []

    data_dir: Path = user_data_path("kenshot")
    redis_url: SecretStr | None = None
    accept_data_loss: bool = False
    cache_dir: Path = user_cache_path("kenshot")
    feature_cache_bytes: PositiveInt = FEATURE_CACHE_BYTES
    memory_cache_bytes: PositiveInt = 512 * MIB

    model: str = DEFAULT_MODEL
    device: Literal["auto", "cpu", "cuda"] = "auto"
    gpu_runtime: Literal["torch", "onnxruntime"] = "torch"
    workers: PositiveInt | None = None

    max_picture_bytes: PositiveInt = MAX_PICTURE_BYTES
    max_pixels: PositiveInt = MAX_PIXELS
    max_request_bytes: PositiveInt = 8192 * MIB
    max_json_bytes: PositiveInt = 192 * MIB
    max_files: PositiveInt = 60_000  # Room for the export of the largest episode.
    max_unpacked_bytes: PositiveInt = 8192 * MIB
    max_supports: PositiveInt = 50_000
    max_samples: PositiveInt = 5000
    max_uploads: PositiveInt = 256
    upload_seconds: PositiveFloat = 3600
    fetch_seconds: PositiveFloat = 30
    picture_seconds: PositiveFloat = PICTURE_SECONDS

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """From the environment, under those of the overrides that are not None."""
        try:
            return cls(**{name: value for name, value in overrides.items() if value is not None})
        except ValidationError as error:
            faults = (f"KENSHOT_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors())
            raise SetupError("invalid_setting", " ".join(faults)) from None
