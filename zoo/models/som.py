"""The self-organizing map (Kohonen)."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from aezoo.arguments import check_choice, check_number, check_sizes
from aezoo.fitting.kohonen import Kohonen, grid_positions, principal_grid
from aezoo.fitting.survey import Survey
from aezoo.layers.distances import MapUnits
from aezoo.models.decoding_model import DecodingModel
from aezoo.models.preparing import scaling_for

_MOST_UNITS = 2**16
_MOST_BY_DEFAULT = 32


@keras.saving.register_keras_serializable("aezoo")
class SOM(DecodingModel):
    """A grid of units in the input space, on which neighbors come to hold similar rows.

    `winners` gives each row's place on the grid, `predict` the winner's values, and `encode` the
    squared distances to all units. `fit` runs Kohonen's batch algorithm, with one move in each
    epoch: it needs no `compile`, ignores labels, and has 20 epochs by default.

    Args:
        shape: The rows and columns of the grid. By default a square of about `5 √rows` units, and
            at most 32 a side.
        radius: The deviation, in units of the grid, that the neighborhood shrinks to. A smaller
            one lowers the quantization error, and raises the topographic error.
        rescale: Whether to standardize the inputs. Pass `False` for an encoder's codes, whose
            distances have a meaning already.
        input_kind, seed: As in `Autoencoder`.

    >>> from sklearn.datasets import load_iris
    >>> x, _ = load_iris(return_X_y=True)
    >>> model = SOM((6, 4), seed=0)
    >>> _ = model.fit(x, verbose=0)
    >>> model.winners(x).shape, model.topographic_error(x) < 0.2
    ((150, 2), True)
    """

    y_holds = "nothing"
    descends = False
    measures_distances = True

    def __init__(
        self,
        shape: Sequence[int] | str = "auto",
        radius: float = 0.7,
        *,
        rescale: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if getattr(self, "_distribute_strategy", None) is not None:
            raise ValueError("A map trains on one device. Make it outside the strategy's scope.")
        automatic = isinstance(shape, str) and shape == "auto"
        sides = () if automatic else check_sizes("shape", shape)
        self.shape: Any = sides or "auto"
        if not automatic and (len(sides) != 2 or not 2 <= math.prod(sides) <= _MOST_UNITS):
            raise ValueError(
                f"`shape` must be (rows, columns), with 2 to {_MOST_UNITS:,} units. "
                f"Received: {shape=}"
            )
        if check_number("radius", radius) == 0:
            raise ValueError("`radius` must be above 0.")
        self.radius = float(radius)
        self.rescale = check_choice("rescale", rescale, (True, False))

    @property
    def grid_shape(self) -> tuple[int, int]:
        rows, columns = self._layout.chosen["shape"]
        return rows, columns

    @property
    def _centers(self) -> Any:
        return self.encoder_network.layers[-1].centers

    def build_parts(self) -> None:
        if self._layout.chosen is None and self.shape == "auto":
            raise ValueError("The map's size depends on the data. Build it with `fit` or `adapt`.")
        self._layout.chosen = self._layout.chosen or {"shape": list(self.shape)}
        self.code_dim = math.prod(self.grid_shape)
        scaling = scaling_for(self, None, self.rescale)
        shape = scaling.compute_output_shape((None, *self.feature_shape))[1:]
        flatten = [keras.layers.Flatten(dtype="float32")] * (len(shape) > 1)
        stack = [keras.Input(shape), *flatten, MapUnits(self.code_dim, trainable=False)]
        self.assemble_encoder(scaling, keras.Sequential(stack, name="encoder"))
        self.encoder_network.autocast = False
        self.noises: list[Any] = []

    def compile(self, *args: Any, **kwargs: Any) -> None:
        super().compile(*args, **kwargs)
        if self.loss is not keras.losses.mean_squared_error or self._compile_metrics is not None:
            self.compiled = False
            raise ValueError(
                "A map follows no gradient, so it takes no loss and no metrics. Leave out "
                "`compile`, and measure with `quantization_error` and `topographic_error`."
            )

    def learn_statistics(self, survey: Survey) -> None:
        if self.fitted:
            return
        rows, shape = len(survey.sample), self.grid_shape if self.built else self.shape
        if shape == "auto":
            side = min(_MOST_BY_DEFAULT, round(math.sqrt(5 * math.sqrt(rows))), math.isqrt(rows))
            shape = (max(side, 2), side)
        if math.prod(shape) > rows:
            raise ValueError(
                f"The map has more units ({math.prod(shape)}) than training rows ({rows}), so it "
                "would only store them. Choose a smaller `shape`, or give more rows."
            )
        self._layout.chosen = {"shape": list(shape)}
        super().learn_statistics(survey)
        x = self.inputs_of(survey.sample.x[self._some(np.arange(len(survey.sample)))])
        self._centers.assign(
            principal_grid(x.reshape(len(x), -1), self.grid_shape, self.random_seed)
        )

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 20,
        verbose: Any = "auto",
        callbacks: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """Keras's `fit`. The batch size changes nothing but how often progress is shown."""
        if not self.compiled:
            self.compile()
        self._runners.train = kohonen = Kohonen()
        callbacks = [kohonen, *keras.tree.flatten(callbacks or [])]
        return super().fit(x, y, batch_size or 4096, epochs, verbose, callbacks, *args, **kwargs)

    def train_on_batch(self, *args: Any, **kwargs: Any) -> Any:
        raise ValueError("A map learns from all its rows at once. Call `fit`, which takes streams.")

    def own_runner(self, phase: str) -> Any:
        return self._runners.train if phase == "train" else None

    def decoder_network(self, codes: Any, training: bool = False) -> Any:
        """The scaled values of the nearest unit."""
        nearest = ops.take(self._centers, ops.argmin(codes, axis=1), axis=0)
        return ops.reshape(nearest, (-1, *self.scaled_shape))

    def _network_layers(self) -> list[Any]:
        return self.encoder._flatten_layers()

    def call(self, inputs: Any, training: bool = False) -> Any:
        if isinstance(inputs, dict):
            return self.decoder_network(self.encoder_network(inputs["clean"]))
        return self.scaling.invert(self.decoder_network(self.code_of(inputs)))

    def winner_of(self, features: Any) -> Any:
        """`winners` on a float32 tensor."""
        places = grid_positions(self.grid_shape).astype("int32")
        return ops.take(places, ops.argmin(self.code_of(features), axis=1), axis=0)

    def winners(self, x: Any, batch_size: int | None = None) -> np.ndarray:
        """For each row, the row and column of the nearest unit."""
        return self._answer("winner_of", x, batch_size)

    def two_nearest_of(self, features: Any) -> Any:
        return ops.top_k(-self.code_of(features), 2)[1]

    def quantization_error(self, x: Any) -> float:
        """The mean distance from a row to its winner, in scaled units."""
        squares = self._answer("novelty_of", x, None) * math.prod(self.scaled_shape)
        return float(np.sqrt(squares).mean())

    def topographic_error(self, x: Any) -> float:
        """The share of rows whose two nearest units don't touch, not even at a corner."""
        units = self._answer("two_nearest_of", x, None)
        first, second = grid_positions(self.grid_shape)[units.T]
        return float(np.mean(np.abs(first - second).max(axis=1) > 1))

    def u_matrix(self) -> np.ndarray:
        """For each unit, its mean distance to those above, below and beside it, in scaled units."""
        self.check_fitted()
        units = self._centers.numpy().reshape(*self.grid_shape, -1)
        around = np.pad(units, [(1, 1), (1, 1), (0, 0)], constant_values=np.nan)
        sides = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
        return np.nanmean([np.linalg.norm(side - units, axis=-1) for side in sides], axis=0)

    def in_use(self, codes: Any, exact: Any, features: Any) -> list[tuple[Any, Any]]:
        """A map is only as good as the winners that it picks."""
        picked = exact[np.arange(len(exact)), codes.argmin(axis=1)]
        return [(codes, exact), (np.sqrt(picked), np.sqrt(exact.min(axis=1)))]

    def code_facts(self) -> dict[str, Any]:
        return {"code_holds": "squared distances", "grid_shape": list(self.grid_shape)}

    def get_config(self) -> dict[str, Any]:
        shape = keras.saving.serialize_keras_object(self.shape)
        return {
            **super().get_config(),
            "shape": shape,
            "radius": self.radius,
            "rescale": self.rescale,
        }
