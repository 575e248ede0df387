"""SavedModels in the numbered folders that TensorFlow Serving watches."""

from aezoo.export.serving.exporter import SavedModelExport, export_saved_model

__all__ = ["SavedModelExport", "export_saved_model"]
