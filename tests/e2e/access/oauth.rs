use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use super::web::{Answer, Gate, REDIRECT, VERIFIER, authorize};
use crate::support::TOKEN;

const PUBLIC: [&str; 2] = ["--public-url", "https://gateway.example/mcp"];

#[test]
fn pkce_agrees_with_the_example_in_its_rfc() {
    let challenge = toolgate::auth::challenge_of("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk");
    assert_eq!(challenge, "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM");
}

#[test]
fn a_401_leads_to_the_metadata_by_every_path() {
    let gate = Gate::new(&[]);
    let place = format!(r#"resource_metadata="{}/.well-known/oauth-protected-resource/mcp""#, gate.base);
    assert_eq!(gate.post("/mcp", &[]).is(401).header("www-authenticate"), format!("Bearer {place}"));
    let refusal = Answer::from(gate.served.client_with("wrong").post(&[], "{}")).is(401);
    assert_eq!(refusal.header("www-authenticate"), format!(r#"Bearer error="invalid_token", {place}"#));
    gate.post(&format!("/mcp?access_token={TOKEN}"), &[]).is(401);
    for (before, after) in [("", ""), ("", "/mcp"), ("/mcp", "")] {
        let document = |name| gate.get(&format!("{before}/.well-known/{name}{after}")).is(200).json();
        let (resource, server) =
            (document("oauth-protected-resource"), document("oauth-authorization-server"));
        assert_eq!(
            (&resource["resource"], &resource["authorization_servers"]),
            (&json!(gate.served.url), &json!([gate.base]))
        );
        assert_eq!(
            (&server["issuer"], &server["code_challenge_methods_supported"]),
            (&json!(gate.base), &json!(["S256"]))
        );
    }
}

#[test]
fn a_client_signs_in_beside_a_static_token_and_outlasts_a_restart() {
    let gate = Gate::new(&PUBLIC);
    let (client, resource) = (gate.register(), [("resource", "HTTPS://Gateway.example/mcp/")]);
    let callback = gate.submit(&authorize(&client, &resource), &[]).callback();
    assert_eq!((&*callback["state"], &*callback["iss"]), ("a b&c", "https://gateway.example"));
    let tokens = gate.redeem(&client, &callback["code"], &resource).is(200);
    assert_eq!(tokens.header("cache-control"), "no-store");
    let (access, refresh) = (tokens.field("access_token"), tokens.field("refresh_token"));
    assert_eq!(
        [&access, TOKEN, &refresh, &callback["code"]].map(|token| gate.admits(token)),
        [200, 200, 401, 401]
    );
    assert!(!gate.stores(&access) && !gate.stores(&refresh));
    gate.refresh(&client, &access).fails("invalid_grant");

    let gate = gate.restart(&PUBLIC);
    assert_eq!(gate.admits(&access), 200);
    assert_eq!(gate.admits(&gate.refresh(&client, &refresh).is(200).field("access_token")), 200);
}

#[test]
fn a_token_holds_only_for_the_resource_that_issued_it() {
    let gate = Gate::new(&PUBLIC);
    let (client, tokens) = gate.sign_in();
    let gate = gate.restart(&["--public-url", "https://other.example"]);
    assert_eq!(gate.admits(&tokens.field("access_token")), 401);
    gate.refresh(&client, &tokens.field("refresh_token")).fails("invalid_grant");
}

#[test]
fn a_code_needs_its_own_verifier_client_redirect_and_resource() {
    let gate = Gate::new(&[]);
    let (client, other) = (gate.register(), gate.register());
    let code = gate.code(&client);
    let cases = [
        ("code_verifier", &*VERIFIER.to_uppercase(), "invalid_grant"),
        ("code_verifier", "", "invalid_request"),
        ("code", "other", "invalid_grant"),
        ("client_id", &other, "invalid_grant"),
        ("client_id", "unknown", "invalid_client"),
        ("client_id", "", "invalid_client"),
        ("redirect_uri", "https://app.example/other", "invalid_grant"),
        ("resource", "https://other.example/mcp", "invalid_target"),
        ("resource", &format!("{}0/mcp", gate.base), "invalid_target"),
        ("grant_type", "password", "unsupported_grant_type"),
    ];
    for (field, value, error) in cases {
        gate.redeem(&client, &code, &[(field, value)]).fails(error);
    }
    gate.redeem(&client, &code, &[("code", &code), ("code", "other")]).fails("invalid_request");
    gate.redeem(&client, &code, &[]).is(200);
}

#[test]
fn a_reused_code_ends_what_it_granted() {
    let gate = Gate::new(&[]);
    let client = gate.register();
    let code = gate.code(&client);
    let access = gate.redeem(&client, &code, &[]).is(200).field("access_token");
    gate.redeem(&client, &code, &[("code_verifier", "wrong")]).fails("invalid_grant");
    assert_eq!(gate.admits(&access), 200);
    gate.redeem(&client, &code, &[]).fails("invalid_grant");
    assert_eq!(gate.admits(&access), 401);
}

#[test]
fn a_rotated_refresh_token_has_a_grace_and_then_ends_its_grant() {
    let gate = Gate::new(&[]);
    let (client, tokens) = gate.sign_in();
    let first = tokens.field("refresh_token");
    gate.refresh(&gate.register(), &first).fails("invalid_grant");
    let siblings = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(|| gate.refresh(&client, &first).is(200)))
            .map(|thread| thread.join().unwrap())
    });
    gate.sql("UPDATE secrets SET rotated = rotated - 61000");
    let latest = siblings.map(|sibling| gate.refresh(&client, &sibling.field("refresh_token")).is(200));
    assert!(latest.iter().all(|tokens| gate.admits(&tokens.field("access_token")) == 200));

    gate.refresh(&client, &first).fails("invalid_grant");
    assert_eq!(gate.admits(&latest[0].field("access_token")), 401);
    gate.refresh(&client, &latest[0].field("refresh_token")).fails("invalid_grant");
}

