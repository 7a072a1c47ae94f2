//! Rules about the host's source. docs/architecture.md gives their reasons.

use crate::support::{files_in, root};
use std::collections::{BTreeMap, BTreeSet};
use syn::visit::{self, Visit};

/// A module may import only from layers below its own.
const LAYERS: &[&[&str]] = &[
    &["cli"],
    &["server", "batch", "mcp", "library", "replay", "cases", "scaffold", "demo"],
    &["runtime"],
    &["session", "catalog"],
    &["browser", "sandbox", "model", "trace"],
    &["guard"],
    &["domain"],
    &["files", "net", "text"],
];

type ModulePath = Vec<String>;

/// What one file holds, outside its tests.
#[derive(Default)]
struct Source {
    paths: Vec<ModulePath>,
    /// The names that it brings in with `use`, and their paths.
    imported: BTreeMap<String, ModulePath>,
    types: Vec<String>,
    text: String,
}

impl Source {
    fn add_use(&mut self, mut path: ModulePath, tree: &syn::UseTree) {
        match tree {
            syn::UseTree::Path(inner) => {
                path.push(inner.ident.to_string());
                self.add_use(path, &inner.tree);
            }
            syn::UseTree::Group(group) => group.items.iter().for_each(|item| self.add_use(path.clone(), item)),
            syn::UseTree::Name(syn::UseName { ident }) | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
                path.push(ident.to_string());
                self.imported.insert(ident.to_string(), path.clone());
                self.paths.push(path);
            }
            syn::UseTree::Glob(_) => self.paths.push(path),
        }
    }
}

impl Visit<'_> for Source {
    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Use(used) => self.add_use(Vec::new(), &used.tree),
            syn::Item::Struct(syn::ItemStruct { ident, .. })
            | syn::Item::Enum(syn::ItemEnum { ident, .. })
            | syn::Item::Trait(syn::ItemTrait { ident, .. }) => self.types.push(ident.to_string()),
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    // `pub(in crate::browser)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

struct Crate(BTreeMap<ModulePath, Source>);

impl Crate {
    fn parse<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let parse = |(name, text): (&str, &str)| {
            let parts = name.trim_end_matches(".rs").split('/').filter(|part| !["mod", "lib"].contains(part));
            let text = text.split("#[cfg(test)]\nmod tests").next().unwrap();
            let mut source = Source { text: text.into(), ..Source::default() };
            source.visit_file(&syn::parse_file(text).unwrap());
            (parts.map(String::from).collect(), source)
        };
        Self(files.into_iter().map(parse).collect())
    }

    fn host() -> Self {
        let folder = root().join("host/src");
        let files: Vec<_> = files_in(&folder)
            .into_iter()
            .filter(|file| file.extension().unwrap() == "rs" && !file.ends_with("main.rs"))
            .map(|file| {
                (file.strip_prefix(&folder).unwrap().display().to_string(), std::fs::read_to_string(&file).unwrap())
            })
            .collect();
        Self::parse(files.iter().map(|(name, text)| (name.as_str(), text.as_str())))
    }

    /// The module that defines what a path names, through re-exports. None for another crate's.
    fn resolve(&self, from: &ModulePath, path: &[String]) -> Option<ModulePath> {
        let mut module = from.clone();
        for (place, name) in path.iter().enumerate() {
            let child = [module.clone(), vec![name.clone()]].concat();
            match name.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                _ if self.0.contains_key(&child) => module = child,
                _ if place == 0 => return None,
                _ => {
                    let re_export = self.0[&module].imported.get(name);
                    return re_export.and_then(|path| self.resolve(&module, path)).or(Some(module));
                }
            }
        }
        Some(module)
    }

    /// Each import, as the two sibling modules that it runs between.
    fn edges(&self) -> BTreeSet<(String, String)> {
        let mut edges = BTreeSet::new();
        for (from, source) in &self.0 {
            for to in source.paths.iter().filter_map(|path| self.resolve(from, path)) {
                if let Some(fork) = from.iter().zip(&to).position(|(one, other)| one != other) {
                    edges.insert((from[..=fork].join("/"), to[..=fork].join("/")));
                }
            }
        }
        edges
    }

    fn edges_in_cycles(&self) -> BTreeSet<(String, String)> {
        let mut edges = self.edges();
        loop {
            let before = edges.clone();
            edges.retain(|(from, to)| {
                before.iter().any(|edge| edge.0 == *to) && before.iter().any(|edge| edge.1 == *from)
            });
            if edges == before {
                return edges;
            }
        }
    }
}

#[test]
fn imports_point_down() {
    let layer = |name: &str| LAYERS.iter().position(|layer| layer.contains(&name)).expect(name);
    let host = Crate::host();
    let between_layers: Vec<_> = host.edges().into_iter().filter(|(from, _)| !from.contains('/')).collect();
    assert!(between_layers.contains(&("session".into(), "browser".into())));
    let upward: Vec<_> = between_layers.iter().filter(|(from, to)| layer(to) <= layer(from)).collect();
    assert!(upward.is_empty(), "{upward:?}");
    for (module, source) in host.0.iter().filter(|(module, _)| module.first().is_some_and(|top| top != "cli")) {
        assert!(source.paths.iter().all(|path| path[0] != "clap"), "{module:?} knows the command line");
    }
}

#[test]
fn no_modules_import_each_other() {
    let hidden_by_re_export = [
        ("lib.rs", ""),
        ("a/mod.rs", "pub use b::B;"),
        ("a/b.rs", "use super::c::C;"),
        ("a/c.rs", "fn f(_: super::B) {}"),
    ];
    assert_eq!(Crate::parse(hidden_by_re_export).edges_in_cycles().len(), 2);
    assert_eq!(Crate::host().edges_in_cycles(), BTreeSet::new());
}

#[test]
fn only_the_command_line_names_flags() {
    let reference = std::fs::read_to_string(root().join("docs/cli.md")).unwrap();
    let flags = |text: &str| -> BTreeSet<String> {
        let words = text.split(|letter: char| !letter.is_ascii_lowercase() && letter != '-');
        words
            .filter(|word| word.starts_with("--") && word.contains(char::is_alphabetic))
            .map(Into::into)
            .collect()
    };
    let known = flags(&reference);
    assert!(known.contains("--max-steps"));
    for (module, source) in Crate::host().0 {
        // These pass flags of the same names to other programs.
        let starts_programs = module == ["scaffold", "javascript"] || module == ["browser", "connection", "launch"];
        if module.first().is_some_and(|top| top != "cli") && !starts_programs {
            let code: String = source.text.lines().filter(|line| !line.trim().starts_with("//")).collect();
            assert_eq!(&flags(&code) & &known, BTreeSet::new(), "in {module:?}");
        }
    }
}

#[test]
fn a_type_name_has_one_meaning() {
    let mut places = BTreeMap::<String, Vec<String>>::new();
    for (module, source) in Crate::host().0 {
        for name in source.types {
            places.entry(name).or_default().push(module.join("/"));
        }
    }
    // Every subcommand has these two.
    places.retain(|name, modules| modules.len() > 1 && name != "Args" && name != "Command");
    assert_eq!(places, BTreeMap::new());
}
