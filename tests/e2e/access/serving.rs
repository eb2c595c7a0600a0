use std::io::Write;
use std::process::Stdio;

use super::web::{Answer, Gate, PASSWORD};
use crate::support::{Site, eventually};

#[test]
fn the_summary_says_what_is_served_and_what_comes_next() {
    let site = Site::new();
    site.write("../config/mcp-servers.toml", "[mcp_servers.docs]\ncommand = \"true\"\nenabled = false\n");
    let gate = Gate::on(site, &["--zero-interruption", "--public-url", "https://gateway.example/"]);
    let (summary, dashboard) = (gate.summary(), format!("{}/dashboard", gate.base));
    for part in [
        &gate.served.url,
        "https://gateway.example/mcp",
        "project (",
        "assisted",
        " listed",
        "docs (disabled)",
        &dashboard,
        "zero_interruption",
    ] {
        assert!(summary.contains(part), "no `{part}` in {summary}");
    }
    assert!(!summary.contains(PASSWORD) && !gate.stores(PASSWORD));
}

#[test]
fn bad_flags_get_a_plain_message() {
    let gate = Gate::new(&[]);
    let taken = gate.base.strip_prefix("http://").unwrap();
    let cases = [
        (["--listen", taken], "is in use"),
        (["--listen", "8101"], "address and a port"),
        (["--public-url", "gateway.example:443"], "such as https://"),
        (["--public-url", "https://gateway.example/?a"], "no query"),
    ];
    for (args, cause) in cases {
        let ran = gate.site.run(&[&["serve"], &args[..]].concat());
        assert!(!ran.success && ran.stderr.contains(cause), "{}", ran.stderr);
    }
}

#[test]
fn the_first_password_is_shown_once_and_can_be_reset() {
    let gate = Gate::as_it_is(Site::new(), &[]);
    let first =
        gate.summary().split_whitespace().skip_while(|word| *word != "password").nth(1).unwrap().to_owned();
    let gate = gate.restart(&[]);
    assert!(!gate.summary().contains(&first) && !gate.stores(&first));
    let sign_in = |password: &str| gate.post("/dashboard/sign-in", &[("password", password)]);
    let session = format!("Owner {}", sign_in(&first).is(200).text);
    let view = || gate.send("GET", "/dashboard/clients", &[("authorization", &session)], "");
    view().is(200);

    let second = gate.site.run(&["password"]).stdout;
    view().is(401);
    sign_in(&first).is(403);
    sign_in(&second).is(200);
    for (line, is_taken) in [("short\n", false), ("\u{feff}mot de passé\r\n", true)] {
        let mut child = gate
            .site
            .command(&["password", "--stdin"])
            .stdin(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(line.as_bytes()).unwrap();
        assert_eq!(child.wait().unwrap().success(), is_taken);
    }
    sign_in("mot de passé").is(200);
}

#[test]
fn only_the_public_url_sets_the_issuer_and_the_allowed_host() {
    let metadata = |gate: &Gate, host: &str| {
        let headers = [
            ("host", host),
            ("x-forwarded-host", "forged.example"),
            ("x-forwarded-proto", "https"),
            ("forwarded", "host=forged.example"),
        ];
        gate.send("GET", "/.well-known/oauth-authorization-server", &headers, "")
    };
    let gate = Gate::new(&[]);
    assert_eq!(metadata(&gate, "localhost:9").field("issuer"), "http://localhost:9");
    for host in ["gateway.example", "gateway.example@localhost"] {
        metadata(&gate, host).is(403).has("--public-url");
    }
    let gate = gate.restart(&["--public-url", "https://gateway.example"]);
    for host in ["gateway.example", "localhost:9"] {
        assert_eq!(metadata(&gate, host).field("issuer"), "https://gateway.example");
    }
    metadata(&gate, "forged.example").is(403);
}

#[test]
fn a_proxy_may_offer_the_gateway_under_a_path() {
    let gate = Gate::new(&["--public-url", "https://gateway.example/tools"]);
    assert_eq!(
        gate.get("/.well-known/oauth-authorization-server/tools").field("token_endpoint"),
        "https://gateway.example/tools/token"
    );
    assert_eq!(
        gate.get("/.well-known/oauth-protected-resource/tools/mcp").field("resource"),
        "https://gateway.example/tools/mcp"
    );
    for prefix in ["", "/tools"] {
        gate.post(&format!("{prefix}/mcp"), &[]).is(401);
        gate.get(&format!("{prefix}/.well-known/oauth-protected-resource/mcp")).is(200);
        gate.get(&format!("{prefix}/dashboard")).is(200).has("/tools/dashboard/app.js");
    }
}

#[test]
fn browser_clients_get_cors_where_they_need_it() {
    let site = Site::new();
    site.flow("http: { allowed_origins: [https://app.example, 'app://desktop'] }");
    let gate = Gate::on(site, &[]);
    let preflight = |path, origin| {
        gate.send(
            "OPTIONS",
            path,
            &[("origin", origin), ("access-control-request-headers", "authorization, mcp-name")],
            "",
        )
    };
    for origin in ["https://app.example", "app://desktop", "http://localhost:6274"] {
        let answer = preflight("/mcp", origin).is(204);
        assert_eq!(
            [answer.header("access-control-allow-origin"), answer.header("access-control-allow-headers")],
            [origin, "authorization, mcp-name"]
        );
        let refusal = gate.send("POST", "/mcp", &[("origin", origin)], "").is(401);
        assert!(refusal.header("access-control-expose-headers").contains("www-authenticate"));
    }
    for origin in ["https://other.example", "app://other", "null"] {
        preflight("/mcp", origin).is(403);
        Answer::from(gate.served.client().post(&[("origin", origin)], "{}")).is(403);
    }
    for path in ["/token", "/register", "/revoke", "/.well-known/oauth-authorization-server"] {
        assert_eq!(
            preflight(path, "https://other.example").is(204).header("access-control-allow-origin"),
            "*"
        );
    }
    for path in ["/authorize", "/dashboard/activity"] {
        assert_eq!(preflight(path, "https://app.example").header("access-control-allow-origin"), "");
    }
}

#[test]
fn a_secret_from_the_environment_that_is_short_enough_to_guess_is_pointed_out() {
    let mut site = Site::new();
    site.env.push(("MCP_AUTH_PASSWORD".into(), "short".into()));
    let _served = site.serve(&[]);
    let summary =
        eventually("the summary", || Some(site.read("../stderr")).filter(|text| text.contains("Next")));
    assert!(summary.contains("MCP_AUTH_PASSWORD is short") && !summary.contains("MCP_BEARER_TOKEN is short"));
}
