use super::from;
use crate::recipe::format::ScreenKind;
use crate::recipe::graph::{Node, Recipe};
use crate::recipe::read_recipe;
use bucle_sdk::prelude::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::collections::BTreeMap;

/// Each step's name, with the names of those that may follow it.
fn edges(recipe: &Recipe) -> BTreeMap<String, Vec<String>> {
    let name = |node: &Node| node.step.target.clone().unwrap().name;
    let names = |next: &[Option<usize>]| {
        Vec::from_iter(next.iter().map(|next| next.map_or("end".into(), |at| name(&recipe.nodes[at]))))
    };
    let steps = recipe.nodes.iter().map(|node| (name(node), names(&node.next)));
    steps.chain([("start".into(), names(&recipe.start))]).collect()
}

#[test]
fn any_graph_is_read_as_it_was_stored() {
    let mut random = SmallRng::seed_from_u64(1);
    for _ in 0..500 {
        let mut recipe = Recipe::default();
        let count = random.random_range(1..9_usize);
        for at in 0..count {
            let step = from(json!({"action": "click", "target": {"role": "button", "name": at.to_string()}}));
            let page = format!("/{}", random.random_range(0..2));
            recipe.add(Node { step, kind: ScreenKind::Page, page, next: Vec::new() });
            recipe.link(at.checked_sub(1), Some(at));
        }
        recipe.link(Some(count - 1), None);
        for _ in 0..random.random_range(0..4) {
            let to = random.random_range(0..=count).checked_sub(1);
            recipe.link(random.random_range(0..=count).checked_sub(1), to);
        }
        let stored = json!(recipe.stored());
        assert_eq!(edges(&read_recipe(stored.clone()).unwrap()), edges(&recipe), "{stored}");
    }
}

#[test]
fn a_link_to_no_screen_and_a_misspelt_field_are_named() {
    for (start, step, told) in
        [(2, json!({}), "no screen 2"), (0, json!({}), "no screen 0"), (1, json!({"valeu": ""}), "valeu")]
    {
        let stored =
            json!({"format": 2, "instruction": "", "start": [start], "screens": [{"page": "/", "steps": [step]}]});
        let error = read_recipe(stored).err().unwrap().to_string();
        assert!(error.contains(told), "{error}");
    }
}

#[test]
fn format_1_is_a_line_whose_last_click_stands_for_its_write() {
    let step = |action, role, name, optional| json!({"action": action, "page": "/", "target": {"role": role, "name": name}, "optional": optional});
    let steps = [
        step("click", "button", "Decline", true),
        step("click", "checkbox", "Consent", true),
        step("click", "button", "Save", false),
    ];
    let recipe = read_recipe(json!({"format": 1, "instruction": "", "steps": steps})).unwrap();
    assert_eq!(
        json!(edges(&recipe)),
        json!({"start": ["Consent"], "Consent": ["Save"], "Save": ["end"], "Decline": []})
    );
    assert_eq!(recipe.asides(ScreenKind::Banner), [0]);
    assert_eq!(Vec::from_iter(recipe.steps().map(|step| step.saves)), [false, false, true]);
}
