use super::*;
use crate::assert_has;

const STORES: &str = "<button onclick=\"signIn()\">Sign in</button><p id=out>waiting<script>
const opening = indexedDB.open('auth', 3);
opening.onupgradeneeded = () => {
  opening.result.createObjectStore('users', {keyPath: 'id'}).createIndex('byName', 'name');
  opening.result.createObjectStore('plain');
};
const store = name => opening.result.transaction(name, 'readwrite').objectStore(name);
const got = request => new Promise(done => request.onsuccess = () => done(request.result));
async function signIn() {
  localStorage.l = 'local'; sessionStorage.s = 'session';
  document.cookie = 'part=itioned; Secure; SameSite=None; Partitioned';
  store('users').put({id: 7, name: 'Ann', since: new Date(86400000), key: new Uint8Array([1, 2]), tags: [null, 3n]});
  await got(store('plain').put('token', ['a', 1]));
  if (location.search) await got(store('plain').put(new Blob(['x']), 'file'));
  out.textContent = 'Signed in';
}
opening.onsuccess = async () => {
  const user = await got(store('users').index('byName').get('Ann'));
  const cookie = await cookieStore.get('part');
  out.textContent = !user ? 'Stranger' : [user.since.getTime(), user.key[1], typeof user.tags[1],
    await got(store('plain').get(['a', 1])), localStorage.l, cookie?.value, cookie?.partitioned, sessionStorage.s].join(' ');
};
</script>";
const RESTORED: &str = "86400000 2 bigint token local itioned true";

fn signed_in(login: &str, url: &str) -> (Site, Ran) {
    let site = Site::new(STORES).replies([click("Sign in"), act("wait", (), "0.5")]);
    let ran = site.task(&["--url", url, "--save-login", login]).done();
    (site, ran)
}

fn seen_with(site: &Site, login: &str) -> String {
    site.clone()
        .replies([act("wait", (), "0.5")])
        .task(&["--url", "$OTHER", "--login", login])
        .done();
    site.last_prompt()
}

#[test]
fn a_login_holds_every_store_and_goes_to_playwright_and_back() {
    let files = folder();
    let (ours, theirs) = (path(&files, "ours.json"), path(&files, "theirs.json"));
    let (site, ran) = signed_in(&ours, "$OTHER");
    assert_eq!(ran.message(), "");
    assert_has!(seen_with(&site, &ours), format!("{RESTORED} session"));
    assert_has!(playwright(&[&ours, &site.other, &theirs]), RESTORED);
    assert_has!(seen_with(&site, &theirs), RESTORED);
}

#[test]
fn what_cannot_be_saved_is_told() {
    let files = folder();
    let (site, ran) = signed_in(&path(&files, "login.json"), "$OTHER/?with-a-file");
    assert_has!(ran.message(), "lacks 1 records of IndexedDB");
    assert_has!(seen_with(&site, &path(&files, "login.json")), RESTORED);
}

#[test]
fn a_bad_cookie_is_named_and_spoils_no_other() {
    let cookie = |name: &str, more: Value| {
        let mut cookie = json!({"name": name, "value": "c4nary", "domain": "127.0.0.1", "sameSite": null});
        cookie.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        cookie
    };
    let exported = json!([
        cookie("old", json!({"expirationDate": 1.6e9})),
        cookie("__Host-unsafe", json!({})),
        cookie("good", json!({"hostOnly": true, "session": true})),
        cookie("bro;ken", json!({})),
    ]);
    let lines = "127.0.0.1\tFALSE\t/\tFALSE\t1600000000\told\tc4nary\n127.0.0.1\tFALSE\t/\tFALSE\t0\tgood\tc4nary  \n";
    let files = folder();
    for (content, named) in [(exported.to_string(), "__Host-unsafe of 127.0.0.1, bro;ken"), (lines.into(), "")] {
        std::fs::write(path(&files, "cookies"), content).unwrap();
        let site = Site::new("<script>hit(document.cookie)</script>");
        let (ran, told) = all_told(&site, &mut site.task_command(&["--login", &path(&files, "cookies")]));
        assert_has!(ran.done().printed, "expired: old of 127.0.0.1", named);
        assert_eq!(site.hits(), ["good=c4nary"]);
        assert!(!told.contains("c4nary"));
    }
}

#[test]
fn an_expired_cookie_is_named_when_the_start_page_sends_the_run_elsewhere() {
    let files = folder();
    std::fs::write(path(&files, "cookies.txt"), "127.0.0.1\tFALSE\t/\tFALSE\t1600000000\tsid\t1").unwrap();
    let ran = Site::new("").task(&["--url", "$SITE/redirect?to=$OTHER", "--login", &path(&files, "cookies.txt")]);
    assert_has!(ran.ended(3, "browser").message(), "may not go", "expired: sid");
}

#[test]
fn an_open_dialog_does_not_lose_the_login() {
    let files = folder();
    let site = Site::new("<button onclick=\"localStorage.who = 'Ann'; confirm('Stay?')\">Enter</button>")
        .replies([click("Enter")]);
    site.task(&["--save-login", &path(&files, "login.json")]).done();
    assert_has!(all_bytes_in(files.path()), "Ann");
}
