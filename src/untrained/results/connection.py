"""Opens MLflow for a store: its own database, or what `MLFLOW_TRACKING_URI` names."""

import logging
import os
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from untrained.credentials import redacted, remember
from untrained.errors import UntrainedError
from untrained.io.files import as_argument
from untrained.io.locks import file_lock
from untrained.results.store import Store

_DATABASE = "mlflow.db"
_NO_SERVER = ("file", "sqlite", "postgresql", "mysql", "mssql")
_DAMAGE = ("database disk image is malformed", "file is not a database")  # in SQLite's words
_POOL = "MLFLOW_SQLALCHEMYSTORE_POOLCLASS"
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # Enough for a busy server. By default a call to one that is down blocks for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


class TrackingError(UntrainedError):
    """MLflow cannot be reached or written. Result files are not affected."""


def server_address() -> str | None:
    """The tracking server that jobs can log to themselves, if one is named."""
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    scheme, colon, _ = uri.partition(":")
    is_path = not colon or len(scheme) == 1 or "/" in scheme  # one letter is a Windows drive
    is_server = not is_path and scheme.partition("+")[0] not in _NO_SERVER
    return uri if is_server or uri == "databricks" else None


def tracking_uri(store: Store) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or _sqlite_uri(store.folder / _DATABASE)


def _sqlite_uri(path: Path) -> str:
    from sqlalchemy import URL, make_url  # whether a path is percent-encoded depends on its version

    uri = URL.create("sqlite", database=path.as_posix()).render_as_string()
    if make_url(uri).database != path.as_posix():
        raise TrackingError(
            f"MLflow cannot open {as_argument(path)}: a `?` in a path needs SQLAlchemy 2.1, and so "
            "Python 3.11. Rename the folder."
        )
    return uri


def import_mlflow() -> Any:
    for name, value in _ENVIRONMENT.items():  # before the import, which reads some
        os.environ.setdefault(name, value)
    import mlflow

    for name in ("mlflow", "alembic"):  # they log a traceback for each error that they raise
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return mlflow


def first_line(error: Exception) -> str:
    return (redacted(str(error)).strip() or type(error).__name__).splitlines()[0][:200]


class Connection:
    def __init__(self, store: Store) -> None:
        self._store, self._database = store, store.folder / _DATABASE
        remember(os.environ.get("MLFLOW_TRACKING_URI"))  # a driver's error may quote its password

    @contextmanager
    def session(self) -> Iterator[None]:
        """Keeps out the store's other processes, and turns any failure into a `TrackingError`."""
        # MLflow crashes when several processes create one database or experiment, and two drivers
        # must not both create a missing run.
        with self._translating_errors(), file_lock(self._store.folder / "mlflow.lock"):
            yield

    @cached_property
    def client(self) -> Any:
        mlflow = import_mlflow()
        if self._is_embedded and self._database.exists():
            # MLflow would try a damaged file again and again, for minutes.
            with closing(sqlite3.connect(self._database, timeout=60)) as database:
                database.execute("PRAGMA schema_version")
        elif self._is_embedded:
            self._create_database()
        return mlflow.MlflowClient(tracking_uri(self._store))

    @cached_property
    def experiment(self) -> str:
        """The experiment's id. It is created if need be."""
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or "untrained"
        artifacts = None if server_address() else (self._store.folder / "artifacts").as_uri()
        if not (found := self.client.get_experiment_by_name(name)):
            kind = {"mlflow.experimentKind": "custom_model_development"}  # not a language model's
            return self.client.create_experiment(name, artifacts, kind)
        if found.lifecycle_stage != "active":
            raise TrackingError(
                f"MLflow's experiment {name!r} has been deleted. Name another in "
                "MLFLOW_EXPERIMENT_NAME, or bring it back with: "
                f"MLFLOW_TRACKING_URI={self._printable_uri} "
                f"mlflow experiments restore -x {found.experiment_id}"
            )
        if self._is_embedded and found.artifact_location != artifacts:
            self._move_artifacts(found.artifact_location, artifacts)
        return found.experiment_id

    def runs(self, condition: str = "", page_size: int = 1000) -> Iterator[Any]:
        """The experiment's runs that meet a condition in MLflow's language, oldest first."""
        token = None
        while True:
            page = self.client.search_runs(
                [self.experiment],
                condition,
                max_results=page_size,
                order_by=["attributes.start_time ASC"],
                page_token=token,
            )
            yield from page
            if not (token := page.token):
                return

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except TrackingError:
            raise
        except Exception as error:  # MLflow passes on its drivers' errors, of any type
            if self._is_embedded and any(sign in str(error) for sign in _DAMAGE):
                raise TrackingError(
                    f"{as_argument(self._database)} is damaged. Delete it or move it away; "
                    "`untrained sync` then builds it again from the result files."
                ) from error
            raise TrackingError(f"MLflow cannot be used: {first_line(error)}") from error

    @property
    def _is_embedded(self) -> bool:
        return tracking_uri(self._store) == _sqlite_uri(self._database)

    @property
    def _printable_uri(self) -> str:
        """A URI of the user's own may hold a password."""
        return tracking_uri(self._store) if self._is_embedded else "$MLFLOW_TRACKING_URI"

    def _create_database(self) -> None:
        """Making the tables takes seconds, and a kill midway must not leave half of them."""
        for leftover in self._store.folder.glob(f".{_DATABASE}.{'[0-9a-f]' * 32}*"):
            leftover.unlink()
        draft = self._store.folder / f".{_DATABASE}.{uuid.uuid4().hex}"
        # A pool would keep the draft open, and Windows cannot rename an open file.
        pool, os.environ[_POOL] = os.environ.get(_POOL, ""), "NullPool"
        try:
            import_mlflow().MlflowClient(_sqlite_uri(draft)).search_experiments()
        finally:
            os.environ[_POOL] = pool
        draft.replace(self._database)

    def _move_artifacts(self, old: str, new: str | None) -> None:
        """Follows a store that was moved or copied. MLflow has no call to change its paths."""
        with closing(sqlite3.connect(self._database)) as database, database:
            for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                database.execute(
                    f"UPDATE {table} SET {column} = REPLACE({column}, ?, ?)", (old, new)
                )
