//! `custom_screenshot` in a real browser, judged by pixels. Every server here is on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{Rgb, RgbImage};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Reply, Site, eventually};

const RED: Rgb<u8> = Rgb([255, 0, 0]);
const GREEN: Rgb<u8> = Rgb([0, 255, 0]);
const BLUE: Rgb<u8> = Rgb([0, 0, 255]);
const WHITE: Rgb<u8> = Rgb([255, 255, 255]);
const RED_PAGE: &str = "<body style='background:#f00'>";

#[track_caller]
fn picture(reply: &Reply) -> RgbImage {
    assert!(!reply.is_error, "{} {}", reply.header, reply.body);
    let png = BASE64_STANDARD.decode(reply.media[0]["data"].as_str().unwrap()).unwrap();
    assert_eq!(reply.media[0]["mimeType"], "image/png");
    image::load_from_memory(&png).unwrap().to_rgb8()
}

/// A web server that answers with the rest of a status line and all that follows, or else never.
/// Returns its URL and the paths that it was asked for.
fn web_server(answer: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (sender, paths)) = (format!("http://{}", listener.local_addr().unwrap()), channel());
    let answer = std::sync::Arc::new(answer);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (answer, sender) = (answer.clone(), sender.clone());
            std::thread::spawn(move || {
                let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<String> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
                let path = head.first()?.split(' ').nth(1)?;
                let _ = sender.send(path.to_owned());
                match answer(path) {
                    Some(answer) => write!(&stream, "HTTP/1.0 {answer}").ok(),
                    None => lines.next().map(drop),
                }
            });
        }
    });
    (url, paths)
}

fn html(body: &str) -> Option<String> {
    Some(format!("200 OK\r\ncontent-type: text/html\r\naccess-control-allow-origin: *\r\n\r\n{body}"))
}

fn redirect(to: &str) -> Option<String> {
    Some(format!("302 Found\r\nlocation: {to}\r\n\r\n"))
}

/// The main process of the browser that this site's gateway started.
fn browser_of(site: &Site) -> Option<Pid> {
    let profile = format!("--user-data-dir={}/state/browser", site.base.display());
    let listing = site.program("ps").args(["-Aww", "-o", "pid,args"]).output().unwrap().stdout;
    let listing = String::from_utf8_lossy(&listing);
    let main = listing.lines().find(|line| line.contains(&profile) && !line.contains("--type="))?;
    Pid::from_raw(main.split_whitespace().next()?.parse().ok()?)
}

#[test]
fn bad_requests_are_refused_before_a_browser_is_needed() {
    let site = Site::with(&[(".env", "A=1"), ("a.rs", ""), ("a.html", ""), ("../outside.html", "")]);
    site.flow("screenshot: { browser: /no/such/browser }");
    let outside = format!("file://{}/outside.html", site.base.display());
    for (arguments, code) in [
        (json!({}), "INVALID_ARGUMENT"),
        (json!({ "url": "http://localhost", "path": "a.html" }), "INVALID_ARGUMENT"),
        (json!({ "url": "chrome://version" }), "INVALID_ARGUMENT"),
        (json!({ "url": format!("view-source:{outside}") }), "INVALID_ARGUMENT"),
        (json!({ "url": outside }), "OUTSIDE_PROJECT"),
        (json!({ "path": "../outside.html" }), "OUTSIDE_PROJECT"),
        (json!({ "path": ".env" }), "DENIED"),
        (json!({ "path": "a.rs" }), "INVALID_ARGUMENT"),
        (json!({ "path": "a.html", "outputPath": "a.rs" }), "INVALID_ARGUMENT"),
        (json!({ "path": "a.html", "outputPath": "../a.png" }), "OUTSIDE_PROJECT"),
        (json!({ "path": "b.html" }), "NOT_FOUND"),
        (json!({ "path": "a.html" }), "UNAVAILABLE"),
    ] {
        site.call("screenshot", arguments).fails(code);
    }
}

