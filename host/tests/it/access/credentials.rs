use super::*;
use crate::assert_has;
use axum::http::StatusCode;
use base64::{Engine, engine::general_purpose::STANDARD};
use std::sync::{Arc, Mutex};

const LOGIN: &str = "ann:c4nary@7";
const KEY: &str = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP";

/// Guards every path but `/open`, and shows what it was sent. Also returns each `Authorization` that it got.
fn staging(page: &str) -> (String, Arc<Mutex<Vec<String>>>) {
    let (page, given) = (page.to_owned(), Arc::new(Mutex::new(Vec::new())));
    let noted = given.clone();
    let origin = serving(move |path, headers| {
        let authorization = header(headers, "authorization");
        noted
            .lock()
            .unwrap()
            .extend((!authorization.is_empty()).then(|| authorization.to_owned()));
        match path {
            "/open" => {
                html("<body><script>fetch('/api').then(got => document.body.append('API says ' + got.status))</script>")
            }
            _ if authorization == format!("Basic {}", STANDARD.encode(LOGIN)) => {
                html(format!("Inside, by {authorization}{page}"))
            }
            _ => (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=staging")]).into_response(),
        }
    });
    (origin, given)
}

#[test]
fn http_credentials_go_to_their_origin_alone_and_show_nowhere() {
    let (neighbour, given_to_neighbour) = staging("");
    let (origin, _) = staging(&format!("<img src={neighbour}/a><a href={neighbour}>Next door</a>"));
    let in_url = origin.replace("//", "//ann:c4nary%407@");
    let bound = format!("STAGING@{origin}");
    for flags in [&["--url", &origin, "--http-auth", &bound][..], &["--url", &in_url]] {
        let model = Site::new("").replies([click("Next door")]);
        let (ran, told) =
            all_told(&model, model.task_command(flags).args(["--allow", &neighbour]).env("STAGING", LOGIN));
        assert_has!(model.outline(0), "Inside, by Basic [hidden]");
        assert_has!(ran.done().printed, format!("--http-auth NAME@{neighbour}"));
        assert!(
            !told.contains("c4nary") && !told.contains(&STANDARD.encode(LOGIN)[..12]) && !told.contains("{{STAGING}}")
        );
    }
    assert_eq!(*given_to_neighbour.lock().unwrap(), [""; 0]);
}

#[test]
fn a_script_gets_them_too_and_wrong_ones_are_tried_once() {
    let (origin, given) = staging("");
    let model = Site::new("");
    let flags = |page: &str, login: &str| {
        let flags = ["--url", &format!("{origin}{page}"), "--http-auth", &format!("STAGING@{origin}")];
        Ran::of(model.task_command(&flags).env("STAGING", login))
    };
    assert_has!(flags("/", "ann:wrong-one").printed, "refused the user name and password");
    assert_eq!(given.lock().unwrap().len(), 1);
    assert_has!(flags("/", "c4nary").ended(2, "invalid").message(), "user:password");
    flags("/open", LOGIN).done();
    assert_has!(model.last_prompt(), "API says 200");
}

#[test]
fn a_one_time_code_is_typed_and_neither_it_nor_its_key_shows() {
    let send = "<button onclick=\"const code = [...document.querySelectorAll('input')].map(it => it.value).join(''); \
        hit(code); document.body.append('You sent ' + code)\">Send</button>";
    let boxes =
        format!("<div><input maxlength=1 aria-label=Code size=1>{}</div>", "<input maxlength=1 size=1>".repeat(5));
    for (field, key) in
        [("<input aria-label=Code>", format!("otpauth://totp/Shop:ann?secret={KEY}")), (&boxes, KEY.to_lowercase())]
    {
        let site = Site::new(format!("{field}{send}")).replies([act("type", "Code", "{{OTP}}"), click("Send")]);
        let (ran, told) = all_told(&site, site.task_command(&["--totp", "OTP@$SITE"]).env("OTP", key));
        ran.done();
        let code = &site.hits()[0];
        assert!([0, -30, -60].map(|ago| code_at(KEY, ago)).contains(code), "{code}");
        assert_has!(site.last_prompt(), "You sent [hidden]");
        assert!(!site.last_prompt().replace("value=\"[hidden]\"", "").contains("value="), "{}", site.last_prompt());
        assert!(!told.to_uppercase().contains(&KEY[..16]));
        assert!(![format!("sent {code}"), format!("\"{code}")].iter().any(|shown| told.contains(shown)));
    }
    let site = Site::new("<input aria-label=Code oninput=hit(value)>").replies([act("type", "Code", "{{OTP}}")]);
    assert_has!(Ran::of(site.task_command(&["--totp", "OTP@$OTHER"]).env("OTP", KEY)).printed, "secret-refused");
    assert!(site.hits().is_empty());
    let refused = Ran::of(site.task_command(&["--totp", "OTP@$SITE"]).env("OTP", "c4nary!")).ended(2, "invalid");
    assert!(refused.message().contains("otpauth") && !refused.printed.contains("c4nary"));
}

#[test]
fn a_remote_browser_gets_headers_that_no_message_shows() {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let noted = heard.clone();
    let provider = serving(move |_, headers| {
        noted
            .lock()
            .unwrap()
            .push(["authorization", "x-key"].map(|name| header(headers, name)).join(" "));
        StatusCode::FORBIDDEN
    });
    for scheme in ["ws", "http"] {
        let endpoint = provider.replace("http://", &format!("{scheme}://ann:c4nary%407@"));
        let model = Site::new("");
        let flags = ["--browser", &endpoint, "--browser-header", "X-Key=PROVIDER_KEY"];
        let (ran, told) = all_told(&model, model.task_command(&flags).env("PROVIDER_KEY", "c4nary-key"));
        assert_has!(ran.ended(3, "browser").message(), "403");
        assert!(!told.contains("c4nary"));
    }
    assert_eq!(*heard.lock().unwrap(), vec![format!("Basic {} c4nary-key", STANDARD.encode(LOGIN)); 2]);
}

#[test]
fn a_run_file_sets_no_credential_or_route() {
    let files = folder();
    for key in ["proxy", "http_auth", "totp", "trust-cert", "headed", "browser_header"] {
        std::fs::write(path(&files, "run.toml"), format!("{key} = 'x'")).unwrap();
        assert_has!(
            Site::new("").task(&["--file", &path(&files, "run.toml")]).ended(2, "invalid").message(),
            "cannot set"
        );
    }
}

#[test]
fn the_server_gives_back_no_password_from_a_url() {
    let (origin, _) = staging("");
    let service = service::Service::start(&Site::new(""), Setup::Alone, &["--allow-private", &origin]);
    let ann = service.tenant("ann", &[]);
    let id = ann.probe(json!([]), json!({"url": origin.replace("//", "//ann:c4nary%407@")}));
    assert_eq!(ann.ends(&id, "done")["url"], origin);
    for part in ["", "/events", "/trace", "/report"] {
        assert!(!ann.get(&format!("/v1/runs/{id}{part}")).is(200).text().contains("c4nary"), "{part}");
    }
}
