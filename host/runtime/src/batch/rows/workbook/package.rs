//! A workbook's zip file of XML parts. Each part is measured here before calamine, which has no limits, reads it.

use anyhow::{Context, bail, ensure};
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use std::collections::HashMap;
use std::io::{self, BufReader, Cursor, Read};
use zip::ZipArchive;

pub const NO_WORKBOOK: &str = "it is no xlsx workbook; save it as one, or as CSV";
const WAY_OUT: &str = "save the sheet with the rows as CSV, or in a workbook of its own";
/// Real sheets unpack to some twenty times their size.
const MAX_RATIO: u64 = 100;
const ALWAYS_UNPACKED: u64 = 32 << 20;
const MAX_UNPACKED: u64 = 256 << 20;
const MAX_SHEETS: usize = 1000;

/// What one kind of part may hold.
#[derive(Clone, Copy)]
pub struct PartLimits {
    bytes: u64,
    elements: usize,
    /// Of a tag below the root. Calamine copies a style's or a link's text to all that refer to it.
    tag_bytes: usize,
}

impl PartLimits {
    pub const SHEET: Self = Self { bytes: MAX_UNPACKED, elements: 30_000_000, tag_bytes: MAX_TOKEN as usize };
    const STRINGS: Self = Self { bytes: 128 << 20, elements: 6_000_000, tag_bytes: 16 << 10 };
    const STYLES: Self = Self { bytes: 32 << 20, elements: 500_000, tag_bytes: 1 << 10 };
    const OTHER: Self = Self { bytes: 32 << 20, elements: 500_000, tag_bytes: 16 << 10 };
}

/// The longest tag or text. A cell holds 32,767 characters.
const MAX_TOKEN: u64 = 1 << 20;

pub fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let mut attributes = tag.attributes();
    let found = attributes.with_checks(false).flatten().find(|it| it.key.local_name().as_ref() == name)?;
    Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into())
}

pub fn is_set(tag: &BytesStart, name: &str) -> bool {
    attribute(tag, name).is_some_and(|value| ["1", "true"].contains(&value.trim()))
}

fn opened<'a>(event: &'a Event, name: &str) -> Option<&'a BytesStart<'a>> {
    match event {
        Event::Start(tag) if tag.local_name().as_ref() == name => Some(tag),
        _ => None,
    }
}

fn normalized(path: &str) -> String {
    path.to_ascii_lowercase().replace('\\', "/")
}

pub struct WorkbookPackage<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    parts: HashMap<String, usize>,
    unpacked: u64,
    most_unpacked: u64,
    /// The part of each sheet, by the sheet's name.
    sheets: HashMap<String, String>,
    /// Its writer has asked for all formulas to be worked out on opening.
    pub is_uncalculated: bool,
}

impl<'a> WorkbookPackage<'a> {
    /// Checks every part but the sheets.
    pub fn open(bytes: &'a [u8]) -> anyhow::Result<Self> {
        let archive = ZipArchive::new(Cursor::new(bytes)).context(NO_WORKBOOK)?;
        let names = archive.file_names_raw().map(|name| normalized(&String::from_utf8_lossy(name)));
        let parts = names.zip(0..).collect();
        let most_unpacked = (bytes.len() as u64 * MAX_RATIO).clamp(ALWAYS_UNPACKED, MAX_UNPACKED);
        let mut package =
            Self { archive, parts, unpacked: 0, most_unpacked, sheets: HashMap::new(), is_uncalculated: false };
        let mut main = None;
        package.scan("_rels/.rels", PartLimits::OTHER, |event| {
            let is_main =
                |link: &&BytesStart| attribute(link, "Type").is_some_and(|it| it.ends_with("/officeDocument"));
            if let Some(link) = opened(event, "Relationship").filter(is_main) {
                main = attribute(link, "Target");
            }
            Ok(())
        })?;
        let main = main.filter(|main| main.ends_with(".xml")).context(NO_WORKBOOK)?;
        let main = main.trim_start_matches('/');
        let (folder, name) = main.split_at(main.rfind('/').map_or(0, |at| at + 1));
        package.scan(&format!("{folder}sharedStrings.xml"), PartLimits::STRINGS, |_| Ok(()))?;
        package.scan(&format!("{folder}styles.xml"), PartLimits::STYLES, |_| Ok(()))?;
        package.scan(&format!("{folder}theme/theme1.xml"), PartLimits::OTHER, |_| Ok(()))?;
        package.find_sheets(folder, name)?;
        Ok(package)
    }

