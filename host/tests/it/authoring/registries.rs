//! A real registry, with real cosign on the other side.

use super::write;
use crate::assert_has;
use crate::support::*;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::IntoResponse;
use std::process::Command;

pub struct Registry {
    pub address: String,
    process: Spawned,
    /// Also holds Docker's configuration, and is where commands run.
    pub files: tempfile::TempDir,
}

impl Registry {
    pub fn start(needs_login: bool) -> Self {
        let (files, address) = (folder(), format!("127.0.0.1:{}", free_port()));
        let mut config = json!({"version": "0.1", "storage": {"filesystem": {"rootdirectory": path(&files, "blobs")}}, "http": {"addr": address}});
        if needs_login {
            // The user `ann` with the password `secret`.
            write(path(&files, "htpasswd"), "ann:$2b$04$x3TIYIJQbLYAaCAPS0D3ieS8Dly8ZIWeDO0hrZSo7T3SpYOnLMlza\n");
            write(path(&files, "config.json"), &json!({"auths": {&address: {"auth": "YW5uOnNlY3JldA=="}}}).to_string());
            config["auth"] = json!({"htpasswd": {"realm": "test", "path": path(&files, "htpasswd")}});
        }
        write(path(&files, "registry.yml"), &config.to_string().replace("\":", "\": "));
        let process = Spawned::start(Command::new("docker-registry").args(["serve", &path(&files, "registry.yml")]));
        until("the registry listens", || std::net::TcpStream::connect(&address).is_ok());
        Self { address, process, files }
    }

    pub fn run(&self, command: &mut Command) -> Ran {
        Ran::of(
            command
                .env("DOCKER_CONFIG", self.files.path())
                .env("COSIGN_PASSWORD", "pass word")
                .current_dir(self.files.path()),
        )
    }

    pub fn bucle(&self, arguments: &[&str]) -> Ran {
        self.run(&mut bucle(arguments))
    }

    /// With nothing that would make it look for Sigstore's public services.
    fn cosign(&self, arguments: &str) -> Ran {
        write(
            path(&self.files, "root.json"),
            r#"{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1"}"#,
        );
        let offline = match arguments.split(' ').next().unwrap() {
            "sign" | "sign-blob" | "attest" => {
                "-y --use-signing-config=false --tlog-upload=false --trusted-root root.json"
            }
            "verify" | "verify-blob" => "--insecure-ignore-tlog --trusted-root root.json",
            _ => "",
        };
        self.run(
            Command::new("cosign")
                .args(arguments.split(' '))
                .args(offline.split_whitespace())
                .env("HOME", self.files.path()),
        )
    }

    fn tag(&self, name: &str) -> String {
        format!("oci://{}/team/{name}:1", self.address)
    }
}

#[test]
fn ships_through_a_registry_with_dockers_credentials() {
    let mut registry = Registry::start(true);
    let (files, tag, original) = (&registry.files, registry.tag("probe"), plugin("probe-goal"));
    assert_has!(
        Ran::of(bucle(&["plugin", "push", &original, &tag]).env("DOCKER_CONFIG", "/nowhere")).printed,
        "docker login"
    );
    let pinned = registry.bucle(&["plugin", "push", &original, &tag]).ok().stdout.trim().to_owned();
    assert_eq!(registry.bucle(&["plugin", "pull", &tag]).ok().stdout.trim(), pinned);
    assert!(std::fs::read(path(files, "probe-goal.wasm")).unwrap() == std::fs::read(&original).unwrap());
    assert_has!(
        all_bytes_in(&files.path().join("blobs")),
        "application/vnd.wasm.config.v0+json",
        "\"os\":\"wasip2\"",
        "application/wasm"
    );

    // A registry that serves other bytes under that digest is caught.
    let hash = pinned.rsplit(':').next().unwrap();
    let stored = files
        .path()
        .join(format!("blobs/docker/registry/v2/blobs/sha256/{}/{hash}/data", &hash[..2]));
    std::fs::write(&stored, std::fs::read_to_string(&stored).unwrap().replace("probe-goal", "other-goal")).unwrap();
    let fresh = Ran::of(
        bucle(&["plugin", "inspect", &pinned])
            .env("DOCKER_CONFIG", files.path())
            .env("BUCLE_CACHE_DIR", path(files, "fresh")),
    );
    assert!(fresh.exit == 2 && fresh.printed.to_lowercase().contains("digest"), "{}", fresh.printed);
    registry.process.kill();
    Site::new("").run(&pinned, &[]).done();
}

