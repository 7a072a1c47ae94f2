//! A batch's rows, from CSV, TSV, JSON Lines or xlsx as people save them.

mod columns;
mod header;
mod json;
mod lines;
mod names;
mod non_data;
mod quotes;
mod separated;
mod workbook;

pub use names::is_called;

use anyhow::{Context, bail, ensure};
use bucle_core::files::read_capped;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use lines::SourceLine;
use std::{collections::BTreeSet, path::Path, sync::Arc};

const MAX_FILE: u64 = 256 << 20;

pub struct Row {
    /// Where a person finds it in the file.
    pub line: usize,
    /// In the order of the names that were asked for.
    pub values: Vec<String>,
    headings: Arc<SourceLine>,
    cells: SourceLine,
}

impl Row {
    /// Each column that has a heading or a value, used or not, with both.
    pub fn all_cells(&self) -> Vec<(String, &str)> {
        let columns: BTreeSet<_> =
            self.headings.filled().chain(self.cells.filled()).map(|(column, _)| column).collect();
        let heading = |column: usize| match self.headings.cell(column) {
            "" => format!("column {}", column + 1),
            heading => heading.into(),
        };
        let cell = |column| self.cells.cell(column).trim_start_matches(lines::FAULTY);
        columns.into_iter().map(|column| (heading(column), cell(column))).collect()
    }
}

pub fn read_rows(path: &Path, names: &[String]) -> anyhow::Result<Vec<Row>> {
    let reading = || rows_in(&read_capped(path, MAX_FILE)?, names);
    reading().with_context(|| format!("cannot use the rows in {}", path.display()))
}

/// The names of all its columns, as parameters.
pub fn column_names(path: &Path) -> anyhow::Result<Vec<String>> {
    let reading = || column_names_in(&read_capped(path, MAX_FILE)?);
    reading().with_context(|| format!("cannot use the rows in {}", path.display()))
}

fn column_names_in(bytes: &[u8]) -> anyhow::Result<Vec<String>> {
    let header = match Format::of(bytes)? {
        Format::Workbook => workbook::header(bytes)?,
        Format::Json(text) => json::rows(&text, &[])?.first().map(|row| (*row.headings).clone()),
        Format::Separated(text) => separated::header(&text),
    };
    columns::names_in(header.as_ref())
}

enum Format {
    Workbook,
    Json(String),
    Separated(String),
}

impl Format {
    fn of(bytes: &[u8]) -> anyhow::Result<Self> {
        Ok(match bytes {
            [b'P', b'K', 3, 4, ..] => Self::Workbook,
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                bail!("it is an old or a protected workbook; save it as xlsx, with no password")
            }
            _ => match decoded(bytes)? {
                text if json::is_json(&text) => Self::Json(text),
                text => Self::Separated(text),
            },
        })
    }
}

pub fn rows_in(bytes: &[u8], names: &[String]) -> anyhow::Result<Vec<Row>> {
    let rows = match Format::of(bytes)? {
        Format::Workbook => workbook::rows(bytes, names)?,
        Format::Json(text) => json::rows(&text, names)?,
        Format::Separated(text) => separated::rows(&text, names)?,
    };
    ensure!(!rows.is_empty(), "it has no row below its header");
    Ok(rows)
}

