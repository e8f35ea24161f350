"""Spreadsheets, through calamine: a page a sheet, a line a row, and cells apart by tabs."""

import io
from collections.abc import Iterator

from python_calamine import CalamineWorkbook, PasswordError

from postkeep.extract.documents.limits import MAX_CHARACTERS, encrypted
from postkeep.extract.documents.office_xml import refuse_encrypted_odf
from postkeep.extract.documents.package import Package


def pages(data: bytes) -> Iterator[str]:
    if data.startswith(b"PK"):
        package = Package(data)
        package.budget.spend(sum(info.file_size for info in package.members))
        refuse_encrypted_odf(package)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise encrypted() from None
    with workbook:
        for index, name in enumerate(workbook.sheet_names):
            rows, size = [], 0
            sheet = workbook.get_sheet_by_index(index)
            for cells in sheet.iter_rows() if sheet.height else ():
                if row := "\t".join(map(_cell, cells)).strip("\t"):
                    rows.append(row)
                    size += len(row)
                if size > MAX_CHARACTERS:
                    break
            yield "\n".join([name, *rows]) if rows else ""


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e21 else f"{value:.15g}"  # Excel's precision
    return str(value)
