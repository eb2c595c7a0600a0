//! Both transports and both protocol generations, message by message.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::{Http, MODERN, Reply, Served, Session, Site, TOKEN, fuzz_rounds, mangle, modern};

fn message(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

fn outcome(client: &Http, headers: &[(&str, &str)], body: impl ToString) -> (u16, Value) {
    let response = client.post(headers, body);
    (response.status().as_u16(), Http::messages(response).last().unwrap_or_default()["error"]["code"].clone())
}

#[test]
fn each_initialize_revision_is_served_and_survives_a_restart() {
    let site = Site::new();
    let served = site.serve(&[]);
    let mut session = String::new();
    for (asked, given) in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
        .map(|version| (version, version))
        .into_iter()
        .chain([("1999", "2025-11-25")])
    {
        let params = json!({ "protocolVersion": asked, "capabilities": {}, "clientInfo": { "name": "c", "version": "1" } });
        let response = served.client().post(&[("accept", "*/*")], message("initialize", params));
        session = response.headers()["mcp-session-id"].to_str().unwrap().to_owned();
        assert_eq!(Http::messages(response).last().unwrap()["result"]["protocolVersion"], given);
    }
    drop(served);
    let served = site.serve(&[]);
    let batch = json!([message("tools/call", json!({ "name": "list_projects" })), { "jsonrpc": "2.0", "method": "notifications/initialized" }]);
    let responses =
        Http::messages(served.client().post(&[("mcp-session-id", &session)], batch)).last().unwrap();
    assert_eq!(responses.as_array().unwrap().len(), 1);
    Reply::of(&responses[0]).ok();
}

#[test]
fn the_stateless_revision_has_its_fields_and_its_header_checks() {
    let site = Site::new();
    let served = site.serve(&[]);
    let client = served.client();
    for method in ["server/discover", "tools/list"] {
        let result = &client.request(method, json!({}))["result"];
        assert!(
            result["resultType"] == "complete"
                && result["ttlMs"].is_u64()
                && result["cacheScope"] == "private",
            "{result}"
        );
    }
    let call = message("tools/call", modern(json!({ "name": "list_projects" })));
    let headers = |version, method, name| {
        [("mcp-protocol-version", version), ("mcp-method", method), ("mcp-name", name)]
    };
    assert_eq!(
        outcome(&client, &headers(MODERN, "tools/call", "=?base64?bGlzdF9wcm9qZWN0cw==?="), &call),
        (200, Value::Null)
    );
    for wrong in [
        headers("2025-11-25", "tools/call", "list_projects"),
        headers(MODERN, "tools/list", "list_projects"),
        headers(MODERN, "tools/call", "grep"),
    ] {
        assert_eq!(outcome(&client, &wrong, &call), (400, json!(-32020)));
    }
    let future = call.to_string().replace(MODERN, "2099-01-01");
    assert_eq!(
        outcome(&client, &headers("2099-01-01", "tools/call", "list_projects"), future),
        (400, json!(-32022))
    );
    assert_eq!(
        outcome(&client, &headers(MODERN, "tools/list", ""), message("tools/list", json!({}))),
        (400, json!(-32602))
    );
    assert_eq!(
        outcome(&client, &headers(MODERN, "nothing", ""), message("nothing", modern(json!({})))),
        (404, json!(-32601))
    );

    let mut events = Http::messages(
        client.begin("subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } })),
    );
    assert_eq!(events.next().unwrap()["method"], "notifications/subscriptions/acknowledged");
    site.flow("profile: safe");
    let change = events.next().unwrap();
    assert!(
        change["method"] == "notifications/tools/list_changed"
            && change["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"] == 1
    );
}

#[test]
fn http_needs_the_token_and_a_local_host_and_origin() {
    let site = Site::new();
    let served = site.serve(&[]);
    let status = |headers: &[(&str, &str)]| outcome(&served.client(), headers, message("ping", json!({}))).0;
    assert_eq!([status(&[]), status(&[("origin", "http://localhost:3000")])], [200, 200]);
    assert_eq!(
        [status(&[("authorization", "")]), status(&[("authorization", &format!("Bearer {TOKEN}x"))])],
        [401, 401]
    );
    assert_eq!(
        [status(&[("host", "other.example")]), status(&[("origin", "https://other.example")])],
        [403, 403]
    );
}

#[test]
fn a_bad_message_gets_its_error_and_the_server_goes_on() {
    let site = Site::new();
    site.flow("limits: { message_bytes: 50000 }");
    let nested = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"ping","params":{}"#, "[".repeat(20_000));
    let cases = [
        ("{not json".to_owned(), 400, -32700),
        (nested, 400, -32700),
        ("[]".to_owned(), 400, -32600),
        ("7".to_owned(), 400, -32600),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#.to_owned(), 400, -32600),
        (r#"{"jsonrpc":"1.0","id":1,"method":"ping"}"#.to_owned(), 400, -32600),
        (message("ping", json!({ "padding": "x".repeat(60_000) })).to_string(), 413, -32600),
        (message("nothing", json!({})).to_string(), 200, -32601),
        (message("tools/call", json!({ "name": "nothing" })).to_string(), 200, -32602),
    ];
    let (served, mut session) = (site.serve(&[]), site.stdio(&[]));
    for (text, status, code) in cases {
        assert_eq!(outcome(&served.client(), &[], &text), (status, json!(code)), "{text:.80}");
        session.send(&text);
        assert_eq!(
            session.receive(|message| message["error"].is_object())["error"]["code"],
            code,
            "{text:.80}"
        );
    }
    served.client().call("list_projects", json!({})).ok();
    session.call("list_projects", json!({})).ok();
}

#[test]
fn calls_run_side_by_side_with_progress_and_cancellation() {
    let site = Site::new();
    (0..300).for_each(|file| site.write(&format!("f{file}"), "text"));
    // A terabyte of holes after some text takes a search far longer than any test runs.
    site.write("huge", "x\n".repeat(40_000));
    std::fs::OpenOptions::new().write(true).open(site.path("huge")).unwrap().set_len(1 << 40).unwrap();
    let mut session = Session::start(site.command(&["stdio"]));
    let slow = session
        .begin("tools/call", modern(json!({ "name": "read", "arguments": { "path": "huge", "tail": 1 } })));
    let search = json!({ "name": "grep", "arguments": { "query": "absent", "exclude": "huge" }, "_meta": { "progressToken": "p" } });
    Reply::of(&session.request("tools/call", modern(search))).ok();
    assert_eq!(
        session.receive(|message| message["method"] == "notifications/progress")["params"]["progressToken"],
        "p"
    );
    session.send(
        json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": slow } }),
    );
    crate::support::eventually("the cancellation", || {
        site.run(&["log"]).stdout.contains("CANCELLED").then_some(())
    });
    session.close();
}

#[test]
fn a_client_that_stalls_or_vanishes_harms_no_other() {
    let site = Site::new();
    site.flow("limits: { connections: 4 }");
    let served: Served = site.serve(&[]);
    let connect = || TcpStream::connect(served.url.split('/').nth(2).unwrap()).unwrap();
    let client = served.client();
    client.call("list_projects", json!({})).ok();
    let mut stalled = [connect(), connect(), connect()];
    let start = format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {TOKEN}\r\ncontent-length: 99\r\n\r\n{{"
    );
    stalled.iter_mut().for_each(|stream| stream.write_all(start.as_bytes()).unwrap());
    let mut refusal = String::new();
    connect().read_to_string(&mut refusal).unwrap();
    assert!(refusal.starts_with("HTTP/1.1 503"), "{refusal}");
    client.call("list_projects", json!({})).ok();
    drop(stalled);
    client.call("list_projects", json!({})).ok();
}

#[test]
fn a_mangled_message_is_answered_or_ignored_but_ends_nothing() {
    let params = json!({ "name": "read", "arguments": { "path": "a" }, "uri": "repo://projects", "cursor": "", "ref": { "type": "ref/prompt" } });
    let methods = [
        "tools/call",
        "tools/list",
        "initialize",
        "resources/read",
        "prompts/get",
        "completion/complete",
        "notifications/cancelled",
    ];
    let site = Site::with(&[("a", "a")]);
    let (mut session, mut random) = (site.stdio(&[]), fastrand::Rng::with_seed(1));
    for _ in fuzz_rounds(3000) {
        let params = if random.bool() { modern(params.clone()) } else { params.clone() };
        let whole =
            json!({ "jsonrpc": "2.0", "id": "m", "method": random.choice(methods), "params": params });
        session.send(mangle(
            &whole.to_string(),
            &["null", "[]", "{}", "1e999", "-1", "\"", "\\ud800", ",", ":", "é", ""],
            &mut random,
        ));
        assert_eq!(session.request("ping", json!({}))["result"], json!({}));
        assert!(
            session
                .unclaimed
                .drain(..)
                .all(|reply| reply["error"]["code"] != -32603 && !reply.to_string().contains("INTERNAL"))
        );
    }
}