fn decoded(bytes: &[u8]) -> anyhow::Result<String> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    let (text, _, is_malformed) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    ensure!(!is_malformed && !text.contains('\0'), "its encoding cannot be told; save it as UTF-8");
    Ok(text
        .trim_start_matches('\u{feff}')
        .trim_end_matches('\x1a')
        .replace("\r\n", "\n")
        .replace('\r', "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<Vec<String>, String> {
        let rows = rows_in(bytes, &["first_name".into(), "zip".into()]).map_err(|error| format!("{error:#}"))?;
        Ok(rows.iter().map(|row| row.values.join("/")).collect())
    }

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let clean = "first_name,zip\n\"Müller, Jörg\",01234\nAnn,\n";
        let utf_16: Vec<u8> = format!("\u{feff}{}", "First Name\tZIP\r\nMüller, Jörg\t01234\r\nAnn\t\r\n")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for (case, bytes) in [
            ("clean", clean.as_bytes()),
            (
                "a title and empty rows",
                "sep=;\nPeople, March;;\n;;\n ZIP ;Note;First-Name\n01234;;Müller, Jörg\n;;\n\n;x;Ann".as_bytes(),
            ),
            ("Windows-1252", &encoding_rs::WINDOWS_1252.encode(clean).0),
            (
                "accents apart, and a rule",
                "first_name,zip\n---,---\n\"Mu\u{308}ller, Jo\u{308}rg\",01234\nAnn,\n".as_bytes(),
            ),
            ("UTF-16 with tabs", &utf_16),
            ("typed with spaces", "first name | zip\rMüller, Jörg | \"01234\"\rfirst name | zip\rAnn | \r".as_bytes()),
            ("zeros kept by a formula", "first_name,zip\n\"Müller, Jörg\",=\"01234\"\nAnn,\n".as_bytes()),
            (
                "JSON Lines",
                "{\"First Name\": \"Müller, Jörg\", \"zip\": \"01234\"}\n\n{\"first_name\": \"Ann\", \"zip\": null}"
                    .as_bytes(),
            ),
        ] {
            assert_eq!(read(bytes).unwrap(), ["Müller, Jörg/01234", "Ann/"], "{case}");
        }
    }

    #[test]
    fn columns_are_named_with_no_instruction() {
        let names = |sheet: &str| column_names_in(sheet.as_bytes()).map(|names| names.join("/"));
        for (sheet, expected) in [
            ("name,Price (€)\nAnn,1\n", "name/Price"),
            ("sep=;\nPeople, March;;\n;;\nname;note;zip\nLee, Ann;;1\nBo;;2\n", "name/note/zip"),
            ("name\nLee, Ann\nDahl, Bo\nCy\n", "name"),
            ("name\tzip\nLee, Ann, Dr.\t1\nDahl, Bo, Mr.\t2\n", "name/zip"),
            ("{\"name\": \"Ann\", \"zip\": 1}", "name/zip"),
        ] {
            assert_eq!(names(sheet).unwrap(), expected, "{sheet}");
        }
        assert!(names("Ann,1\nBo,2\n").unwrap_err().to_string().contains("add a header"));
        assert!(column_names_in(include_bytes!("workbook/sample.xlsx")).unwrap().len() >= 4);
    }

    #[test]
    fn a_workbook_reads_as_it_shows() {
        let bytes = include_bytes!("workbook/sample.xlsx");
        let names = ["zip", "due", "sum", "id"].map(String::from);
        let rows = rows_in(bytes, &names).unwrap();
        assert_eq!([rows[0].line, rows[1].line], [4, 6]);
        assert_eq!(rows[0].values, ["01234", "03.02.2031", "1,250.50", "4006381333931"]);
        assert_eq!(rows[1].values, ["007", "2031-12-24", "0.3", ""]);
    }

    #[test]
    fn what_is_ambiguous_is_named() {
        for (content, told) in [
            ("first_name,postcode\nAnn,1\n", "no column zip; the nearest is line 1, with first_name, postcode"),
            ("first_name,zip,ZIP\nAnn,1,2\n", "two columns are called zip"),
            ("first_name,zip\nMüller, Jörg,1\n", "line 2 has more cells"),
            ("first_name,zip\nAnn,1\nEnd of the list\n", "line 3 ends before the column zip"),
            ("first_name,zip\nAnn,\"1\nBo,2\n", "line 2 opens a quote"),
            ("first_name,zip\n", "no row"),
            ("first_name,zip\nAnn,1\nTotal,1\n", "line 3 looks like a sum"),
            ("first_name,zip\n,(5 digits)\nAnn,1\n", "line 2 looks like the columns' units"),
            ("first_name,zip\nAnn,#REF!\n", "line 2 holds the spreadsheet's error"),
            ("{\"first_name\": \"Ann\"}", "line 1 has no field zip"),
        ] {
            let refusal = read(content.as_bytes()).unwrap_err();
            assert!(refusal.contains(told), "{refusal}");
        }
    }

    #[test]
    fn a_stray_quote_is_named() {
        for (rows, told) in [
            ("\"Ann,1\nBo,2\n\"Cy\",3\n", "line 2 opens a quote in A2 that is closed in the middle"),
            ("\n\"Ann\" Lee,1\n", "line 3 opens a quote in A3"),
            ("\"Ann,1\nBo,2\nCy\",3\n", "in A2 that takes in the rows below"),
            ("Ann,1\nBo,\"\nCy,\"\n", "in B3 that takes in the rows below"),
        ] {
            let refusal = read(format!("first_name,zip\n{rows}").as_bytes()).unwrap_err();
            assert!(refusal.contains(told), "{refusal}");
        }
        let proper =
            "\"New\" people\nfirst_name,zip\n\"Ann \"\"A\"\"\nLee\" ,5\" disk\nBo,\"Main St 1\nOslo, Norway\"\n";
        assert_eq!(read(proper.as_bytes()).unwrap(), ["Ann \"A\"\nLee/5\" disk", "Bo/Main St 1\nOslo, Norway"]);
    }

    #[test]
    fn a_line_that_is_no_row_is_named() {
        for (rows, told) in [
            (",EUR\nAnn,1\n", "line 2 looks like the columns' units, with \"EUR\" in B2"),
            ("-,digits only\nAnn,1\n", "line 2 looks like the columns' units"),
            ("of the person,kg\nAnn,1\n", "line 2 looks like the columns' units"),
            ("text,text\nAnn,N1\n", "line 2 looks like the columns' units"),
            ("Ann,1\n* estimated,\n", "line 3 looks like a note, with \"* estimated\" in A3"),
            ("Ann,1\nSource: CRM, March\n", "line 3 looks like a note"),
            ("Ann,1\nExported on 3 May,\nBo,2\n", "line 3 looks like a note"),
            ("Ann,1\n,\nConfidential,\n", "line 4 looks like a note"),
            ("Ann,1\nzip,first name\n2,Bo\n", "line 3 looks like another header"),
            ("Ann,1\nFirst name (cont.),Zip\nBo,2\n", "line 3 looks like another header"),
            ("Ann,1\nBo,=B2\n", "B3 holds a formula without a value"),
        ] {
            let refusal = read(format!("first_name,zip\n{rows}").as_bytes()).unwrap_err();
            assert!(refusal.contains(told), "{rows}: {refusal}");
        }
    }

    #[test]
    fn rows_that_only_resemble_such_lines_are_read() {
        for rows in ["Ann,n/a\nBo,2", "Ann,EUR\nBo,USD", "*Star,1\nBo,2", "Ann,1\nSmith and Sons Ltd.,", "Ann,\nBo,"] {
            let read = read(format!("first_name,zip\n{rows}").as_bytes());
            assert_eq!(read.unwrap().join("\n"), rows.replace(',', "/"));
        }
    }

    #[test]
    fn a_header_and_title_that_each_page_repeats_are_left_out() {
        let pages = "People\nfirst_name,zip,page 1\nAnn,1\n\nPeople\nFirst Name,ZIP,page 2\nBo,2\n";
        assert_eq!(read(pages.as_bytes()).unwrap(), ["Ann/1", "Bo/2"]);
    }
}
