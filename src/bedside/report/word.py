"""The report as a Word document, from the same blocks as the page. Its tables are Word's own."""

import re
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Mm, Pt, RGBColor

from bedside import __version__
from bedside.report.blocks import Equation, Heading, Paragraph, Picture, Section, Table
from bedside.report.summary import Summary

WIDTH, HEIGHT = 6.69, 8.5  # inches, for a table or a figure on A4
_FONT = "Arial"
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def word_document(summary: Summary, sections: Sequence[Section]) -> bytes:
    writer = _Writer(summary.title)
    writer.paragraph("Summary", "Heading 1")
    for question, lead, paragraphs, table in summary.answers:
        writer.paragraph(question, "Heading 2")
        for text in [" ".join([lead, *paragraphs[:1]]), *paragraphs[1:]] if lead else paragraphs:
            writer.paragraph(text, "Normal" if lead else "List Bullet")
        if table:
            writer.grid(table)
    for _, title, blocks in sections:
        writer.paragraph(title, "Heading 1")
        for block in blocks:
            writer.block(block)
    return writer.saved()


class _Writer:
    def __init__(self, title: str) -> None:
        self.document: Any = docx.Document()
        self.counts: Counter[str] = Counter()
        page = self.document.sections[0]
        page.page_width, page.page_height = Mm(210), Mm(297)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)
        about = self.document.core_properties
        about.title, about.author, about.comments = _text(title)[:255], "", f"Made with bedside {__version__}"
        _set_styles(self.document.styles)
        self.style_id = cache(lambda name: self.document.styles[name].style_id)  # a look-up reads every style
        self.paragraph(title, "Title")

    def paragraph(self, text: str, style: str = "Normal") -> Any:
        paragraph = self.document.add_paragraph(_text(text))
        paragraph._p.style = None if style == "Normal" else self.style_id(style)
        return paragraph

    def block(self, block: object) -> None:
        """A link is left out, since the document travels without its folder."""
        match block:
            case Heading():
                self.paragraph(block.text, "Heading 2")
            case Paragraph():
                self.paragraph(block.text, "Note" if block.style == "aside" else "Normal")
            case Equation():
                self.paragraph("\n".join(block.lines), "Equation")
            case Table():
                # Numbered as on the page, where a folded table has no number.
                caption = self.caption("" if block.folded else "Table", block.caption)
                caption.paragraph_format.keep_with_next = True
                self.grid(block)
            case Picture(plot, image):
                holder = self.paragraph("")
                holder.paragraph_format.keep_with_next = True
                width = min(image.width, WIDTH, HEIGHT * image.width / image.height)
                shape = holder.add_run().add_picture(BytesIO(image.png), Inches(width))
                shape._inline.docPr.set("descr", _text(f"{plot.title}. {image.description}"))
                self.caption("Figure", f"{plot.title}. {plot.caption}")

    def caption(self, kind: str, text: str) -> Any:
        self.counts[kind] += 1
        caption = self.paragraph("", "Caption")
        caption.add_run(f"{kind} {self.counts[kind]}. " if kind else "").bold = True
        caption.add_run(_text(text))
        return caption

    def grid(self, table: Table) -> None:
        """With three rules, as journals set them, and a head that repeats on each page."""
        lines = [table.head, *table.rows]
        grid, widths = self.document.add_table(0, len(table.head)), _widths(table)
        grid.autofit = False
        for column, width in zip(grid.columns, widths, strict=True):
            column.width = width
        styles = [
            self.style_id("Table words" if j < table.words else "Table number") for j in range(len(widths))
        ]

        @cache
        def blank(is_head: bool, is_last: bool) -> Any:
            """A row to copy, which is many times quicker than making each."""
            row = grid.add_row()
            row._tr.get_or_add_trPr().extend(map(OxmlElement, ["w:cantSplit", *["w:tblHeader"] * is_head]))
            for cell, style in zip(row.cells, styles, strict=True):
                (content,) = cell.paragraphs
                content._p.style = style
                run = content.add_run()
                if is_head:
                    run.bold = True
                if is_head or len(lines) < 20:
                    content.paragraph_format.keep_with_next = True
                if is_head or is_last:
                    _rule(cell, ["top", "bottom"] if is_head else ["bottom"])
            grid._tbl.remove(row._tr)
            return row._tr

        for i, line in enumerate(lines):
            grid._tbl.append(row := deepcopy(blank(i == 0, i == len(lines) - 1)))
            for run, text in zip(list(row.iter(qn("w:r"))), line, strict=True):
                run.text = _text(text)
        self.paragraph(" ".join(table.notes), "Note")

    def saved(self) -> bytes:
        """Without the time of writing, so that the same study gives the same bytes."""
        written, undated = BytesIO(), BytesIO()
        self.document.save(written)
        with ZipFile(written) as parts, ZipFile(undated, "w") as archive:
            for name in parts.namelist():
                packing = ZIP_STORED if name.endswith(".png") else ZIP_DEFLATED
                archive.writestr(ZipInfo(name), parts.read(name), packing)
        return undated.getvalue()


def _set_styles(styles: Any) -> None:
    own = {"Note": 8.5, "Equation": 8.5, "Table words": 8, "Table number": 8}
    for name in own:
        styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
    sizes = {"Normal": 10, "Title": 20, "Heading 1": 14, "Heading 2": 11.5, "Caption": 9.5} | own
    for name, size in sizes.items():
        style, is_cell = styles[name], name.startswith("Table")
        style.font.name = "Courier New" if name == "Equation" else _FONT
        for key in ("w:asciiTheme", "w:hAnsiTheme"):  # a theme's font would outrank this one
            style.element.rPr.rFonts.attrib.pop(qn(key), None)
        style.font.size, style.font.color.rgb = Pt(size), RGBColor(0, 0, 0)
        style.paragraph_format.space_after = Pt(1.5 if is_cell else 7)
        style.paragraph_format.line_spacing = 1 if name in own else 1.1
        if name in own:
            style.paragraph_format.space_before = Pt(1.5 if is_cell else 3)
    styles["Caption"].font.bold = False
    styles["Caption"].paragraph_format.space_before = Pt(6)
    styles["Table number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT


def _widths(table: Table) -> list[Inches]:
    """Each column gets room for its longest word, and what is left goes to those that would wrap."""
    per_letter, padding = 0.06, 0.17
    least, wanted = [], []
    for heading, *cells in zip(table.head, *table.rows, strict=True):
        word = min(max(map(len, " ".join([heading, *cells]).split(" "))), 20)
        word = max(word, min(max(map(len, heading.split(" "))), 20) + 2)  # which is bold
        least.append(padding + per_letter * word)
        wanted.append(
            padding + per_letter * max(word, min(len(heading), 24), *(min(len(c), 90) for c in cells))
        )
    share = min(max((WIDTH - sum(least)) / (sum(wanted) - sum(least) or 1), 0), 1)
    widths = [low + share * (high - low) for low, high in zip(least, wanted, strict=True)]
    return [Inches(width * min(WIDTH / sum(widths), 1.25)) for width in widths]


def _rule(cell: Any, sides: list[str]) -> None:
    borders = OxmlElement("w:tcBorders")
    borders.extend(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}) for side in sides)
    cell._tc.get_or_add_tcPr().append(borders)


def _text(text: str) -> str:
    return _NOT_XML.sub(" ", text)