#[test]
fn a_missing_or_broken_browser_is_explained() {
    let mut site = Site::with(&[("a.html", "")]);
    site.flow("screenshot: { browser: /bin/sh }");
    let broken = site.call("screenshot", json!({ "path": "a.html" })).fails("UNAVAILABLE");
    assert!(broken.text("message").contains("ended at once") && broken.body.contains("option"), "{broken:?}");
    if cfg!(target_os = "linux") {
        site.flow("");
        site.env = vec![("PATH".into(), "/no/such/folder".into()), ("CHROME".into(), String::new())];
        let missing = site.call("screenshot", json!({ "path": "a.html" })).fails("UNAVAILABLE");
        assert!(missing.text("message").contains("apt install chromium"));
    }
}

#[test]
#[ignore = "needs Chromium; tests/interop/run runs it"]
fn the_viewport_the_full_page_and_one_element() {
    let page = "<!doctype html><link rel=stylesheet href=/style.css><div id=a></div><p hidden class=b></p><div class=b></div>";
    let style = "body{margin:0} #a{height:1000px;background:#f00} div.b{margin-left:30px;width:120px;height:50px;background:#00f}";
    let site = Site::with(&[("my site/página #1.html", page), ("my site/style.css", style)]);
    let mut session = site.stdio(&[]);
    let mut shoot = |mut arguments: serde_json::Value| {
        arguments["path"] = json!("my site/página #1.html");
        session.call("screenshot", arguments)
    };
    let reply = shoot(json!({ "width": 300, "height": 200 }));
    assert_eq!(reply.header, json!({ "width": 300, "height": 200, "problems": 0 }), "{}", reply.body);
    assert!(picture(&reply).pixels().all(|pixel| *pixel == RED));

    let full = picture(&shoot(json!({ "fullPage": true })));
    assert_eq!(
        (full.dimensions(), full[(5, 999)], full[(35, 1049)], full[(5, 1049)]),
        ((1280, 1050), RED, BLUE, WHITE)
    );
    for (selector, size, colour) in [(".b", (120, 50), BLUE), ("#a", (1280, 1000), RED)] {
        let element = picture(&shoot(json!({ "selector": selector })));
        assert!(element.dimensions() == size && element.pixels().all(|pixel| *pixel == colour), "{selector}");
    }
    shoot(json!({ "selector": "#none" })).fails("NO_MATCH");
    shoot(json!({ "selector": "'); ((" })).fails("INVALID_ARGUMENT");
}

#[test]
#[ignore = "needs Chromium; tests/interop/run runs it"]
fn a_long_page_is_returned_scaled_and_saved_whole() {
    let site = Site::with(&[("a.html", "<body style='margin:0;height:20000px;background:#00f'>")]);
    let mut session = site.stdio(&[]);
    let mut arguments = json!({ "path": "a.html", "width": 100, "fullPage": true, "outputPath": "out/a.png", "dryRun": true });
    session.call("screenshot", arguments.clone()).ok();
    assert!(!site.path("out").exists());

    arguments["dryRun"] = json!(false);
    let reply = session.call("screenshot", arguments);
    assert_eq!((picture(&reply).dimensions(), reply.text("scaledTo")), ((12, 2000), "12x2000"));
    let saved = image::open(site.path("out/a.png")).unwrap().to_rgb8();
    assert_eq!((saved.dimensions(), saved[(99, 16_383)]), ((100, 16_384), BLUE));
    assert!(reply.header["truncated"].is_string());
    session.call("undo", json!({ "changeId": reply.text("changeId") })).ok();
    assert!(!site.path("out/a.png").exists());
}

#[test]
#[ignore = "needs Chromium; tests/interop/run runs it"]
fn svg_markdown_images_and_folders() {
    let svg = "<svg xmlns='http://www.w3.org/2000/svg' width='40' height='40'><rect width='40' height='40' fill='#00f'/></svg>";
    let site = Site::with(&[
        ("a.svg", svg),
        ("docs/a.md", "\u{feff}# Título\r\n\r\n| a |\r\n|---|\r\n| ![](../a.png) |\r\n"),
        ("site/index.html", RED_PAGE),
    ]);
    RgbImage::from_pixel(20, 10, GREEN).save(site.path("a.png")).unwrap();
    let mut session = site.stdio(&[]);
    for (path, colour) in [("a.svg", BLUE), ("a.png", GREEN), ("site", RED)] {
        assert_eq!(picture(&session.call("screenshot", json!({ "path": path })))[(5, 5)], colour, "{path}");
    }
    let cell =
        picture(&session.call("screenshot", json!({ "path": "docs/a.md", "selector": "h1 + table img" })));
    assert_eq!(cell[(10, 5)], GREEN);
}

