"""What a model with a decoder can do beyond encoding."""

from typing import Any, NamedTuple

import numpy as np
from keras import ops

from aezoo.inputs import as_features, check_shape
from aezoo.models.encoding_model import EncodingModel


class Novelty(NamedTuple):
    """For each row: its mean squared reconstruction error in scaled units, and whether any of its
    values lies outside the training range. What `pca` leaves out of a row counts as error."""

    score: Any
    outside_range: Any


class DecodingModel(EncodingModel):
    """A model whose `build_parts` also makes `decoder_network`, from codes to scaled inputs."""

    def novelty_of(self, features: Any) -> Any:
        """`novelty(...).score` on a float32 tensor."""
        clean = self.scaling(features)
        rebuilt = self.decoder_network(self.encoder_network(clean, training=False), training=False)
        errors = ops.square(ops.cast(rebuilt, "float32") - clean)
        mean = ops.mean(errors, axis=tuple(range(1, len(errors.shape))))
        return mean + self.scaling.discarded(features)

    def decode(self, codes: Any) -> np.ndarray:
        """What codes reconstruct to, in the input's shape and units."""
        codes = check_shape(as_features(codes), self.encoder_network.output_shape[1:], "codes")
        return self.in_batches(lambda c: self.scaling.invert(self.decoder_network(c)), codes, 1024)

    def novelty(self, x: Any, batch_size: int | None = None) -> Novelty:
        """How unlike the training data each row is."""
        return Novelty(self._answer("novelty_of", x, batch_size), self.outside_range(x, batch_size))

    def _network_layers(self) -> list[Any]:
        return [*super()._network_layers(), *self.decoder_network._flatten_layers()]