#[test]
fn signatures_work_both_ways_with_cosign() {
    let registry = Registry::start(true);
    for owner in ["ann", "eve"] {
        registry.cosign(&format!("generate-key-pair --output-key-prefix {owner}")).ok();
    }
    let push = |name: &str, flags: &[&str]| {
        let pushed = registry.bucle(&[&["plugin", "push", &plugin(name), &registry.tag(name)], flags].concat());
        pushed.ok().stdout.trim().replace("oci://", "")
    };
    let inspect = |pinned: &str, key: &str| {
        registry.bucle(&["plugin", "inspect", &format!("oci://{pinned}"), "--trust-key", key])
    };

    let ours = push("probe-goal", &["--sign", "ann.key"]);
    for layout in ["--new-bundle-format=true", "--new-bundle-format=false"] {
        registry.cosign(&format!("verify --key ann.pub {layout} {ours}")).ok();
    }
    assert_has!(registry.cosign(&format!("verify --key ann.pub {ours}")).stdout, "sigstore.dev/cosign/sign/v1");
    assert_ne!(registry.cosign(&format!("verify --key eve.pub {ours}")).exit, 0);
    inspect(&ours, "ann.pub").ok();
    assert_has!(inspect(&ours, "eve.pub").printed, "none of its signatures");

    for (name, layout) in [("confine", "--new-bundle-format=true"), ("stop-when", "--new-bundle-format=false")] {
        let theirs = push(name, &[]);
        registry.bucle(&["plugin", "inspect", &format!("oci://{theirs}")]).ok();
        assert_has!(inspect(&theirs, "ann.pub").printed, "it is not signed");
        write(path(&registry.files, "scan.json"), "{}");
        registry
            .cosign(&format!("attest --key ann.key --predicate scan.json --type custom {layout} {theirs}"))
            .ok();
        registry.cosign(&format!("sign --key eve.key {layout} {theirs}")).ok();
        assert_has!(inspect(&theirs, "ann.pub").printed, "none of its signatures");
        registry.cosign(&format!("sign --key ann.key {layout} {theirs}")).ok();
        inspect(&theirs, "ann.pub").ok();
    }

    // Another plugin takes the tag, and the first one's signature is copied to it.
    let altered = registry
        .bucle(&["plugin", "push", &plugin("probe-policy"), &registry.tag("probe-goal")])
        .ok()
        .stdout;
    let tags = registry
        .files
        .path()
        .join("blobs/docker/registry/v2/repositories/team/probe-goal/_manifests/tags");
    let signature_of = |pinned: &str| tags.join(format!("sha256-{}.sig", pinned.trim().rsplit(':').next().unwrap()));
    super::copy(&signature_of(&ours), signature_of(&altered).to_str().unwrap());
    let (site, cache) = (Site::new(""), path(&registry.files, "cache"));
    let run = |goal: &str, flags: &[&str]| {
        registry.run(
            site.command(goal, &[&["--trust-key", "ann.pub"], flags].concat())
                .env("BUCLE_CACHE_DIR", &cache),
        )
    };
    assert_has!(run(&registry.tag("probe-goal"), &[]).ended(2, "invalid").message(), "none of its signatures");
    assert!(files_in(cache.as_ref()).is_empty(), "it was fetched or compiled");
    run(&format!("oci://{ours}"), &["--policy", &registry.tag("probe-goal")]).ended(2, "invalid");
    run(&format!("oci://{ours}"), &["--policy", &registry.tag("confine"), "--policy-set=confine.origins=a.test"])
        .done();

    let copied =
        registry.bucle(&["plugin", "push", &registry.tag("probe-goal"), &registry.tag("x"), "--trust-key=ann.pub"]);
    assert_has!(copied.printed, "none of its signatures");
    std::fs::copy(plugin("probe-goal"), path(&registry.files, "bare")).unwrap();
    write(path(&registry.files, "shared.toml"), "goal = 'bare'");
    let shared = registry.bucle(&["run", "--file", "shared.toml", "--url", &site.origin, "--trust-key=ann.pub"]);
    assert_has!(shared.printed, "it is not signed");

    for (arguments, told) in [(["--sign", "ann.pub"], "give the .key file"), (["--sign", "ann.key"], "COSIGN_PASSWORD")]
    {
        let mut pushing = bucle(&["plugin", "push", "task", &registry.tag("task")]);
        assert_has!(Ran::of(pushing.args(arguments).current_dir(registry.files.path())).printed, told);
    }
    assert_has!(inspect(&ours, "ann.key").printed, "give the .pub file");
}

