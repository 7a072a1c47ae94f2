use super::*;
use crate::assert_has;
use crate::support::relay::Chromium;
use std::sync::{Arc, Mutex};

const WHO: &str = "[navigator.userAgent, navigator.language, Intl.DateTimeFormat().resolvedOptions().timeZone, 0.5.toLocaleString()].join(' ')";

#[test]
fn a_language_is_sent_with_no_flag() {
    let origin = serving(|_, headers| html(format!("Wants {}", header(headers, "accept-language"))));
    let chromium = Chromium::start();
    for browser in [&[][..], &["--browser", &chromium.endpoint]] {
        let model = Site::new("");
        model.task(&[&["--url", &origin], browser].concat()).done();
        assert_has!(model.outline(0), "Wants en-US,en");
    }
}

#[test]
fn every_tab_frame_and_worker_has_the_identity() {
    let places = ["dedicated", "frame", "page", "service", "shared", "tab"];
    let tell = |place: &str| format!("fetch('/told', {{headers: {{who: '{place} ' + {WHO}}}}})");
    let chromium = Chromium::start();
    let files = folder();
    std::fs::write(path(&files, "run.toml"), "user-agent = 'Probe/1'\nlocale = 'de_DE'\ntimezone = 'Asia/Tokyo'")
        .unwrap();
    let by_flags = ["--user-agent=Probe/1", "--locale=de-DE", "--timezone=Asia/Tokyo", "--browser", &chromium.endpoint];
    for flags in [&["--file", &path(&files, "run.toml")][..], &by_flags] {
        let told = Arc::new(Mutex::new(Vec::new()));
        let heard = told.clone();
        let origin = serving(move |path, headers| match &path[1..] {
            "told" => {
                let sent = ["who", "user-agent", "accept-language"].map(|name| header(headers, name));
                heard.lock().unwrap().push(sent.join(" | "));
                html("")
            }
            "" => html(format!(
                "<body><script>{}; new Worker('/dedicated'); new SharedWorker('/shared'); navigator.serviceWorker.register('/service');\
                 document.write(`<iframe src=http://localhost:${{location.port}}/frame></iframe>`)</script><a href=/tab target=_blank>Open</a>",
                tell("page")
            )),
            place @ ("frame" | "tab") => html(format!("<script>{}</script>Here", tell(place))),
            worker => ([("content-type", "text/javascript")], tell(worker)).into_response(),
        });
        let awaited = told.clone();
        let model = Site::new("").script({
            let mut has_opened = false;
            move |_| match awaited.lock().unwrap().len() {
                _ if !std::mem::replace(&mut has_opened, true) => click("Open"),
                6.. => act("done", (), ()),
                _ => act("wait", (), "0.3"),
            }
        });
        model.task(&[&["--url", &origin, "--allow", "localhost:*"], flags].concat());
        let mut told = told.lock().unwrap().clone();
        told.sort();
        assert_eq!(told.len(), places.len(), "{told:?}");
        for (told, place) in told.iter().zip(places) {
            assert!(told.ends_with(" de-DE Asia/Tokyo 0,5 | Probe/1 | de-DE,de;q=0.9"), "{told}");
            // Only a flag at the browser's start reaches `navigator.userAgent` in these.
            let is_out_of_reach = flags.contains(&"--browser") && ["service", "shared"].contains(&place);
            assert!(is_out_of_reach || told.starts_with(&format!("{place} Probe/1 ")), "{told}");
        }
    }
}

#[test]
fn a_wrong_identity_is_found_before_any_page_opens() {
    let site = Site::new("");
    for (flag, told) in
        [("--timezone=Mars/Olympus", "no time zone"), ("--locale=German", "de-DE"), ("--user-agent=a\nb", "one line")]
    {
        assert_has!(site.task(&[flag]).ended(2, "invalid").message(), told);
    }
    assert_eq!(site.visits(), 0);
}

#[test]
fn selecting_all_takes_the_command_key_on_a_mac() {
    let page =
        "<input aria-label=Note value=old onkeydown=\"event.key == 'a' && hit(event.metaKey)\" oninput=hit(value)>";
    for (agent, key) in [("Linux", "false"), ("Macintosh", "true")] {
        let chromium = Chromium::with_flags(&[&format!("--user-agent={agent}")]);
        let site = Site::new(page).replies([act("press", "Note", "Control+a"), act("insert", (), "new")]);
        site.task(&["--browser", &chromium.endpoint]).done();
        assert_eq!(site.hits(), [key, "new"]);
    }
}
