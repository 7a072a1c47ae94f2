use super::*;
use crate::{Grants, OriginRule};
use bucle_core::{Claims, Code, Element, Masker, PageRequest, RequiredValues, Wrote, lock};
use std::sync::Arc;

const SITE: &str = "https://shop.example.co.uk";

fn with_ledger(test: impl FnOnce(&mut Ledger)) {
    let mut grants = Grants::default();
    grants.allow(OriginRule::around(&SITE.parse().unwrap()));
    test(&mut lock(&Ledger::shared(Arc::new(grants), Masker::new(["s3cret-pin"]))));
}

fn field(name: &str) -> Element {
    Element { attributes: [("name".into(), name.into())].into(), ..Element::default() }
}

impl Ledger {
    fn types(&mut self, name: &str, text: &str) {
        self.begin_action(true);
        self.enter(Entered::typed(text, Some(&field(name))));
    }

    fn sends(&mut self, line: &str, body: &str) -> Admission {
        let (method, place) = line.split_once(' ').unwrap();
        self.admit(&PageRequest {
            method: method.into(),
            url: if place.starts_with('/') { format!("{SITE}{place}") } else { place.into() },
            resource_type: "xhr".into(),
            body: body.into(),
            is_body_whole: true,
            ..PageRequest::default()
        })
    }

    fn gets(&mut self, line: &str, body: &str, status: u16) {
        let Admission::Noted(number) = self.sends(line, body) else { panic!("{line} is not the job's") };
        self.on_answer(number, &WriteAnswer { status, ..WriteAnswer::default() });
    }

    fn carried(&self) -> Vec<String> {
        self.writes()
            .pop()
            .unwrap()
            .carries
            .iter()
            .map(|it| format!("{}={}", it.field, it.value))
            .collect()
    }
}

#[test]
fn a_write_is_the_jobs_by_its_values_or_its_cause() {
    for (line, body, is_the_jobs) in [
        ("POST https://other.test/t", r#"{"who": "ACME"}"#, true),
        ("POST /orders/3/cancel", "", true),
        ("DELETE https://api.example.co.uk/orders/3", "", true),
        ("POST /search/save", "name=Acme", true),
        ("POST /messages/3/read", "", true),
        ("POST https://other.co.uk/t", "event=click", false),
        ("POST /stats", "event=click", false),
        ("POST /api/search", r#"{"q": "Acme"}"#, false),
        ("POST /rpc", r#"{"method": "model.party.search_read", "params": ["Acme"]}"#, false),
        ("POST /lock", "id=7", false),
        ("GET /save?name=Acme", "", false),
    ] {
        with_ledger(|ledger| {
            assert_eq!(ledger.sends("POST /lock", "id=6"), Admission::Unnoted);
            ledger.types("name", "Acme");
            assert_eq!(ledger.sends(line, body) != Admission::Unnoted, is_the_jobs, "{line}");
        });
    }
}

#[test]
fn of_a_whole_state_only_what_is_new_counts() {
    with_ledger(|ledger| {
        let state = |more: &str| format!(r#"{{"all": [{{"name": "Acme"}}{more}]}}"#);
        ledger.sends("PUT /state", &state(""));
        ledger.types("n", "Acme");
        assert_eq!(ledger.sends("PUT /state", &state("")), Admission::Unnoted);
        ledger.gets("PUT /state", &state(r#", {"name": "Acme"}"#), 200);
        assert_eq!(ledger.carried(), ["all.name=Acme"]);
    });
}

#[test]
fn polling_is_the_pages_own_once_it_repeats() {
    with_ledger(|ledger| {
        ledger.begin_action(true);
        ledger.end_action();
        ledger.gets("POST /tick", "n=1", 200);
        assert_eq!(ledger.wrote(), Wrote::Maybe);
        assert_eq!((ledger.sends("POST /tick", "n=2"), ledger.wrote()), (Admission::Unnoted, Wrote::No));
    });
}

#[test]
fn a_sign_in_has_a_password_and_at_most_a_users_name() {
    for (name, is_credential, is_sign_in) in [("username", true, true), ("note", true, false), ("email", false, false)]
    {
        with_ledger(|ledger| {
            ledger.types(name, "annika");
            ledger.enter(Entered { is_credential, ..Entered::secret(Some(&field("p"))) });
            let admission = ledger.sends("POST /go", &format!("{name}=annika&p=s3cret-pin"));
            assert_eq!(admission == Admission::SignIn, is_sign_in, "{name}");
            assert!(!format!("{:?}", ledger.writes()).contains("s3cret"));
        });
    }
}

#[test]
fn done_is_sent_back_once_and_stopped_if_nothing_was_saved() {
    with_ledger(|ledger| {
        ledger.types("name", "Acme");
        ledger.gets("POST /save", "name=Acme", 422);
        ledger.gets("POST /t", "e=1", 200);
        assert!(matches!(ledger.objection(), Some(Unfinished::SentBack(why)) if why.contains("422")));
        assert!(matches!(ledger.objection(), Some(Unfinished::Stopped(Code::Rejected, _))));
        ledger.gets("POST /save", "name=Acme", 303);
        assert_eq!(ledger.objection(), None);
    });
}

#[test]
fn only_a_write_that_may_have_gone_through_cannot_be_repeated() {
    for (status, is_repeated) in [(422, true), (502, false), (200, false)] {
        with_ledger(|ledger| {
            ledger.types("name", "Acme");
            ledger.gets("POST /save", "name=Acme", status);
            ledger.apply(&Claims { forbids_repeats: true, ..Claims::default() });
            assert_eq!(matches!(ledger.sends("POST /save", "name=Acme"), Admission::Noted(_)), is_repeated, "{status}");
        });
    }
}

#[test]
fn a_write_is_held_only_for_an_entered_value_that_its_call_requires() {
    for (line, body, is_held) in [
        ("POST /firms/7/save/", "name=ACME&city=Oslo", false),
        ("POST /firms/7/save/", "name=Acme&city=", true),
        ("POST /firms/7/save", "", true),
        ("POST /firms/7/check", "name=Acme", false),
        ("PUT /firms/7/save", "name=Acme", false),
    ] {
        with_ledger(|ledger| {
            ledger.types("name", "Acme");
            ledger.types("city", "Oslo");
            ledger.types("note", "Not required");
            let values = ["Acme", "Oslo", "Never entered"].map(String::from).into();
            let path = "/firms/*/save".into();
            ledger.require(&[RequiredValues { method: "POST".into(), path, operation: String::new(), values }]);
            assert_eq!(matches!(ledger.sends(line, body), Admission::Refused(_)), is_held, "{line} {body}");
            assert_eq!(ledger.wrote() == Wrote::No, is_held);
            ledger.gets("POST /firms/7/save", "name=Acme&city=Oslo&draft=1", 200);
            ledger.gets("POST /firms/7/save", "draft=0", 200);
        });
    }
}
