use crate::batch::rows::rows_in;
use std::io::{Cursor, Write};

const LINKS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// With one sheet. `more` are parts that are added, or that replace the usual ones.
fn workbook(rows: &str, after: &str, more: &[(&str, &str)]) -> Vec<u8> {
    let link = |kind, target| {
        format!("<Relationships><Relationship Id='a' Type='{LINKS}/{kind}' Target='{target}'/></Relationships>")
    };
    let sheet = format!("<worksheet><sheetData>{rows}</sheetData>{after}</worksheet>");
    let usual = [
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "one.xml")),
        ("xl/workbook.xml", book("")),
        ("xl/one.xml", sheet),
    ];
    let usual = usual.iter().map(|(name, content)| (*name, content.as_str()));
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in usual.filter(|(name, _)| more.iter().all(|(other, _)| other != name)).chain(more.to_vec()) {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn book(more: &str) -> String {
    format!("<workbook xmlns:r='{LINKS}'><sheets><sheet name='One' r:id='a'/></sheets>{more}</workbook>")
}

/// Cells are separated by `|`. One that begins with `<` is XML already.
fn row(attributes: &str, cells: &str) -> String {
    let cell = |text: &str| match text.starts_with('<') {
        true => text.into(),
        false => format!("<c t='inlineStr'><is><t>{text}</t></is></c>"),
    };
    format!("<row {attributes}>{}</row>", cells.split('|').map(cell).collect::<String>())
}

/// A header, a first row, and these.
fn table(rows: &[&str]) -> String {
    ["name|city|note", "Acme|Oslo"].iter().chain(rows).map(|cells| row("", cells)).collect()
}

fn merged(ranges: &str) -> String {
    let ranges: String = ranges.split(' ').map(|range| format!("<mergeCell ref='{range}'/>")).collect();
    format!("<mergeCells>{ranges}</mergeCells>")
}

/// The rows, or the refusal.
fn read(rows: &str, after: &str, more: &[(&str, &str)]) -> String {
    match rows_in(&workbook(rows, after, more), &["name".into(), "city".into()]) {
        Ok(rows) => Vec::from_iter(rows.iter().map(|row| row.values.join("/"))).join(" "),
        Err(error) => format!("{error:#}"),
    }
}

#[track_caller]
fn assert_refused(read: String, told: &str) {
    assert!(read.contains(told), "{read}");
}

#[test]
fn hidden_rows_are_refused_unless_they_hold_no_values() {
    for hiding in ["hidden='1'", "hidden='true'", "ht='0' customHeight='1'"] {
        assert_refused(read(&(table(&[]) + &row(hiding, "Bo|Bern")), "", &[]), "line 3 is hidden");
    }
    let harmless = table(&[]) + &row("hidden='1'", "||old") + &row("hidden='0'", "Bo|Bern");
    assert_eq!(read(&harmless, "", &[]), "Acme/Oslo Bo/Bern");
    let labelled = row("hidden='1'", "name|city") + &row("", "Firm|Town") + &row("", "Bo|Bern");
    assert_refused(read(&labelled, "", &[]), "the header in line 1 is hidden");
}

#[test]
fn a_merged_cell_holds_for_the_rows_beside_it() {
    assert_eq!(read(&table(&["Bo", "Cy|left over", "Di"]), &merged("B2:B4"), &[]), "Acme/Oslo Bo/Oslo Cy/Oslo Di/");
    assert_eq!(read(&table(&["", "Bo|Bern"]), &merged("A2:A3 B2:B3"), &[]), "Acme/Oslo Bo/Bern");
    let titled = row("", "Firms") + &row("", "name||city") + &row("", "") + &row("", "Bo||Bern");
    assert_eq!(read(&titled, &merged("A1:C1 A2:B3 C2:C3 A4:B4"), &[]), "Bo/Bern");
}

#[test]
fn a_merged_cell_that_fits_no_one_column_or_row_is_refused() {
    assert_refused(read(&table(&["North", "Bo|Bern"]), &merged("A3:C3"), &[]), "A3:C3 spans several columns");
    assert_refused(read(&table(&["||more"]), &merged("A2:A3 B2:B3"), &[]), "line 3 has only merged cells");
    let split_name = row("", "name||city") + &row("", "Ann|Lee|Bern");
    assert_refused(read(&split_name, &merged("A1:B1"), &[]), "merged heading A1:B1");
    let two_levels = row("", "name|city") + &row("", "|of birth") + &row("", "Bo|Bern");
    assert_refused(read(&two_levels, &merged("A1:A2"), &[]), "merged heading A1:A2");
}

#[test]
fn a_formula_needs_its_value() {
    for cell in ["<c><f>B2</f></c>", "<c><f>B2</f><v/></c>", "<c t='str'><f t='shared' si='0'/></c>"] {
        assert_refused(read(&table(&[&format!("Bo|{cell}")]), "", &[]), "B3 holds a formula without a value");
    }
    let valued = ["Bo|<c t='str'><f>B2</f><v>Oslo</v></c>|<c><f>B2</f></c>", "Cy|<c t='str'><f>B9</f><v/></c>"];
    assert_eq!(read(&table(&valued), "", &[]), "Acme/Oslo Bo/Oslo Cy/");
    let zero = table(&["Bo|<c><f>B2</f><v>0</v></c>"]);
    assert_eq!(read(&zero, "", &[]), "Acme/Oslo Bo/0");
    assert_refused(
        read(&zero, "", &[("xl/workbook.xml", &book("<calcPr fullCalcOnLoad='1'/>"))]),
        "B3 holds a formula",
    );
}

#[test]
fn units_and_notes_are_refused_and_a_repeated_header_is_left_out() {
    assert_eq!(read(&table(&["Name|CITY", "Bo|Bern"]), "", &[]), "Acme/Oslo Bo/Bern");
    assert_refused(read(&table(&["All firms are fictional."]), "", &[]), "line 3 looks like a note");
}

#[test]
fn far_cells_cost_no_more_than_near_ones() {
    let far = |line| format!("<row r='{line}'><c r='XFD{line}'><v>1</v></c></row>");
    let rows = table(&[]) + &(3..2000).chain([1 << 20]).map(far).collect::<String>();
    assert_eq!(read(&rows, &merged("D1:XFC1048576"), &[]), "Acme/Oslo");
}

#[test]
fn a_small_file_that_stands_for_a_huge_one_is_refused() {
    let strings = |length| format!("<sst><si><t>{}</t></si></sst>", "x".repeat(length));
    let copies = table(&[]) + &row("", &"<c t='s'><v>0</v></c>".repeat(5000));
    assert_refused(read(&copies, "", &[("xl/sharedStrings.xml", &strings(32_000))]), "more than 128 MiB of text");
    assert_refused(read(&copies, "", &[("xl/sharedStrings.xml", &strings(2 << 20))]), "a text of over 1 MiB");
    assert_refused(read(&"<row/>".repeat(6 << 20), "", &[]), "unpacks to more than 32 MiB");
    let styles = format!("<styleSheet><numFmts><numFmt formatCode='{}'/></numFmts></styleSheet>", "0".repeat(9000));
    assert_refused(read(&table(&[]), "", &[("xl/styles.xml", &styles)]), "too long");
    let long = row("", "name|city") + &row("", "Bo|<c t='s'><v>0</v></c>") + &row("", "Cy").repeat(5000);
    let spread = read(&long, &merged("B2:B6000"), &[("xl/sharedStrings.xml", &strings(32_000))]);
    assert_refused(spread, "more than 128 MiB of text");
}
