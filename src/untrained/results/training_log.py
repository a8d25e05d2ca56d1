"""A training's curves in MLflow. Its run has no `setup_id`, so it never counts as a result."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from untrained.errors import warn
from untrained.results.connection import Connection, TrackingError
from untrained.results.store import Store


class TrainingLog(Connection):
    """Every update sends all epochs, so it makes up for earlier ones that never arrived."""

    def __init__(self, store: Store, run_name: str) -> None:
        super().__init__(store)
        self._run_name = run_name

    def update(
        self,
        training_id: str,
        settings: Mapping[str, Any],
        epochs: Sequence[Mapping[str, float]],
        final: Mapping[str, float] | None = None,
    ) -> None:
        """Each epoch has its figures and a `time`. `final` figures end the run. It only warns."""
        try:
            with self.session():
                run_id = self._run_of(training_id)
                self._send(run_id, settings, epochs, final or {})
                if final is None:
                    self.client.update_run(run_id, "RUNNING")
                else:
                    self.client.set_terminated(run_id)
        except TrackingError as error:
            warn(f"{error}\nTraining does not need it. The same command logs what is missing.")

    def _run_of(self, training_id: str) -> str:
        run = next(self.runs(f"tags.training_id = '{training_id}'"), None)
        run = run or self.client.create_run(
            self.experiment, tags={"training_id": training_id}, run_name=self._run_name
        )
        return run.info.run_id

    def _send(
        self,
        run_id: str,
        settings: Mapping[str, Any],
        epochs: Sequence[Mapping[str, float]],
        final: Mapping[str, float],
    ) -> None:
        from mlflow.entities import Metric, Param

        # With the epoch's own time, a figure that is sent twice is stored once.
        metrics = [
            Metric(f"training/{name}", value, int(1000 * figures["time"]), step)
            for step, figures in enumerate([*epochs[:-1], {**epochs[-1], **final}], start=1)
            for name, value in figures.items()
            if name != "time"
        ]
        params = [
            Param(name, value if isinstance(value, str) else json.dumps(value, sort_keys=True))
            for name, value in settings.items()
        ]
        self.client.log_batch(run_id, metrics, params)
