"""The restricted Boltzmann machine, from which deep belief networks are stacked."""

from typing import Any

import keras
import numpy as np
from keras import ops

from aezoo.arguments import check_choice, check_count
from aezoo.layers import BernoulliSampling, Scaling
from aezoo.models.autoencoder import Autoencoder

_SETTLED = (
    "hidden_units",
    "filters",
    "kernel_sizes",
    "patches",
    "activation",
    "code_activation",
    "output_activation",
    "tied",
    "noise",
    "encoder",
    "decoder",
    "decoder_units",
    "normalize",
)


@keras.saving.register_keras_serializable("aezoo")
class RBM(Autoencoder):
    """Binary hidden units over binary or Gaussian inputs, trained by contrastive divergence.

    The code is `p(h = 1 | v) = sigmoid(vW + c)`. A training step follows `⟨v p(h|v)⟩` on the data
    minus the same after `gibbs_steps` of Gibbs sampling, in which hidden states are drawn and
    visible units take their means (Hinton, 2002). That gradient belongs to no loss that can be
    computed, so the logged `loss` is the compiled one, of the reconstruction.

    Args:
        code_dim: The number of hidden units.
        visible: "binary" scales inputs to [0, 1] and reads them as probabilities. "gaussian"
            standardizes them and gives them unit variance.
        gibbs_steps: The k of CD-k.
        **kwargs: `weight_decay`, `sparsity`, `rescale`, `log`, `pca`, `input_kind` and `seed`, as
            in `Autoencoder`.

    >>> bars = np.repeat(np.eye(4), 4, axis=1)[np.arange(256) % 4]
    >>> model = RBM(8, seed=0)
    >>> model.compile(aezoo.optimizers.CosineAdam(0.05))
    >>> _ = model.fit(bars, epochs=20, verbose=0)
    >>> bool((model.predict(bars, verbose=0).round() == bars).all())
    True
    """

    y_holds = "labels"
    descends = False

    def __init__(
        self, code_dim: int = 32, *, visible: str = "binary", gibbs_steps: int = 1, **kwargs: Any
    ) -> None:
        binary = check_choice("visible", visible, ("binary", "gaussian")) == "binary"
        if settled := [name for name in _SETTLED if name in kwargs]:
            raise ValueError(f"An RBM is one tied layer of sigmoids, and takes no `{settled[0]}`.")
        super().__init__(
            code_dim,
            hidden_units=(),
            code_activation="sigmoid",
            output_activation="sigmoid" if binary else None,
            tied=True,
            noise=None,
            **kwargs,
        )
        self.visible = visible
        self.gibbs_steps = check_count("gibbs_steps", gibbs_steps)

    def make_scaling(self) -> Scaling:
        scaling = super().make_scaling()
        if self.rescale and self.kind == "image" and self.visible == "gaussian":
            return Scaling(per_channel=scaling.per_channel)
        return scaling

    def build_parts(self) -> None:
        super().build_parts()
        self.sampling = BernoulliSampling(self.random_seed)
        self.sampling.build((None, self.code_dim))

    def _inputs_of_units(self, visible: Any) -> tuple[Any, Any]:
        """Each hidden unit's `vW + c`, and the visible units' own share of `−F(v)`."""
        hidden = self.encoder_network.layers[-1]
        bias = self.decoder_network.layers[0].bias
        flat = ops.reshape(ops.cast(visible, "float32"), (-1, bias.shape[0]))
        own = ops.matmul(flat, ops.expand_dims(ops.cast(bias, "float32"), 1))[:, 0]
        kernel, offset = (ops.cast(weight, "float32") for weight in (hidden.kernel, hidden.bias))
        return ops.matmul(flat, kernel) + offset, own

    def call(self, inputs: Any, training: bool = False) -> Any:
        if not (training and isinstance(inputs, dict)):
            return super().call(inputs, training)
        drives, own = self._inputs_of_units(inputs["clean"])
        code = hidden = ops.sigmoid(drives)
        # With the probabilities held fixed, this has the gradient of the free energy.
        energy = -own - ops.sum(drives * ops.stop_gradient(code), axis=1)
        chain = []
        for _ in range(self.gibbs_steps):
            states = self.sampling(hidden, training=True)
            chain.append(ops.stop_gradient(self.decoder_network(states)))
            drives, own = self._inputs_of_units(chain[-1])
            hidden = ops.stop_gradient(ops.sigmoid(drives))
        contrast = energy + own + ops.sum(drives * hidden, axis=1)
        return {
            "corrupted": inputs["clean"],
            "code": code,
            "scaled": chain[0],
            # Per input value, as the reconstruction losses are, so that penalties weigh the same.
            "contrast": contrast / float(np.prod(self.scaled_shape)),
        }

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        loss = super().compute_loss(x, y, y_pred, sample_weight, training)
        if "contrast" not in y_pred:
            return loss
        contrast = ops.mean(y_pred["contrast"] * (1.0 if sample_weight is None else sample_weight))
        return loss + (contrast - ops.stop_gradient(contrast))

    def free_energy_of(self, features: Any) -> Any:
        """`free_energy` on a float32 tensor."""
        visible = self.scaling(features)
        drives, own = self._inputs_of_units(visible)
        if self.visible == "gaussian":
            own -= 0.5 * ops.sum(ops.square(visible), axis=tuple(range(1, len(visible.shape))))
        return -own - ops.sum(ops.softplus(drives), axis=1)

    def free_energy(self, x: Any, batch_size: int | None = None) -> np.ndarray:
        """For each row `F(v) = −log Σₕ exp(−E(v, h))`: `−log p(v)`, but for a constant."""
        return self._answer("free_energy_of", x, batch_size)

    def get_config(self) -> dict[str, Any]:
        config = {k: v for k, v in super().get_config().items() if k not in _SETTLED}
        return {**config, "visible": self.visible, "gibbs_steps": self.gibbs_steps}
