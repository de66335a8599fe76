"""A workbook: xlsx, xls or ods. A sheet is read whole, since the formats allow nothing else."""

import io
from collections.abc import Collection, Sequence
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
    load_workbook,
)

from fitline.data import names
from fitline.data.cells import number_label
from fitline.data.files import footer, header, sheet_size
from fitline.data.files.memory import Memory
from fitline.data.files.reader import File, Reader, corrupt, refuse_layout, skipped
from fitline.data.formats import Rules
from fitline.errors import InputError, listing, quote
from fitline.execution import work
from fitline.schemas.options import Layout

HEAD_ROWS = 300
Rows = Sequence[Sequence[Any]]


def _as_text(rows: Rows) -> list[header.Row]:
    return [
        ["" if cell is None else cell if type(cell) is str else number_label(cell) for cell in row]
        for row in rows
    ]


def _is_empty(row: Sequence[Any]) -> bool:
    return not any(cell is not None and (type(cell) is not str or cell.strip()) for cell in row)


class Workbook(Memory):
    def __init__(self, file: File, rules: Rules, layout: Layout, hints: Collection[str]) -> None:
        refuse_layout(layout, "a workbook", "sheet", "skip_rows", "skip_footer", "header")
        Reader.__init__(self, file, rules)
        content = file.content()
        try:
            sheet_size.guard(file, content)
            book = load_workbook(io.BytesIO(content))
            rows = self._choose(book, layout.sheet, hints)
        except InputError:
            raise
        except BaseException as error:  # a panic in calamine is no Exception
            if not isinstance(error, (CalamineError, *sheet_size.FAULTS)) and (
                type(error).__name__ != "PanicException"
            ):
                raise
            raise corrupt("workbook", error) from None
        first = layout.skip_rows or 0
        head = _as_text(rows[first : first + HEAD_ROWS])
        self.headings, start, notes = header.find_table(head, hints, layout)
        titles = self.headings[0] if self.headings else None
        self.names, self.unnamed = header.column_names(titles, head[start:], len(rows[0]))

        self.lines = [k for k in range(first + start, len(rows)) if not _is_empty(rows[k])]
        ending = self.lines[-footer.TAIL - (layout.skip_footer or 0) :] or [len(rows)]
        tail = _as_text(rows[ending[0] : ending[-1] + 1])
        count, under = footer.find_footer(tail, layout.skip_footer)
        self.lines = [k for k in self.lines if k <= ending[-1] - count]
        columns = list(map(list, zip(*(rows[k] for k in self.lines), strict=True)))
        self.values, self.converted = columns or [[]] * len(self.names), {}
        self.notes += notes + under

    def _choose(self, book: CalamineWorkbook, asked: str | None, hints: Collection[str]) -> Rows:
        """The sheet asked for, or else the first that is in view and has the columns."""
        found = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        sheets = [each.name for each in found if each.visible == SheetVisibleEnum.Visible]
        if hidden := [each.name for each in found if each.name not in sheets]:
            self.remark = f" Hidden sheets are read only if sheet names them: {listing(hidden)}."
        if asked is not None:
            every = book.sheet_names
            known = {str(k): name for k, name in enumerate(every, 1)}
            known |= {names.folded(name): name for name in every}
            if names.folded(asked) not in known:
                detail = f"There is no sheet {quote(asked)}. The sheets are {listing(every)}."
                raise InputError("invalid_option", detail, "sheet")
            sheets = [known[names.folded(asked)]]
        rows: Rows = []
        for name in sheets:
            work.check()
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            cells = sheet.to_python(False, HEAD_ROWS, empty_as_none=True)
            named = header.named_row(_as_text(cells), hints) is not None
            if named or not rows:
                self.sheet, rows = name, sheet.to_python(False, empty_as_none=True)
            if named or (rows and not hints):
                break
        if asked is None and len(found) > 1 and rows:
            note = f"Of {len(found)} sheets, only {quote(self.sheet)} was read."
            self.notes = (skipped(f"{note} Set sheet to read another."),)
        return rows

    def place(self, row: int) -> str:
        return f"line {self.lines[row] + 1} of sheet {quote(self.sheet)}"