#[test]
fn expired_tokens_are_refused() {
    let gate = Gate::new(&[]);
    let (client, tokens) = gate.sign_in();
    gate.sql("UPDATE secrets SET expires = expires - 3600 * 1000");
    assert_eq!(gate.admits(&tokens.field("access_token")), 401);
    let tokens = gate.refresh(&client, &tokens.field("refresh_token")).is(200);
    gate.sql("UPDATE secrets SET expires = expires - 90 * 86400 * 1000");
    gate.refresh(&client, &tokens.field("refresh_token")).fails("invalid_grant");
    assert!(!gate.site.run(&["token", "list"]).stdout.contains("oauth:"));
}

#[test]
fn a_client_or_the_owner_revokes_a_grant() {
    let gate = Gate::new(&[]);
    let [(client, tokens), (other, others)] = [gate.sign_in(), gate.sign_in()];
    let statuses = || [&tokens, &others].map(|tokens| gate.admits(&tokens.field("access_token")));
    let revoke =
        |client: &str, token: &str| gate.post("/revoke", &[("client_id", client), ("token", token)]).is(200);
    revoke(&other, &tokens.field("refresh_token"));
    revoke(&client, "unknown");
    assert_eq!(statuses(), [200, 200]);
    revoke(&client, &tokens.field("refresh_token"));
    assert_eq!(statuses(), [401, 200]);

    let table = gate.site.run(&["token", "list"]).stdout;
    let caller = table.split_whitespace().find(|word| word.starts_with("oauth:test-app-")).unwrap();
    assert!(gate.site.run(&["token", "revoke", caller]).success);
    assert_eq!(statuses(), [401, 401]);
    gate.refresh(&other, &others.field("refresh_token")).fails("invalid_grant");
}

#[test]
fn a_client_with_a_secret_has_to_send_it() {
    let gate = Gate::new(&[]);
    let registered = gate.register_with(
        json!({ "redirect_uris": [REDIRECT], "token_endpoint_auth_method": "client_secret_post" }),
    );
    let (client, secret) = (registered.field("client_id"), registered.field("client_secret"));
    assert!(!gate.stores(&secret));
    let code = gate.code(&client);
    for wrong in ["", "wrong"] {
        gate.redeem(&client, &code, &[("client_secret", wrong)]).is(401).fails("invalid_client");
    }
    let refresh = gate.redeem(&client, &code, &[("client_secret", &secret)]).is(200).field("refresh_token");
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{client}:{secret}")));
    gate.send(
        "POST",
        "/token",
        &[("authorization", &basic)],
        &format!("grant_type=refresh_token&refresh_token={refresh}"),
    )
    .is(200);
}

#[test]
fn a_client_with_a_metadata_document_may_name_itself_in_an_assertion() {
    let (gate, id) = (Gate::new(&[]), "https://app.example/client.json");
    let refresh = gate.sign_in().1.field("refresh_token");
    gate.sql(&format!("UPDATE grants SET client_id = '{id}'"));
    let assertion = format!("e30.{}.c2ln", BASE64_URL_SAFE_NO_PAD.encode(json!({ "sub": id }).to_string()));
    gate.post(
        "/token",
        &[("grant_type", "refresh_token"), ("refresh_token", &refresh), ("client_assertion", &assertion)],
    )
    .is(200);
}

#[test]
fn a_metadata_document_is_not_fetched_from_this_machine() {
    let (gate, listener) = (Gate::new(&[]), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let port = listener.local_addr().unwrap().port();
    for host in ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"] {
        gate.get(&authorize(&format!("https://{host}:{port}/client.json"), &[]))
            .is(400)
            .has("no public address");
    }
    gate.get(&authorize(&format!("http://127.0.0.1:{port}/client.json"), &[])).is(400).has("has to be https");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn registrations_are_checked_and_limited() {
    let gate = Gate::new(&[]);
    for redirects in [json!(null), json!([]), json!(["http://app.example/"]), json!(["javascript:x"])] {
        gate.register_with(json!({ "redirect_uris": redirects })).is(400).fails("invalid_redirect_uri");
    }
    gate.register_with(json!("text")).is(400).fails("invalid_client_metadata");
    gate.register_with(json!({ "client_name": "x".repeat(17_000) })).is(413);
    gate.get("/register").is(405);
    let answers = (0..60).map(|_| gate.register_with(json!({ "redirect_uris": [REDIRECT] })));
    let (count, refusal) = answers.enumerate().find(|(_, answer)| answer.status != 201).unwrap();
    assert!(count >= 30 && refusal.is(429).header("retry-after").parse::<u32>().is_ok());
}

#[test]
fn unused_refresh_tokens_do_not_crowd_out_the_grace_period() {
    let gate = Gate::new(&[]);
    let (client, tokens) = gate.sign_in();
    gate.sql(
        "WITH RECURSIVE many(n) AS (SELECT 1 UNION SELECT n + 1 FROM many WHERE n < 200)
         INSERT INTO secrets SELECT randomblob(32), serial, TRUE, expires - n, NULL FROM many, secrets WHERE is_refresh",
    );
    for _ in 0..2 {
        gate.refresh(&client, &tokens.field("refresh_token")).is(200);
    }
}
