//! What one run of a batch stands for: a row, or with `--group-by` the rows that share a value.

use super::rows::Row;
use anyhow::Context;
use bucle_core::sha256;
use serde_json::json;
use std::collections::HashMap;

/// It has at least one row.
pub struct Group(pub Vec<Row>);

/// In the order of their first rows. People leave the key blank under a group's first row.
pub fn grouped(rows: Vec<Row>, key: Option<(usize, &str)>) -> anyhow::Result<Vec<Group>> {
    let Some((column, name)) = key else { return Ok(rows.into_iter().map(|row| Group(vec![row])).collect()) };
    let mut groups = Vec::new();
    let mut places = HashMap::new();
    let mut last = None;
    for row in rows {
        let value = row.values[column].to_lowercase();
        if !value.is_empty() {
            last = Some(*places.entry(value).or_insert(groups.len()));
        }
        let place =
            last.with_context(|| format!("line {} has no {name}, and no row above it has; fill it in", row.line))?;
        groups.resize_with(groups.len().max(place + 1), || Group(Vec::new()));
        groups[place].0.push(row);
    }
    Ok(groups)
}

impl Group {
    /// Where a person finds it in the file.
    pub fn line(&self) -> usize {
        self.0[0].line
    }

    /// Tells whether it has changed, without keeping what it holds.
    pub fn digest(&self) -> String {
        let values: Vec<_> = self.0.iter().flat_map(|row| &row.values).collect();
        sha256(json!(values).to_string().as_bytes())[..16].into()
    }

    /// A column in which the rows differ gives a JSON list.
    pub fn values(&self) -> Vec<String> {
        let of_column = |column: usize| {
            let cells: Vec<_> = self.0.iter().map(|row| row.values[column].as_str()).collect();
            let is_shared = cells.iter().all(|cell| cell.is_empty() || *cell == cells[0]);
            if is_shared { cells[0].to_owned() } else { json!(cells).to_string() }
        };
        (0..self.0[0].values.len()).map(of_column).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_grouped_wherever_they_stand() {
        let group = |sheet: &str| {
            let rows = crate::batch::rows_in(sheet.as_bytes(), &["order".into(), "item".into()]).unwrap();
            grouped(rows, Some((0, "order")))
                .map(|groups| Vec::from_iter(groups.iter().map(|it| it.values().join(" "))))
        };
        assert_eq!(group("order,item\nA,x\n,y\nB,x\nA,z").unwrap(), [r#"A ["x","y","z"]"#, "B x"]);
        assert!(group("order,item\n,x\nA,y").unwrap_err().to_string().contains("line 2 has no order"));
    }
}
