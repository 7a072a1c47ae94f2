//! The demo site's club: a form to enter a sheet into, and the list that shows what arrived.

use super::{Templates, render};
use axum::extract::Form;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use bucle_core::lock;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::VecDeque;
use std::sync::Mutex;

pub const INSTRUCTION: &str = "Add {{name}} on the plan {{plan}} from {{start}}. Newsletter: {{newsletter}}.";
pub const SHEET: &str = include_str!("members.csv");
/// As `task` learns it from the sheet's first row. A test keeps it so.
pub const RECIPE: &str = include_str!("members.recipe.json");
const MAX_MEMBERS: usize = 1000;
const MAX_MEMBER_BYTES: usize = 1000;

static MEMBERS: Mutex<VecDeque<Member>> = Mutex::new(VecDeque::new());

#[derive(Clone, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub plan: String,
    pub start: String,
    pub newsletter: Option<String>,
}

pub fn all() -> Vec<Member> {
    lock(&MEMBERS).iter().cloned().collect()
}

pub async fn list(templates: Templates, headers: HeaderMap) -> Response {
    render(&templates, &headers, json!({"view": "members", "members": all()}))
}

pub async fn form(templates: Templates, headers: HeaderMap) -> Response {
    render(&templates, &headers, json!({"view": "join"}))
}

pub async fn add(templates: Templates, headers: HeaderMap, Form(member): Form<Member>) -> Response {
    let complaint = if chrono::NaiveDate::parse_from_str(&member.start, "%d.%m.%Y").is_err() {
        "Write the start as 24.12.2031."
    } else if json!(member).to_string().len() > MAX_MEMBER_BYTES {
        "That is too long."
    } else {
        let mut members = lock(&MEMBERS);
        members.push_back(member);
        if members.len() > MAX_MEMBERS {
            members.pop_front();
        }
        return Redirect::to("/members").into_response();
    };
    render(&templates, &headers, json!({"view": "join", "complaint": complaint, "sent": member}))
}
