use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use super::*;
use crate::support::{Served, eventually};

fn remote(site: &Site, port: &str, args: &[&str]) -> Served {
    let mut command = site.program(&fixture());
    command.args(["--http", port]).args(args);
    let mut child = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    Served { child, url }
}

fn table_of(server: &Served, more: &str) -> String {
    format!("[mcp_servers.a]\nurl = {}\n{more}", json!(server.url))
}

#[test]
fn a_remote_server_of_either_generation_is_relayed_and_can_restart() {
    for args in GENERATIONS {
        let site = Site::new();
        let server = remote(&site, "0", args);
        configure(&site, &table_of(&server, ""));
        let mut session = session_with(&site, &[], json!({ "elicitation": {} }));
        assert_eq!(session.call("a__status", json!({})).ok().header["isModern"], args.is_empty());
        // The fixture refuses this call unless a header mirrors the argument.
        assert_eq!(session.call("a__echo", json!({ "region": " süd" })).ok().header["region"], " süd");
        let id = session.begin("tools/call", call_of("a__test_elicitation", json!({ "message": "Who?" })));
        let question = session.receive(|message| message["method"] == "elicitation/create");
        session.send(json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": "decline" } }));
        assert!(text(&session.response(id)).contains("decline"));
        eventually("news of a change", || {
            session.request("tools/call", call_of("a__test_trigger_prompt_change", json!({})));
            (!session.request("prompts/list", json!({})).to_string().contains("after 0 changes"))
                .then_some(())
        });

        let (record, port) =
            (site.base.join("record"), url::Url::parse(&server.url).unwrap().port().unwrap());
        session.call("a__crash", json!({ "record": record })).fails("UPSTREAM_UNAVAILABLE");
        drop(server);
        let _server = remote(&site, &port.to_string(), args);
        session.call("a__echo", json!({ "record": record })).ok();
        assert_eq!(lines_in(&record), 2);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn tls_is_verified_and_the_token_is_sent() {
    let mut site = Site::new();
    let certificate = site.base.join("certificate.pem").display().to_string();
    let stranger = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    site.write("../stranger.pem", stranger.cert.pem());
    let server = remote(&site, "0", &["--tls", &certificate, "--token", "right"]);
    let mut problem = |trusted: &str, token: &str, more: &str| {
        site.env = vec![("SSL_CERT_FILE".into(), trusted.into()), ("TRACKER".into(), token.into())];
        configure(&site, &table_of(&server, more));
        site.call("a__echo", json!({})).header["message"].as_str().unwrap_or("none").to_owned()
    };
    let with_token = "bearer_token_env_var = \"TRACKER\"";
    assert!(problem("../stranger.pem", "right", with_token).contains("certificate"));
    assert!(problem(&certificate, "wrong", with_token).contains("401"));
    assert!(problem(&certificate, "", "").contains("toolgate login a"));
    assert_eq!(problem(&certificate, "right", with_token), "none");
    assert_eq!(
        problem(&certificate, "right", "http_headers = { Authorization = \"Bearer ${TRACKER}\" }"),
        "none"
    );
}

/// Serves one request a connection. `respond` gets the head and the body, and gives the whole response.
fn scripted_http(mut respond: impl FnMut(&str, &Value) -> String + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).is_ok_and(|size| size > 0) {}
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let body = serde_json::from_reader(stream.by_ref().take(length.unwrap_or(0))).unwrap_or_default();
            let _ = stream.get_mut().write_all(respond(&head, &body).as_bytes());
        }
    });
    url
}