    fn find_sheets(&mut self, folder: &str, name: &str) -> anyhow::Result<()> {
        let mut targets = HashMap::new();
        self.scan(&format!("{folder}_rels/{name}.rels"), PartLimits::OTHER, |event| {
            let link = opened(event, "Relationship");
            targets.extend(link.and_then(|link| attribute(link, "Id").zip(attribute(link, "Target"))));
            Ok(())
        })?;
        let mut sheets = HashMap::new();
        let mut is_uncalculated = false;
        self.scan(&format!("{folder}{name}"), PartLimits::OTHER, |event| {
            is_uncalculated |= opened(event, "calcPr").is_some_and(|tag| is_set(tag, "fullCalcOnLoad"));
            let Some(sheet) = opened(event, "sheet") else { return Ok(()) };
            let target = attribute(sheet, "id").and_then(|id| targets.get(&id)).context(NO_WORKBOOK)?;
            let part = target.strip_prefix('/').map_or_else(|| format!("{folder}{target}"), Into::into);
            ensure!(sheets.insert(attribute(sheet, "name").unwrap_or_default(), part).is_none(), NO_WORKBOOK);
            ensure!(sheets.len() <= MAX_SHEETS, "it has more than {MAX_SHEETS} sheets; {WAY_OUT}");
            Ok(())
        })?;
        self.sheets = sheets;
        self.is_uncalculated = is_uncalculated;
        Ok(())
    }

    pub fn part_of(&self, sheet: &str) -> anyhow::Result<String> {
        self.sheets.get(sheet).cloned().context(NO_WORKBOOK)
    }

    /// Shows each event of a part to `visit`. A part that is missing has none.
    pub fn scan(
        &mut self,
        part: &str,
        limits: PartLimits,
        mut visit: impl FnMut(&Event) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let Some(&index) = self.parts.get(&normalized(part)) else { return Ok(()) };
        self.measure(index, limits)?;
        let content = BufReader::new(self.archive.by_index(index).context(NO_WORKBOOK)?);
        let mut reader = quick_xml::Reader::from_reader(content.take(MAX_TOKEN));
        reader.config_mut().expand_empty_elements = true;
        let mut buffer = Vec::new();
        let mut elements = 0;
        loop {
            buffer.clear();
            reader.get_mut().set_limit(MAX_TOKEN);
            let event = reader.read_event_into(&mut buffer);
            ensure!(reader.get_ref().limit() > 0, "it holds a text of over {} MiB; {WAY_OUT}", MAX_TOKEN >> 20);
            let event = event.with_context(|| format!("it is damaged; {WAY_OUT}"))?;
            match &event {
                Event::Eof => return Ok(()),
                Event::Start(tag) if elements >= limits.elements || elements > 0 && tag.len() > limits.tag_bytes => {
                    bail!("it has too many or too long cells, texts or styles; {WAY_OUT}")
                }
                Event::Start(_) => elements += 1,
                _ => {}
            }
            visit(&event)?;
        }
    }

    /// By unpacking it, since the size that a zip file states can be false.
    fn measure(&mut self, index: usize, limits: PartLimits) -> anyhow::Result<()> {
        let left = self.most_unpacked - self.unpacked;
        let most = left.min(limits.bytes);
        let content = self.archive.by_index(index).context(NO_WORKBOOK)?;
        let size = io::copy(&mut content.take(most + 1), &mut io::sink()).context(NO_WORKBOOK)?;
        let limit = if most == left { self.most_unpacked } else { most };
        ensure!(size <= most, "it unpacks to more than {} MiB; {WAY_OUT}", limit >> 20);
        self.unpacked += size;
        Ok(())
    }
}