#[test]
fn a_file_is_pinned_and_signed_with_cosign() {
    let registry = Registry::start(false);
    for owner in ["ann", "eve"] {
        registry.cosign(&format!("generate-key-pair --output-key-prefix {owner}")).ok();
    }
    let file = path(&registry.files, "a.wasm");
    std::fs::copy(plugin("probe-goal"), &file).unwrap();
    let inspect = |reference: &str, flags: &[&str]| {
        registry.bucle(&[&["plugin", "inspect", reference, "--json"], flags].concat())
    };
    let digest = inspect("a.wasm", &[]).ok().result["digest"].as_str().unwrap().to_owned();
    inspect(&format!("a.wasm@{digest}"), &[]).ok();
    assert_has!(inspect(&format!("task@{digest}"), &[]).printed, "not what was pinned");

    let trusting = ["--trust-key=ann.pub"];
    assert_has!(inspect("a.wasm", &trusting).printed, "it is not signed");
    registry.bucle(&["plugin", "sign", "a.wasm", "--key=eve.key"]).ok();
    registry.cosign("verify-blob --key eve.pub --bundle a.wasm.sigstore.json a.wasm").ok();
    assert_has!(inspect("a.wasm", &trusting).printed, "not a trusted key's");
    registry.cosign("sign-blob --key ann.key --bundle a.wasm.sigstore.json a.wasm").ok();
    inspect("a.wasm", &trusting).ok();

    // A registry takes the same digest.
    let tag = registry.tag("a");
    registry.bucle(&["plugin", "push", "a.wasm", &tag, "--sign=ann.key"]).ok();
    inspect(&format!("{tag}@{digest}"), &trusting).ok();
    std::fs::copy(plugin("probe-bare"), &file).unwrap();
    assert_has!(inspect("a.wasm", &trusting).printed, "not a trusted key's");
    registry.bucle(&["plugin", "push", "a.wasm", &tag, "--sign=ann.key"]).ok();
    assert_has!(inspect(&format!("{tag}@{digest}"), &trusting).printed, "not what was pinned");
    assert_eq!(inspect(&format!("{tag}@{digest}"), &[]).ok().result["name"], "probe-goal");
    for bare in ["task", "oci://team/task"] {
        assert_has!(registry.bucle(&["plugin", "pull", bare]).printed, "names no registry");
    }
}

