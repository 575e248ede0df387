"""How an encoder leaves Python, and the proof that it still computes the same."""

from aezoo.export.description import describe_export
from aezoo.export.proof import Export, ExportError
from aezoo.export.serving import SavedModelExport, export_saved_model
from aezoo.export.tflite import TFLiteEncoder, TFLiteExport, export_tflite

__all__ = [
    "Export",
    "ExportError",
    "SavedModelExport",
    "TFLiteEncoder",
    "TFLiteExport",
    "describe_export",
    "export_saved_model",
    "export_tflite",
]
