//! Gets the text out of PDFs and spreadsheets. It is a core module and no plugin, with one buffer for both directions:
//! the host writes a file where `reserve` says, calls `read_document`, and finds the text or the error in the buffer.

use calamine::{Data, Reader};
use std::cell::RefCell;
use std::io::Cursor;

/// The host passes on less than this.
const MAX_TEXT: usize = 16 << 20;

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

#[unsafe(no_mangle)]
extern "C" fn reserve(length: usize) -> *const u8 {
    BUFFER.set(vec![0; length]);
    buffer_start()
}

#[unsafe(no_mangle)]
extern "C" fn buffer_start() -> *const u8 {
    BUFFER.with_borrow(|buffer| buffer.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn buffer_length() -> usize {
    BUFFER.with_borrow(Vec::len)
}

/// Returns 1 for a text, and 0 for an error.
#[unsafe(no_mangle)]
extern "C" fn read_document() -> u32 {
    let file = BUFFER.take();
    let result = if file.starts_with(b"%PDF") { pdf_text(&file) } else { spreadsheet_text(&file) };
    let is_read = result.is_ok();
    let (Ok(mut text) | Err(mut text)) = result;
    text.truncate(text.floor_char_boundary(MAX_TEXT));
    BUFFER.set(text.into());
    is_read.into()
}

fn pdf_text(file: &[u8]) -> Result<String, String> {
    let pages =
        pdf_extract::extract_text_from_mem_by_pages(file).map_err(|error| format!("it is no readable PDF: {error}"))?;
    if pages.iter().all(|page| page.trim().is_empty()) {
        return Err("it has no text that can be read; it may be a scan".into());
    }
    Ok((1..)
        .zip(pages)
        .map(|(number, page): (u32, _)| format!("(page {number})\n{}\n", page.trim()))
        .collect())
}

fn spreadsheet_text(file: &[u8]) -> Result<String, String> {
    let unreadable = |error| format!("it is no readable spreadsheet: {error}");
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(file)).map_err(unreadable)?;
    let mut text = String::new();
    for name in workbook.sheet_names() {
        text += &format!("# {name}\n");
        let sheet = workbook.worksheet_range(&name).map_err(unreadable)?;
        for row in sheet.rows().filter(|row| row.iter().any(|cell| *cell != Data::Empty)) {
            text += &format!("| {} |\n", row.iter().map(cell_text).collect::<Vec<_>>().join(" | "));
        }
    }
    Ok(text)
}

fn cell_text(cell: &Data) -> String {
    let date = match cell {
        Data::DateTime(time) if time.is_datetime() => time.as_datetime(),
        _ => None,
    };
    match date {
        Some(date) => date.to_string().trim_end_matches(" 00:00:00").into(),
        None => cell.to_string().replace('|', "\\|").replace('\n', "\\n"),
    }
}

/// The parsers link this for writing encrypted files, which is never done here.
#[cfg(target_family = "wasm")]
#[unsafe(no_mangle)]
unsafe extern "Rust" fn __getrandom_v03_custom(_buffer: *mut u8, _length: usize) -> Result<(), getrandom::Error> {
    Err(getrandom::Error::UNSUPPORTED)
}
