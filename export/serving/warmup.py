"""The requests that Serving sends to a new version before it takes traffic."""

from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from aezoo.export.serving.forms import Request

WARMUP = Path("assets.extra", "tf_serving_warmup_requests")


def write_warmup(folder: Path, requests: dict[str, Request]) -> None:
    """One record per signature, of one row: a server that batches refuses any above its limit."""
    with tf.io.TFRecordWriter(str(folder / WARMUP)) as writer:
        for signature, request in requests.items():
            log = PredictionLog()
            log.predict_log.request.model_spec.signature_name = signature
            for key, values in request.items():
                log.predict_log.request.inputs[key].CopyFrom(tf.make_tensor_proto(values[:1]))
            writer.write(log.SerializeToString(deterministic=True))


def read_warmup(folder: Path) -> Iterator[tuple[str, Request]]:
    for record in tf.data.TFRecordDataset(str(folder / WARMUP)).as_numpy_iterator():
        request = PredictionLog.FromString(record).predict_log.request
        inputs = {key: tf.make_ndarray(tensor) for key, tensor in request.inputs.items()}
        yield request.model_spec.signature_name, inputs
