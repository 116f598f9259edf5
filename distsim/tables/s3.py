"""S3 and stores that speak its protocol, through pyarrow, which is imported on first use."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import polars as pl

from distsim.errors import InputError


class Bucket:
    """The objects under one s3:// prefix. Workers inherit its endpoint and region, and never its keys."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        options = dict(parse_qsl(parts.query))
        if (
            "@" in parts.netloc
            or not parts.netloc
            or options.keys() - {"endpoint_override", "region", "scheme"}
        ):
            raise InputError(
                "Write an S3 folder as s3://BUCKET/PREFIX. Keys belong in AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, the region in AWS_REGION, and another server in AWS_ENDPOINT_URL."
            )
        self.root = f"{parts.netloc}{parts.path}".rstrip("/")
        self.url = f"s3://{self.root}" + (f"?{parts.query}" if parts.query else "")
        self.region = options.get("region") or os.getenv("AWS_REGION") or os.getenv("AWS_DEFAULT_REGION")
        self.endpoint = (
            options.get("endpoint_override")
            or os.getenv("AWS_ENDPOINT_URL_S3")
            or os.getenv("AWS_ENDPOINT_URL")
        )
        if self.endpoint and "://" not in self.endpoint:
            self.endpoint = f"{options.get('scheme', 'https')}://{self.endpoint}"

    @property
    def system(self) -> Any:
        return _file_system(self.root.partition("/")[0], self.endpoint, self.region, os.getpid())

    def put(self, name: str, write: Callable[[Path], object]) -> None:
        from pyarrow import fs

        # A stream that is abandoned halfway still becomes an object, so only finished files are sent.
        with tempfile.TemporaryDirectory(prefix="distsim-") as scratch:
            draft = Path(scratch) / "draft"
            write(draft)
            fs.copy_files(str(draft), self._key(name), destination_filesystem=self.system, chunk_size=1 << 24)

    def open(self, name: str) -> Any:
        return self.system.open_input_stream(self._key(name), compression=None)

    def move(self, name: str, target: str) -> None:
        self.system.move(self._key(name), self._key(target))

    def copy(self, name: str, target: str) -> None:
        if self.exists(name):
            self.system.copy_file(self._key(name), self._key(target))

    def scan(self, names: list[str]) -> pl.LazyFrame:
        from pyarrow.dataset import dataset

        return pl.scan_pyarrow_dataset(dataset([self._key(name) for name in names], filesystem=self.system))

    def children(self, subfolder: str) -> list[str]:
        return [entry.base_name for entry in self.entries(subfolder)]

    def entries(self, subfolder: str, recursive: bool = False) -> list[Any]:
        from pyarrow.fs import FileSelector

        selector = FileSelector(self._key(subfolder), allow_not_found=True, recursive=recursive)
        return self.system.get_file_info(selector)

    def exists(self, name: str) -> bool:
        return self.system.get_file_info(self._key(name)).is_file or bool(self.entries(name))

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            if self.system.get_file_info(self._key(name)).is_file:
                self.system.delete_file(self._key(name))
            else:
                self.system.delete_dir(self._key(name))

    def _key(self, name: str) -> str:
        return f"{self.root}/{name}".rstrip("/")


@cache
def _file_system(bucket: str, endpoint: str | None, region: str | None, _process: int) -> Any:
    from pyarrow import fs

    region = region or ("us-east-1" if endpoint else fs.resolve_s3_region(bucket))
    return fs.S3FileSystem(endpoint_override=endpoint, region=region)