#[test]
fn a_registry_that_exchanges_tokens_and_refuses_chunks_takes_a_plugin_signed_with_cosigns_key() {
    let (registry, front) = (Registry::start(false), format!("127.0.0.1:{}", free_port()));
    let (behind, challenge) =
        (registry.address.clone(), format!(r#"Bearer realm="http://{front}/token",service="gate""#));
    let gate = async move |method: Method, uri: Uri, headers: HeaderMap, body: axum::body::Bytes| {
        if uri.path() == "/token" {
            let is_good =
                body.starts_with(b"grant_type=refresh_token&refresh_token=lasting&service=gate&scope=repository");
            return if is_good {
                r#"{"access_token": "brief"}"#.into_response()
            } else {
                StatusCode::UNAUTHORIZED.into_response()
            };
        }
        if headers.get("authorization").is_none_or(|given| given != "Bearer brief") {
            return (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response();
        }
        if method == Method::PATCH {
            return StatusCode::METHOD_NOT_ALLOWED.into_response();
        }
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let answer = client
            .request(method, format!("http://{behind}{uri}"))
            .headers(headers)
            .body(body)
            .send()
            .await
            .unwrap();
        if answer.status() == StatusCode::NOT_FOUND {
            return (StatusCode::NOT_FOUND, r#"{"errors": [{"code": "NAME_UNKNOWN"}]}"#).into_response();
        }
        (answer.status(), answer.headers().clone(), answer.bytes().await.unwrap()).into_response()
    };
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind(&front)).unwrap();
    RUNTIME.spawn(async { axum::serve(listener, axum::Router::new().fallback(gate)).await });
    let tag = format!("oci://{front}/team/probe:1");
    let with_token = |token: &str, arguments: &[&str]| {
        let config = json!({"auths": {&front: {"auth": "MDAwOg==", "identitytoken": token}}});
        write(path(&registry.files, "config.json"), &config.to_string());
        registry.bucle(arguments)
    };
    assert_has!(with_token("stale", &["plugin", "push", &plugin("probe-goal"), &tag]).printed, "docker login");
    registry.cosign("generate-key-pair").ok();
    with_token("lasting", &["plugin", "push", &plugin("probe-goal"), &tag, "--sign=cosign.key"]).ok();
    with_token("lasting", &["plugin", "pull", &tag, "--trust-key=cosign.pub"]).ok();
}

/// Its repositories are named after the answer that is too large. A token is to be had for `ann` alone.
fn oversized_registry() -> String {
    let address = format!("127.0.0.1:{}", free_port());
    let challenge = format!(r#"Bearer realm="http://{address}/token",service="gate""#);
    let answer = async move |uri: Uri, headers: HeaderMap| {
        let given = headers.get("authorization").map_or("", |value| value.to_str().unwrap());
        let padded = |json: &str| format!("{json}{}", " ".repeat(5 << 20));
        match uri.path() {
            "/token" if given != "Basic YW5uOnNlY3JldA==" => StatusCode::UNAUTHORIZED.into_response(),
            "/token" if uri.query().unwrap().contains("token") => padded(r#"{"token": "brief"}"#).into_response(),
            "/token" => r#"{"token": "brief"}"#.into_response(),
            _ if given != "Bearer brief" => {
                (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response()
            }
            path if path.contains("error") => (StatusCode::BAD_GATEWAY, padded("ignored")).into_response(),
            _ => padded("{}").into_response(),
        }
    };
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind(&address)).unwrap();
    RUNTIME.spawn(async { axum::serve(listener, axum::Router::new().fallback(answer)).await });
    address
}

#[test]
fn a_registrys_answers_have_a_cap() {
    let (address, files) = (oversized_registry(), folder());
    write(path(&files, "config.json"), &json!({"auths": {&address: {"auth": "YW5uOnNlY3JldA=="}}}).to_string());
    for (name, told) in [
        ("manifest", "manifest is larger than 4 MiB"),
        ("token", "answer is larger than 1 MiB"),
        ("error", "answers 502 Bad Gateway\n"),
    ] {
        let mut pulling = bucle(&["plugin", "inspect", &format!("oci://{address}/team/{name}:1")]);
        assert_has!(Ran::of(pulling.env("DOCKER_CONFIG", files.path())).printed, told);
    }
}