#[test]
#[ignore = "needs Chromium; tests/interop/run runs it"]
fn a_url_is_shot_once_its_data_is_in_and_its_problems_are_listed() {
    let (url, _) = web_server(|path| {
        match path {
        "/" => redirect("/app"),
        "/app" => html(
            "<body><img src=/gone.png><script>alert('hi'); console.log('quiet'); console.error('bad', 7, {a: 1}, '\\ud800');
             onload = async () => { document.body.style.background = await (await fetch('/colour')).text(); null.x }</script>",
        ),
        "/colour" => html("#0f0"),
        _ => Some("404 Not Found\r\n\r\n".to_owned()),
    }
    });
    let site = Site::new();
    let mut session = site.stdio(&[]);
    let reply = session.call("screenshot", json!({ "url": url.strip_prefix("http://") }));
    assert_eq!(picture(&reply)[(600, 600)], GREEN);
    assert_eq!((&reply.header["status"], reply.text("redirectedTo")), (&json!(200), &*format!("{url}/app")));
    for problem in
        ["console: bad 7 {a: 1}", "uncaught: TypeError", &format!("failed: {url}/gone.png: HTTP 404")]
    {
        assert!(reply.body.contains(problem), "{problem}: {}", reply.body);
    }
    assert_eq!(reply.header["problems"], 3, "{}", reply.body);
    assert_eq!(
        session.call("screenshot", json!({ "url": format!("{url}/none") })).ok().header["status"],
        404
    );
}

#[test]
#[ignore = "needs Chromium; tests/interop/run runs it"]
fn a_page_gets_nothing_that_the_file_tools_withhold() {
    let site = Site::with(&[
        (".env", RED_PAGE),
        ("../outside.html", RED_PAGE),
        ("open.html", "<body style='background:#00f'>"),
    ]);
    site.write("key.html", format!("-----BEGIN {} KEY-----\n{RED_PAGE}", "PRIVATE"));
    std::os::unix::fs::symlink("../outside.html", site.path("link.html")).unwrap();
    std::os::unix::fs::symlink(".env", site.path("env.html")).unwrap();
    let outside = format!("file://{}/outside.html", site.base.display());
    let target = outside.clone();
    let (url, _) = web_server(move |_| redirect(&target));
    let sources =
        ["open.html", ".env", "env.html", "key.html", "link.html", "..%2Foutside.html", &outside, &url];
    site.write("frames.html", sources.map(|source| format!("<iframe src='{source}'></iframe>")).concat());
    site.write("leave.html", format!("<script>location = '{outside}'</script>"));

    let mut session = site.stdio(&[]);
    let frames = session.call("screenshot", json!({ "path": "frames.html" }));
    assert!(
        picture(&frames).pixels().any(|pixel| *pixel == BLUE)
            && picture(&frames).pixels().all(|pixel| *pixel != RED)
    );
    assert!(
        frames.body.contains("failed: .env: `.env` is withheld") && frames.body.contains("leads outside"),
        "{}",
        frames.body
    );
    assert!(
        picture(&session.call("screenshot", json!({ "path": "leave.html" })))
            .pixels()
            .all(|pixel| *pixel != RED)
    );
    session.call("screenshot", json!({ "url": url })).fails("UNAVAILABLE");
}