#[test]
fn a_forgotten_session_a_broken_stream_and_a_huge_reply_are_handled() {
    let (mut session, mut calls, mut broken_id) = (0, 0, Value::Null);
    let url = scripted_http(move |head, request| {
        let status = |code: u16| format!("HTTP/1.1 {code} X\r\nconnection: close\r\n\r\n");
        let ok = |session: u32, kind: &str, body: String| {
            format!(
                "HTTP/1.1 200 OK\r\nconnection: close\r\nmcp-session-id: {session}\r\ncontent-type: {kind}\r\n\r\n{body}"
            )
        };
        let reply = |id: &Value, result: Value| json!({ "jsonrpc": "2.0", "id": id, "result": result });
        let saying = |id: &Value, text: Value| {
            reply(id, json!({ "content": [{ "type": "text", "text": text.to_string() }] }))
        };
        let (id, tool) = (&request["id"], request["params"]["name"].as_str());
        let (kind, body) = match tool.or(request["method"].as_str()) {
            Some("initialize") => {
                session += 1;
                ("application/json", reply(id, json!({ "protocolVersion": "2025-11-25" })).to_string())
            }
            Some("tools/list") => {
                let tools = tools_named(&["count", "broken", "cut", "huge", "huge_event"]);
                ("application/json", format!("{:#}", reply(id, json!({ "tools": tools }))))
            }
            Some("count") if session == 1 => return status(404),
            Some("count") => ("application/json", format!("{:#}", saying(id, json!({ "calls": calls })))),
            Some(tool @ ("broken" | "cut")) => {
                (calls, broken_id) = (calls + 1, id.clone());
                (
                    "text/event-stream",
                    if tool == "cut" { "" } else { "id: 7\nretry: 1\ndata:\n\n" }.to_owned(),
                )
            }
            None if head.contains("last-event-id: 7") => {
                ("text/event-stream", format!("data: {}\r\n\r\n", saying(&broken_id, json!({}))))
            }
            Some("huge") => ("application/json", saying(id, "x".repeat(200_000).into()).to_string()),
            Some("huge_event") => {
                ("text/event-stream", format!("data: {}\n\n", saying(id, "x".repeat(200_000).into())))
            }
            _ => return status(if id.is_null() { 202 } else { 400 }),
        };
        ok(session, kind, body)
    });
    let site = site_with(&format!("[mcp_servers.a]\nurl = {}", json!(url)));
    site.flow("limits: { upstream_reply_bytes: 100000 }");
    let mut client = site.stdio(&[]);
    assert_eq!(client.call("a__count", json!({})).ok().header["calls"], 0);
    client.call("a__broken", json!({})).ok();
    client.call("a__cut", json!({})).fails("UPSTREAM_UNAVAILABLE");
    client.call("a__huge", json!({})).fails("TOO_LARGE");
    client.call("a__huge_event", json!({})).fails("TOO_LARGE");
    assert_eq!(client.call("a__count", json!({})).ok().header["calls"], 2);
}

/// A legacy server whose one tool never answers. Gives each request's method, HTTP's where it has no other.
fn stalling(answers_pings: bool) -> (Site, Receiver<String>) {
    let ((sender, requests), mut listens) = (channel(), 0);
    let url = scripted_http(move |head, request| {
        let method = request["method"].as_str().or(head.split(' ').next()).unwrap();
        let _ = sender.send(method.to_owned());
        let respond = |status: u16, kind: &str, body: &str| {
            format!(
                "HTTP/1.1 {status} X\r\nconnection: close\r\nmcp-session-id: 1\r\ncontent-type: {kind}\r\n\r\n{body}"
            )
        };
        let result = match method {
            "server/discover" => return respond(400, "text/plain", ""),
            "GET" => {
                listens += 1;
                return respond(if listens == 2 { 503 } else { 200 }, "text/event-stream", "");
            }
            "initialize" => {
                json!({ "protocolVersion": "2025-11-25", "capabilities": { "resources": { "subscribe": true } } })
            }
            "tools/list" => json!({ "tools": tools_named(&["stall"]) }),
            "resources/list" => json!({ "resources": [{ "uri": "test://a", "name": "a" }] }),
            "tools/call" => return respond(202, "text/plain", ""),
            "ping" if !answers_pings => return respond(202, "text/plain", ""),
            _ => json!({}),
        };
        respond(
            200,
            "application/json",
            &json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }).to_string(),
        )
    });
    (site_with(&format!("[mcp_servers.a]\nurl = {}\ntool_timeout_sec = 0.5", json!(url))), requests)
}

#[track_caller]
fn await_request(requests: &Receiver<String>, method: &str) {
    eventually(method, || requests.try_iter().find(|request| request == method));
}

#[test]
fn the_session_of_a_server_that_stops_answering_is_ended() {
    let (site, requests) = stalling(false);
    let mut client = site.stdio(&[]);
    client.call("a__stall", json!({})).fails("UPSTREAM_UNAVAILABLE");
    await_request(&requests, "DELETE");
}

#[test]
fn subscriptions_are_renewed_after_a_timeout() {
    let (site, requests) = stalling(true);
    let mut client = site.stdio(&[]);
    eventually("the resource", || {
        client.request("resources/list", json!({})).to_string().contains("test://a").then_some(())
    });
    client.request("resources/subscribe", json!({ "uri": "test://a" }));
    client.call("a__stall", json!({})).fails("UPSTREAM_UNAVAILABLE");
    await_request(&requests, "ping");
    await_request(&requests, "resources/subscribe");
}

#[test]
fn a_listening_stream_is_opened_again_after_a_refusal() {
    let (site, requests) = stalling(true);
    let mut client = site.stdio(&[]);
    client.tools();
    (0..3).for_each(|_| await_request(&requests, "GET"));
}
