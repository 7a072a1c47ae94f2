//! The console and the list of requests.

use super::*;
use crate::assert_has;

#[test]
fn a_developer_sees_messages_and_requests_but_no_secret_or_token() {
    let site = Site::new(
        "<label>Password <input type=password id=p></label><img src=/logo.png><button onclick=\"\
         console.log('typed', p.value, {user: 'ann', api_key: 'k3y-of-page'}); console.debug('chatter');\
         fetch('/api?page=2&access_token=t0ken-of-page&q=' + p.value); cart.add()\">Send</button>",
    )
    .route("/api", |_| axum::http::StatusCode::BAD_GATEWAY);
    let mut command = server(&site, &["--secret", "PW@$SITE"]);
    let mut client = Client::over_stdio(command.env("PW", "c4nary-7Qz"), "auto", None);
    client.opens(&site.origin);
    client.does("type", json!({"target": "Password", "text": "{{PW}}"}));
    client.clicks("Send");

    let messages = client.does("console_messages", json!({}));
    assert_has!(messages, "typed [hidden]", "ann", "cart is not defined");
    assert!(!messages.contains("chatter"));
    assert_has!(client.does("console_messages", json!({"level": "debug"})), "chatter");
    assert!(!client.does("console_messages", json!({"level": "error"})).contains("typed"));
    let requests = client.does("network_requests", json!({}));
    assert_has!(requests, "/api?page=2", "=> 502");
    assert!(!requests.contains("logo.png"));
    assert_has!(client.does("network_requests", json!({"static": true, "filter": "png$"})), "Requests: 1.");
    assert_has!(client.does("network_requests", json!({"filter": "t0ken"})), "Requests: 0.");
    assert!(!client.heard.contains("c4nary") && !client.heard.contains("-of-page"), "{}", client.heard);

    client.opens(&site.fill("$SITE/other"));
    assert_has!(client.does("console_messages", json!({})), "Messages: 0.");
    assert_has!(client.does("console_messages", json!({"all": true})), "typed");
}

#[test]
fn a_flood_of_messages_comes_in_parts() {
    let site = Site::new("<script>for (let n = 0; n < 2000; n++) console.log('line', n)</script>Done");
    let mut client = Client::new(&site, &["--page-budget", "600"]);
    client.opens(&site.origin);
    let first = client.does("console_messages", json!({}));
    assert!(first.contains("Messages: 500. `offset`") && first.len() < 1000, "{first}");
    assert_has!(client.does("console_messages", json!({"offset": 499})), "line 1999");
}