#[test]
#[ignore = "needs Chromium; tests/interop/run runs it"]
fn the_gateways_own_port_is_refused_by_every_way() {
    let site = Site::new();
    let served = site.serve(&[]);
    let (own, client) = (served.url.clone(), served.client());
    let (url, _) = web_server(move |_| redirect(&own));
    for url in [&served.url, &served.url.replace("127.0.0.1", "localhost"), &url] {
        assert!(
            client
                .call("screenshot", json!({ "url": url }))
                .fails("DENIED")
                .text("message")
                .contains("own port")
        );
    }
    let worker = format!(
        "fetch('{}', {{ mode: 'no-cors' }}).then(() => postMessage('#f00'), () => postMessage('#0f0'))",
        served.url
    );
    site.write("worker.js", worker);
    let script = "new Worker('worker.js').onmessage = ({ data }) => document.body.innerHTML = `<p style='height:9px;background:${data}'>`";
    site.write("a.html", format!("<body><img src='{}'><script>{script}</script>", served.url));
    let reply = client.call("screenshot", json!({ "path": "a.html", "selector": "p" }));
    assert!(picture(&reply)[(5, 5)] == GREEN && reply.body.contains("own port"), "{}", reply.body);
}

#[test]
#[ignore = "needs Chromium; tests/interop/run runs it"]
fn one_browser_serves_fresh_contexts_and_outlasts_bad_pages() {
    let (url, paths) = web_server(|path| {
        match path {
        "/" => html(
            "<body><script>document.body.style.background = localStorage.seen || document.cookie ? '#f00' : '#0f0';
             localStorage.seen = document.cookie = 'seen=1'</script>",
        ),
        "/spin" => html("<script>for (;;) {}</script>"),
        "/slow" => html("<body style='background:#00f'><img src=/never>"),
        _ => None,
    }
    });
    let site = Site::new();
    let mut session = site.stdio(&[]);
    assert_eq!(picture(&session.call("screenshot", json!({ "url": url })))[(5, 5)], GREEN);
    let browser = browser_of(&site).unwrap();
    for path in ["spin", "never"] {
        session
            .call("screenshot", json!({ "url": format!("{url}/{path}"), "timeoutMs": 500 }))
            .fails("TIMEOUT");
    }
    let slow = session.call("screenshot", json!({ "url": format!("{url}/slow"), "timeoutMs": 10_000 }));
    assert_eq!((picture(&slow)[(600, 600)], &slow.header["loaded"]), (BLUE, &json!(false)));

    let arguments = json!({ "url": format!("{url}/cancelled"), "timeoutMs": 120_000 });
    let id = session.begin("tools/call", json!({ "name": "screenshot", "arguments": arguments }));
    paths.iter().find(|path| path == "/cancelled").unwrap();
    session.send(
        json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } }),
    );
    eventually("the call ends", || site.run(&["log"]).stdout.contains("CANCELLED").then_some(()));

    let ids = [(); 6]
        .map(|()| session.begin("tools/call", json!({ "name": "screenshot", "arguments": { "url": url } })));
    for id in ids {
        assert_eq!(picture(&Reply::of(&session.response(id)))[(5, 5)], GREEN);
    }
    assert_eq!(browser_of(&site), Some(browser));
}

#[test]
#[ignore = "needs Chromium; tests/interop/run runs it"]
fn the_browser_is_replaced_when_dead_or_frozen_and_ends_with_idleness_or_the_gateway() {
    let site = Site::with(&[("a.html", RED_PAGE)]);
    let mut session = site.stdio(&[]);
    let mut shoot = || {
        assert_eq!(picture(&session.call("screenshot", json!({ "path": "a.html" })))[(5, 5)], RED);
    };
    let is_gone = || eventually("the browser ends", || browser_of(&site).is_none().then_some(()));
    shoot();
    for signal in [Signal::KILL, Signal::STOP] {
        kill_process(browser_of(&site).unwrap(), signal).unwrap();
        shoot();
    }
    site.flow("screenshot: { idle_seconds: 1 }");
    shoot();
    is_gone();
    site.flow("screenshot: { idle_seconds: 1000 }");
    shoot();
    drop(session);
    is_gone();

    site.call("screenshot", json!({ "path": "a.html" })).ok();
    assert_eq!((browser_of(&site), site.path("../state/browser").read_dir().unwrap().count()), (None, 0));
}

#[test]
fn a_file_in_the_place_of_a_url_is_not_taken_for_a_host() {
    let site = Site::with(&[("localhost/index.html", "")]);
    let refused = site.call("screenshot", json!({ "url": "localhost/index.html" })).fails("INVALID_ARGUMENT");
    assert!(refused.text("message").contains("`path`"));
}
