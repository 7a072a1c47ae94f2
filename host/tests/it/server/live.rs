//! Watching a run's browser, and taking it over.

use crate::assert_has;
use crate::support::service::{Client, Service};
use crate::support::*;
use base64::Engine;
use std::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, Error, HandshakeError, Message, WebSocket};

in_both_modes!(a_person_signs_in_and_only_the_login_is_kept);

/// Each control is 100 pixels high, so the nth is found without a look.
const STYLE: &str = "<style>body { margin: 0 } a, button, input, select { display: block; box-sizing: border-box; \
    width: 400px; height: 100px; margin: 0 }</style>";

struct Viewer(WebSocket<TcpStream>);

impl Viewer {
    /// The error is the status of a refusal.
    fn open(tenant: &Client, run: &str) -> Result<Self, u16> {
        let place = tenant.url.trim_start_matches("http://");
        let mut request = format!("ws://{place}/v1/runs/{run}/live").into_client_request().unwrap();
        request
            .headers_mut()
            .insert("authorization", format!("Bearer {}", tenant.token).parse().unwrap());
        let stream = TcpStream::connect(place).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        match tungstenite::client(request, stream) {
            Ok((socket, _)) => Ok(Self(socket)),
            Err(HandshakeError::Failure(Error::Http(answer))) => Err(answer.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    /// Waits until the run has lent its browser.
    fn take_over(tenant: &Client, run: &str) -> Self {
        let mut viewer = Self::open(tenant, run).unwrap();
        viewer.frame(|frame| frame["request"].is_object() && frame["picture"].is_string());
        viewer
    }

    #[track_caller]
    fn frame(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        let began = std::time::Instant::now();
        let mut frame = Value::Null;
        while !fits(&frame) {
            assert!(
                began.elapsed().as_secs() < 60,
                "no such frame; the last was {:.600}",
                json!([frame["tabs"], frame["options"]]).to_string()
            );
            if let Message::Text(text) = self.0.read().unwrap() {
                frame = serde_json::from_str(&text).unwrap();
            }
        }
        frame
    }

    fn page(&mut self, ending: &str) -> Value {
        let is_there = |tab: &Value| tab["is_current"] == true && tab["url"].as_str().unwrap().ends_with(ending);
        self.frame(|frame| frame["picture"].is_string() && frame["tabs"].as_array().unwrap().iter().any(is_there))
    }

    fn send(&mut self, input: Value) {
        self.0.send(input.to_string().into()).unwrap();
    }

    fn click(&mut self, control: u16) {
        for kind in ["press", "release"] {
            self.send(json!({"type": kind, "x": 30, "y": control * 100 + 50}));
        }
    }

    fn finish(&mut self) {
        self.send(json!({"type": "finish", "done": true}));
    }

    fn closing_words(&mut self) -> String {
        loop {
            if let Message::Close(Some(closing)) = self.0.read().unwrap() {
                return closing.reason.to_string();
            }
        }
    }
}

fn hand_over(tenant: &Client, more: Value) -> String {
    let mut request = json!({"goal": "sign-in", "url": "$SITE/", "hand_over": true});
    request.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
    tenant.start(request)
}

fn a_person_signs_in_and_only_the_login_is_kept(setup: Setup) {
    let form = "<form method=post action=/in><input name=user><input name=pw type=password><button>Go</button></form>";
    let site = Site::new(format!("{STYLE}{form}"))
        .page("/in", "<script>document.cookie = 'session=open'</script>Welcome")
        .page("/who", "<script>hit(document.cookie)</script>Known");
    // It has each request recorded.
    let service = Service::start(&site, setup, &["--policy", "write-cap", "--policy-set=write-cap.writes=5"]);
    let (ann, bo) = (service.tenant("ann", &[]), service.tenant("bo", &[]));
    let run = hand_over(&ann, json!({"save_login": "shop"}));
    assert_eq!(Viewer::open(&bo, &run).err(), Some(404));
    assert_eq!(Viewer::open(&service.with_token("none"), &run).err(), Some(401));

    let replica = service.shared.is_some().then(|| service.replica());
    let mut viewer = Viewer::take_over(&ann.at(replica.as_ref().map_or(&service.url, |(_, url)| url)), &run);
    viewer.click(0);
    viewer.send(json!({"type": "text", "text": "Åse"}));
    viewer.send(json!({"type": "key", "key": "Tab"}));
    "c4nary pass!"
        .chars()
        .for_each(|letter| viewer.send(json!({"type": "text", "text": letter})));
    viewer.send(json!({"type": "key", "key": "Backspace"}));
    viewer.send(json!({"type": "key", "key": "Enter"}));
    viewer.page("/in");
    assert_eq!(site.bodies(), ["user=%C3%85se&pw=c4nary+pass"]);
    viewer.finish();
    assert_eq!(viewer.closing_words(), "the run has ended");
    let result = ann.ends(&run, "done");
    assert_has!(ann.trace(&run), "/in");
    assert!(!(ann.trace(&run) + &result.to_string()).contains("c4nary"));
    assert!(
        service
            .query("SELECT 'left' FROM screens UNION SELECT 'left' FROM screen_inputs")
            .is_empty()
    );

    ann.ends(&ann.probe(json!([]), json!({"url": "$SITE/who", "login": "shop"})), "done");
    assert_eq!(site.hits(), ["session=open"]);
    assert!(!service.all_stored().contains("c4nary"));
}

fn red_pixels(frame: &Value) -> usize {
    let png = base64::engine::general_purpose::STANDARD
        .decode(frame["picture"].as_str().unwrap())
        .unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let samples = reader.next_frame(&mut bytes).unwrap().color_type.samples();
    bytes.chunks(samples).filter(|pixel| pixel[..3] == [255, 0, 0]).count()
}

#[test]
fn a_watcher_sees_no_secret_and_cannot_click_unasked() {
    let shown = "<h1 style='color: red; font-size: 90px'>c4nary-value</h1>";
    let site =
        Site::new(format!("{STYLE}{}{shown}", button("Go", "clicked"))).script(|_| Answer::from("x").after(600_000));
    let service = Service::start(&site, Setup::Alone, &[]);
    let ann = service.tenant("ann", &[]);
    ann.call("PUT", "/v1/secrets/PW", json!({"value": "c4nary-value", "origin": "$SITE"}))
        .is(204);
    for (secrets, is_shown) in [(json!([]), true), (json!(["PW"]), false)] {
        let run = ann.probe(json!([["ask", 1, 1]]), json!({"secrets": secrets, "hand_over": true}));
        until("the model is asked", || site.requests().len() > usize::from(!is_shown));
        let mut viewer = Viewer::open(&ann, &run).unwrap();
        assert_eq!(red_pixels(&viewer.page("/")) > 0, is_shown);
        viewer.click(0);
        std::thread::sleep(Duration::from_secs(1));
        viewer.send(json!({"type": "explode"}));
        assert_has!(viewer.closing_words(), "unknown variant `explode`");
        ann.post(&format!("/v1/runs/{run}/cancel"));
    }
    assert!(site.hits().is_empty());

    let mut viewer = Viewer::take_over(&ann, &hand_over(&ann, json!({})));
    viewer.click(0);
    until("the click arrives", || site.hits() == ["clicked"]);
}

#[test]
fn grants_and_policies_hold_for_a_person() {
    let send = "<button onclick=\"fetch('/save', {method: 'POST'}).finally(() => hit('tried'))\">Save</button>";
    let site =
        Site::new(format!("{STYLE}{send}<a href=$OTHER/away>Away</a>")).page("/away", "<script>hit('away')</script>");
    let service = Service::start(&site, Setup::Alone, &["--allow-private", "$OTHER"]);
    let ann = service.tenant("ann", &[]);
    for (more, hits, writes) in [
        (json!({"policies": ["no-writes"]}), &["tried"][..], 0),
        (json!({"allow": [site.other]}), &["tried", "tried", "away"], 1),
    ] {
        let (run, before) = (hand_over(&ann, more), site.hits().len());
        let mut viewer = Viewer::take_over(&ann, &run);
        viewer.click(0);
        until("the write is tried", || site.hits().len() > before);
        viewer.click(1);
        std::thread::sleep(Duration::from_secs(2));
        viewer.finish();
        ann.ends(&run, "done");
        assert_eq!((site.hits(), site.writes().len()), (hits.iter().map(ToString::to_string).collect(), writes));
    }

    let strict = Service::start(&site, Setup::Alone, &["--policy", "no-payments"]);
    let bo = strict.tenant("bo", &[]);
    assert_has!(bo.ends(&hand_over(&bo, json!({})), "invalid")["message"], "no-payments judges each click");
    assert_has!(ann.ends(&hand_over(&ann, json!({"hand_over": false})), "gave-up")["message"], "`hand_over`");
}

#[test]
fn lists_dialogs_files_and_tabs_are_taught_through_pictures() {
    let list = "<label><select name=size aria-label=Size><option><option>S<option disabled>M<option>L</select></label>";
    let file = "<input type=file name=scan aria-label=Scan>";
    let site = Site::new(format!(
        "{STYLE}<form method=post action=/save enctype=multipart/form-data onsubmit=\"return confirm('Sure?')\">{list}{file}\
        <button>Save</button></form><a href=/help target=_blank>Help</a><button onclick=\"alert('Mind')\">Hint</button>"
    ))
    .page("/help", "Help")
    .page("/save", "Saved");
    let service = Service::start(&site, Setup::Alone, &[]);
    let ann = service.tenant("ann", &[]);
    ann.put("/v1/files/scan.txt", "scanned").is(204);
    let order = |size: &str, teach: bool| {
        let settings = json!({"instruction": "Order {{size}}."});
        let mut request = json!({"goal": "task", "url": "$SITE/", "settings": settings, "parameters": {"size": size}});
        (request["recipe"], request["teach"], request["uploads"]) = (json!("order"), json!(teach), json!(["scan.txt"]));
        ann.start(request)
    };
    let run = order("L", true);
    let mut viewer = Viewer::take_over(&ann, &run);
    viewer.click(4);
    viewer.frame(|frame| frame["alert"] == "Mind");
    viewer.click(3);
    viewer.page("/help");
    viewer.send(json!({"type": "tab", "id": 1}));
    viewer.page("/");
    viewer.click(0);
    viewer.frame(|frame| frame["options"] == json!(["", "S", "L"]));
    viewer.send(json!({"type": "choose", "option": 2}));
    viewer.click(1);
    viewer.frame(|frame| frame["files"] == json!(["scan.txt"]));
    viewer.send(json!({"type": "upload", "files": ["scan.txt", "../bucle.db"]}));
    viewer.click(2);
    viewer.frame(|frame| frame["dialog"]["message"] == "Sure?");
    viewer.send(json!({"type": "dialog", "accept": true}));
    viewer.page("/save");
    viewer.finish();
    ann.ends(&run, "done");

    ann.ends(&order("S", false), "done");
    let [taught, repeated] = &site.bodies()[..] else { panic!("{:?}", site.bodies()) };
    assert_has!(taught, "\r\nL\r\n", "scanned");
    assert_has!(repeated, "\r\nS\r\n", "scanned");
    assert!(site.requests().is_empty());
}

#[test]
fn going_back_is_one_step_also_if_the_page_hears_nothing_of_it() {
    // Nothing listens to the navigations of a page with no origin of its own.
    let deaf = ([("content-security-policy", "sandbox"), ("content-type", "text/html")], "Deaf");
    let site = Site::new(format!("{STYLE}<a href=/help>Help</a><a href=/deaf>More</a>"))
        .page("/help", "Help")
        .route("/deaf", move |_| deaf);
    let service = Service::start(&site, Setup::Alone, &[]);
    let ann = service.tenant("ann", &[]);
    let run = ann.start(
        json!({"goal": "task", "url": "$SITE/", "settings": {"instruction": "-"}, "recipe": "r", "teach": true}),
    );
    let mut viewer = Viewer::take_over(&ann, &run);
    for (link, page) in [(0, "/help"), (1, "/deaf")] {
        viewer.click(link);
        viewer.page(page);
        viewer.send(json!({"type": "back"}));
        viewer.page("/");
    }
    viewer.finish();
    viewer.closing_words();
    let events = ann.get(&format!("/v1/runs/{run}/events")).text();
    assert_eq!(events.matches(r#""action":"back"#).count(), 2, "{events}");
}
