"""Rows of cells from Excel and OpenDocument workbooks."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from aezoo.tables.cells import spell
from aezoo.training.data.layout import Row

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheet(path: Path, notes: list[str]) -> Iterator[Row]:
    """The rows of the largest visible sheet, as the text that a CSV file would hold."""
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = [
            book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        ]
    except CalamineError as error:
        raise ValueError(
            f"{path.name} can't be read as a workbook ({error}). Save it again, without a password."
        ) from None
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    if len(sheets) > 1:
        notes.append(f"Read the sheet {sheet.name!r}, the largest of {len(sheets)}.")
    rows = enumerate(sheet.to_python(), start=sheet.start[0] + 1 if sheet.start else 1)
    return ((number, [_text(cell) for cell in cells]) for number, cells in rows)


def _text(cell: object) -> str:
    return unicodedata.normalize("NFC", spell(cell)).replace("\N{NO-BREAK SPACE}", " ")
