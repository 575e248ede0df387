"""Encoders as TFLite files, for phones, microcontrollers and accelerators."""

from aezoo.export.tflite.exporter import TFLiteExport, export_tflite
from aezoo.export.tflite.kinds import KINDS
from aezoo.export.tflite.runtime import TFLiteEncoder

__all__ = ["KINDS", "TFLiteEncoder", "TFLiteExport", "export_tflite"]
