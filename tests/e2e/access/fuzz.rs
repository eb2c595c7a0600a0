//! Valid OAuth requests, damaged at random. `FUZZ_SECONDS` makes the runs longer.

use fastrand::Rng;
use serde_json::json;

use super::web::{Answer, Gate, REDIRECT, VERIFIER, authorize, query_of};
use crate::support::fuzz_rounds;

const PIECES: [&str; 30] = [
    "&",
    "=",
    "%",
    "%00",
    "%0d%0a",
    "%ff",
    "%2",
    "%23",
    "%3Cb%3E",
    "%F0%9F%98%80",
    "%E2%80%AE",
    "+",
    "/",
    "?",
    ":",
    "@",
    ".",
    "[",
    "]",
    "%5C",
    "null",
    "0",
    "&resource=",
    "&state=",
    "&scope=a+b",
    "&client_id=",
    "&redirect_uri=",
    "&client_secret=x",
    "&client_assertion=a.e30.b",
    "&ticket=x",
];

/// ASCII `text`, with up to three places cut, repeated or added to.
fn damage(random: &mut Rng, text: &str) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.usize(..4) {
        let start = random.usize(..=text.len());
        let end = text.len().min(start + random.usize(..24));
        match random.u8(..3) {
            0 => text.replace_range(start..end, ""),
            1 => text.replace_range(start..end, &text[start..end].repeat(2)),
            _ => text.insert_str(start, random.choice(PIECES).unwrap()),
        }
    }
    text
}

#[track_caller]
fn answered(answer: Answer, request: &str) -> Answer {
    assert!(answer.status < 500, "{request}: {answer:?}");
    answer
}

#[test]
fn no_authorization_request_gets_a_code_without_the_password() {
    let (gate, mut random) = (Gate::new(&[]), Rng::with_seed(1));
    let redirect = "http://127.0.0.1/callback";
    let client = gate.register_with(json!({ "redirect_uris": [redirect] })).field("client_id");
    let valid = authorize(&client, &[("redirect_uri", redirect), ("resource", &gate.served.url)]);
    let mut consent_pages = 0;
    for _ in fuzz_rounds(500) {
        let path = format!("/authorize?{}", damage(&mut random, valid.split_once('?').unwrap().1));
        // The gateway would try to fetch an id that is a URL.
        if query_of(&format!("{}{path}", gate.base)).get("client_id").is_some_and(|id| id.contains("://")) {
            continue;
        }
        let page = answered(gate.get(&path), &path);
        let seal = if page.status == 200 { page.input("seal") } else { String::new() };
        consent_pages += usize::from(page.status == 200);
        let decision = random.choice(["allow", "choose", "deny"]).unwrap();
        let form = damage(&mut random, &format!("seal={seal}&decision={decision}&profile=safe&password=x"));
        let posted = answered(gate.send("POST", &path, &[("origin", &gate.base)], &form), &form);
        for answer in [page, posted] {
            assert!(!answer.text.contains(r#"name="ticket""#), "{path} {form}");
            if answer.status == 303 {
                let mut target = url::Url::parse(answer.header("location")).unwrap();
                assert!(target.query_pairs().all(|(name, _)| name != "code"), "{path} {form}");
                target.set_query(None);
                target.set_port(None).unwrap();
                assert_eq!(target.as_str(), redirect, "{path}");
            }
        }
    }
    assert!(consent_pages > 0);
}

#[test]
fn no_token_request_gets_or_ends_access_without_its_secret() {
    let (gate, mut random) = (Gate::new(&[]), Rng::with_seed(2));
    let (client, tokens) = gate.sign_in();
    let (code, access, other) = (gate.code(&client), tokens.field("access_token"), gate.register());
    let refresh = tokens.field("refresh_token");
    let requests = [
        ("/token", format!("grant_type=authorization_code&client_id={client}&code={code}&code_verifier=x")),
        (
            "/token",
            format!("grant_type=authorization_code&client_id={client}&code=x&code_verifier={VERIFIER}"),
        ),
        ("/token", format!("grant_type=refresh_token&client_id={client}&refresh_token={access}")),
        ("/token", format!("grant_type=refresh_token&client_id={other}&refresh_token={refresh}")),
        ("/revoke", format!("client_id={other}&token={refresh}")),
    ];
    for _ in fuzz_rounds(500) {
        let (path, form) = random.choice(&requests).unwrap();
        let (form, basic) = (damage(&mut random, form), damage(&mut random, "Basic YTpi"));
        let headers = [("authorization", basic.as_str())];
        let answer = answered(gate.send("POST", path, &headers[..random.usize(..2)], &form), &form);
        assert!(answer.json()["error"].is_string() || (*path, &*answer.text) == ("/revoke", "{}"), "{form}");
    }
    assert_eq!(gate.admits(&access), 200);
}

#[test]
fn no_registration_fails_the_server_or_grants_access() {
    let (gate, mut random) = (Gate::new(&[]), Rng::with_seed(3));
    let valid = json!({
        "client_name": "App",
        "redirect_uris": [REDIRECT, "http://[::1]:7/", "app://a.b/c"],
        "token_endpoint_auth_method": "client_secret_post",
    });
    for _ in fuzz_rounds(500) {
        let body = damage(&mut random, &valid.to_string());
        let answer = answered(gate.send("POST", "/register", &[], &body), &body);
        assert_eq!(answer.status == 201, answer.json()["error"].is_null(), "{body}");
        if let Some(secret) = answer.json()["client_secret"].as_str() {
            assert_eq!(gate.admits(secret), 401);
        }
    }
    assert_eq!(gate.site.run(&["token", "list", "--json"]).stdout.trim(), "[]");
}
