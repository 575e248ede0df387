"""Training on from an earlier model without breaking the codes that it has given out."""

from typing import Any

import numpy as np

from aezoo.labels import UNLABELED, find_classes, to_indices
from aezoo.models.networks import copy_weights
from aezoo.training.data.dataset import SEARCHED_ROWS, Data
from aezoo.training.evaluation.neighbors import VOTERS, search, vote

ANCHOR_WEIGHTS = (10.0, 100.0, 1000.0)
"""Tried in turn, until the validation rows show that old and new codes mix."""

ALLOWED_LOSS = 0.01
"""How much 5-NN accuracy new queries may lose against stored codes."""


def check_unchanged(previous: Any, code_dim: int | None, input_kind: str, others: bool) -> None:
    if not hasattr(previous, "decode"):
        raise ValueError(
            "The earlier run ended in a classifier, whose codes can't be held in place. To train "
            "anew with its settings, pass it as the preset."
        )
    if (
        code_dim not in (None, previous.code_dim)
        or input_kind not in ("auto", previous.kind)
        or others
    ):
        raise ValueError(
            "Training from an earlier run keeps its network, its kind of input, its columns and "
            f"its code size of {previous.code_dim}. Leave out the options that set those."
        )


def what_is_kept(previous: Any) -> str:
    line = "The network, the scaling and any columns are the earlier run's; no others are read."
    plain = " That run had no labels, so these serve only to measure the codes."
    return line + plain * (not hasattr(previous, "prototypes"))


def successor(previous: Any, data: Data, seed: int) -> Any:
    """A copy of `previous`, with its scaling and weights, that also knows the classes of `data`."""
    layout = {**previous.get_build_config(), "random_seed": seed % 2**31, "lineage": None}
    old = [] if previous.classes_ is None else previous.classes_.tolist()
    if data.y is not None:
        found = find_classes(data.y).tolist()
        layout["classes"] = find_classes(np.array([*old, *found], object)).tolist()
    model = type(previous).from_config({**previous.get_config(), "seed": seed})
    model.build_from_config(layout)
    copy_weights(previous.encoder, model.encoder)
    copy_weights(previous.decoder_network, model.decoder_network)
    if hasattr(model, "prototypes"):
        points = model.prototypes.points.numpy()
        kept = to_indices(np.array(old, object), model.classes_)
        points[kept] = previous.prototypes.points.numpy()
        model.prototypes.points.assign(points)
        if len(points) > len(kept):
            # All start over at their class's mean: beside trained prototypes, a mean loses rows.
            sample = data.sample(SEARCHED_ROWS, seed)
            labels = to_indices(sample.y, model.classes_)
            model.prototypes.place_at_means(previous.encode(sample.x), labels)
    return model


def compatibility(previous: Any, model: Any, stored: Data, queries: Data) -> dict[str, float]:
    """5-NN accuracy of the old and the new encoder's queries against the old encoder's codes.

    `loss` is the larger of the drops over all queries and over those of the earlier classes,
    where gains on new classes can't hide it. Without labels, a row's class is the nearest of a
    few stored codes. With no queries the result is empty.
    """
    if not len(queries):
        return {}
    stored, queries = stored.sample(SEARCHED_ROWS), queries.sample(SEARCHED_ROWS)
    codes, old, new = previous.encode(stored.x), previous.encode(queries.x), model.encode(queries.x)
    earlier = np.ones(len(queries), bool)
    if stored.y is None or queries.y is None:
        landmarks = codes[:: max(1, len(codes) // 10)]
        known, truth = (search(each, landmarks, 1).rows[:, 0] for each in (codes, old))
    else:
        classes = find_classes(stored.y)
        known, truth = (to_indices(d.y, classes, allow_new=True) for d in (stored, queries))
        if previous.classes_ is not None:
            earlier = to_indices(queries.y, previous.classes_, allow_new=True) != UNLABELED
    labeled = known != UNLABELED
    voters = (known[labeled][search(each, codes[labeled], VOTERS).rows] for each in (old, new))
    before, after = ((vote(each) == truth).astype(float) for each in voters)
    drop = before - after
    return {
        "old_queries": float(before.mean()),
        "new_queries": float(after.mean()),
        "loss": float(max(drop.mean(), drop[earlier].sum() / max(earlier.sum(), 1))),
    }


def is_firm(previous: Any, model: Any, stored: Data, validation: Data) -> bool:
    """Whether the anchor held, with half of the allowed loss to spare for other rows."""
    return compatibility(previous, model, stored, validation).get("loss", 0) <= ALLOWED_LOSS / 2


def settle(
    previous: Any, model: Any, stored: Data, test: Data, held_out: dict[str, float]
) -> dict[str, Any]:
    """Lets the final `model` claim the earlier code space if it has earned it, and says why.

    `held_out` is its `compatibility` from before it learned from the test rows.
    """
    final = compatibility(previous, model, stored, test)
    compatible = bool(final) and max(held_out["loss"], final["loss"]) <= ALLOWED_LOSS + 1e-9
    lines = ["There were no test rows to compare old and new codes on."]
    if final:
        lines = [
            f"Against the earlier encoder's codes, 5-NN accuracy is {held_out['new_queries']:.2%} "
            f"with new queries and {held_out['old_queries']:.2%} with old ones."
        ]
    if final and not compatible:
        lines.append("Overall or on the earlier classes, new queries lose more than one point.")
    if missing := _missing_classes(previous, stored):
        compatible = False
        lines.append(f"The data has no rows of the earlier classes {missing[:10]}.")
    if compatible:
        model.claim_code_space(previous.code_space())
        lines.append("Stored codes stay valid.")
    else:
        lines.append("This is a new code space: encode stored rows again.")
    return {**held_out, "compatible": compatible, "verdict": " ".join(lines)}


def _missing_classes(previous: Any, data: Data) -> list[Any]:
    """The earlier classes that `data` has no rows of. Nothing held their codes in place."""
    classes = previous.classes_
    if classes is None or data.y is None:
        return [] if classes is None else classes.tolist()
    present = to_indices(data.y, classes, allow_new=True)
    return classes[~np.isin(np.arange(len(classes)), present)].tolist()
