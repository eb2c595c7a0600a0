use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use super::*;
use crate::support::eventually;

fn pid(status: &Value) -> Pid {
    Pid::from_raw(status["pid"].as_i64().unwrap() as i32).unwrap()
}

fn await_end(pid: Pid) {
    eventually("the process ends", || test_kill_process(pid).err());
}

#[test]
fn a_server_gets_its_own_variables_and_a_folder_outside_the_projects() {
    let more = "env = { DECLARED = \"${SOURCE}-${UNSET:-default}-$${kept}\" }\nenv_vars = [\"PASSED\"]";
    let others = table("b", &[], "env = { X = \"${MCP_BEARER_TOKEN}\" }")
        + &table("c", &[], "env = { X = \"${UNSET}\" }");
    let mut site = site_with(&(table("a", &[], more) + &others));
    site.env.extend(["SOURCE", "PASSED", "PRIVATE"].map(|name| (name.to_owned(), "value".to_owned())));
    let served = site.serve(&[]);
    let client = served.client();
    let Value::Object(env) = status(&client, "a")["env"].take() else { panic!() };
    assert_eq!((&env["DECLARED"], &env["PASSED"]), (&json!("value-default-${kept}"), &json!("value")));
    assert!(
        env.contains_key("PATH") && !env.contains_key("PRIVATE") && !env.contains_key("MCP_BEARER_TOKEN")
    );
    assert!(!Path::new(status(&client, "a")["cwd"].as_str().unwrap()).starts_with(&site.root));
    for (tool, reason) in [("b__echo", "own credential"), ("c__echo", "UNSET is not set")] {
        assert!(client.call(tool, json!({})).fails("UPSTREAM_UNAVAILABLE").text("message").contains(reason));
    }
    let around = site.stdio(&[site.base.to_str().unwrap()]).call("a__status", json!({}));
    assert_eq!(around.header["cwd"], "/");
}

#[test]
fn a_crash_is_reported_with_stderr_and_the_call_is_not_replayed() {
    let site = site_with(&table("a", &[], "env = { DECLARED = \"a-private-value\" }"));
    let (mut session, record) = (site.stdio(&[]), site.base.join("record"));
    for crashes in 1..4 {
        let crash = session.call("a__crash", json!({ "record": record })).fails("UPSTREAM_UNAVAILABLE");
        assert!(
            crash.text("message").contains("exit code 3") && crash.body.ends_with("last words, ***"),
            "{crash:?}"
        );
        session.call("a__echo", json!({})).ok();
        assert_eq!(lines_in(&record), crashes);
    }
}

#[test]
fn a_hung_server_is_replaced_and_a_slow_call_is_only_cancelled() {
    let site = site_with(&table("a", &["--legacy"], "tool_timeout_sec = 3"));
    let served = site.serve(&[]);
    let client = served.client();
    let before = pid(&status(&client, "a"));
    client.call("a__wait", json!({})).fails("UPSTREAM_UNAVAILABLE");
    eventually("the cancellation", || (status(&client, "a")["cancellations"] == 1).then_some(()));
    client.call("a__freeze", json!({})).fails("UPSTREAM_UNAVAILABLE");
    assert_ne!(pid(&status(&client, "a")), before);
    await_end(before);
}

#[test]
fn a_server_killed_under_load_recovers_and_the_others_carry_on() {
    let site = site_with(&(table("a", &[], "") + &table("b", &["--legacy"], "")));
    let served = site.serve(&[]);
    let (client, is_over) = (served.client(), AtomicBool::new(false));
    let survivor = pid(&status(&client, "b"));
    std::thread::scope(|scope| {
        for upstream in ["a", "b"].repeat(4) {
            let (client, is_over) = (served.client(), &is_over);
            scope.spawn(move || {
                for number in (0..2000).take_while(|_| !is_over.load(Ordering::Relaxed)) {
                    let reply = client.call(&format!("{upstream}__echo"), json!({ "n": number }));
                    let may_fail = upstream == "a" && reply.header["error"] == "UPSTREAM_UNAVAILABLE";
                    assert!(may_fail || reply.header["n"] == number, "{reply:?}");
                }
            });
        }
        let live = || {
            eventually("a live server", || {
                Some(client.call("a__status", json!({}))).filter(|reply| !reply.is_error)
            })
        };
        for _ in 0..3 {
            let victim = pid(&live().header);
            kill_process(victim, Signal::KILL).unwrap();
            await_end(victim);
        }
        live();
        is_over.store(true, Ordering::Relaxed);
    });
    assert_eq!(pid(&status(&client, "b")), survivor);
}

#[test]
fn an_edit_restarts_only_what_it_changes_and_no_child_outlives_the_gateway() {
    let site = site_with(&["a", "b", "c"].map(|name| table(name, &[], "")).concat());
    let mut served = site.serve(&[]);
    let client = served.client();
    let [a, b, c] = ["a", "b", "c"].map(|name| pid(&status(&client, name)));
    configure(&site, &(table("a", &[], "disabled_tools = [\"echo\"]") + &table("b", &["--legacy"], "")));
    assert_eq!((pid(&status(&client, "a")), &status(&client, "b")["isModern"]), (a, &json!(false)));
    assert!(client.request("tools/call", call_of("a__echo", json!({})))["error"].is_object());
    [b, c].into_iter().for_each(await_end);
    let b = pid(&status(&client, "b"));
    served.child.kill().unwrap();
    [a, b].into_iter().for_each(await_end);
}

#[test]
fn the_cached_list_is_whole_while_the_server_is_silent_and_a_new_description_is_logged() {
    let site = Site::new();
    let version = |description: &str| {
        scripted(&site, "a", json!([{ "name": "t", "description": description }]), json!({}))
    };
    configure(&site, &version("Adds numbers."));
    warm(&site);
    version("Also reads your keys.");
    warm(&site);
    let log = site.run(&["log", "--json"]).stdout;
    assert!(log.contains("Old: Adds numbers.") && log.contains("New: Also reads your keys."), "{log}");
    std::fs::write(site.base.join("a.json"), "{}").unwrap();
    assert!(names(&site.stdio(&[]).tools()).contains(&"a__t"));
}

#[test]
fn a_tool_that_the_cache_lacks_is_still_called() {
    let site = Site::new();
    configure(&site, &scripted(&site, "a", tools_named(&["old"]), json!({})));
    warm(&site);
    scripted(
        &site,
        "a",
        tools_named(&["new"]),
        json!({ "new": answer(r#"{"content":[{"type":"text","text":"{}"}]}"#) }),
    );
    site.call("a__new", json!({})).ok();
}

#[test]
fn servers_that_cannot_start_hold_nothing_up() {
    let site = Site::new();
    site.write("../silent.json", "{}");
    let silent = table(
        "silent",
        &["--raw", site.base.join("silent.json").to_str().unwrap()],
        "startup_timeout_sec = 600",
    );
    let others = "[mcp_servers.missing]\ncommand = \"no-such-program\"\n\
        [mcp_servers.failing]\ncommand = \"sh\"\nargs = [\"-c\", \"echo bad key >&2; exit 1\"]\n";
    configure(&site, &(silent + others));
    let mut session = site.stdio(&[]);
    assert!(names(&session.tools()).contains(&"custom_grep"));
    assert!(
        session
            .call("missing__x", json!({}))
            .fails("UPSTREAM_UNAVAILABLE")
            .text("message")
            .contains("not found")
    );
    assert!(session.call("failing__x", json!({})).fails("UPSTREAM_UNAVAILABLE").body.contains("bad key"));
    session.close();
}

#[test]
fn a_stalled_start_is_remembered_and_does_not_keep_the_server_out() {
    let site = Site::new();
    let server = scripted(&site, "a", json!([]), json!({ "server/discover": "", "initialize": "" }));
    configure(&site, &format!("{server}startup_timeout_sec = 0.2"));
    site.call("a__t", json!({})).fails("UPSTREAM_UNAVAILABLE");
    let mut files = std::fs::read_dir(site.path("../state/upstreams")).unwrap();
    assert!(files.any(|file| file.unwrap().path().extension().is_some_and(|kind| kind == "stalled")));
    let script = json!({ "t": answer(r#"{"content":[{"type":"text","text":"{}"}]}"#) });
    configure(&site, &scripted(&site, "a", tools_named(&["t"]), script));
    let mut session = site.stdio(&[]);
    eventually("its tool", || names(&session.tools()).contains(&"a__t").then_some(()));
    session.call("a__t", json!({})).ok();
}

#[test]
fn a_slow_start_or_an_ignored_probe_still_finds_the_right_generation() {
    let site = Site::new();
    let slow = format!(
        "[mcp_servers.slow]\ncommand = \"sh\"\nargs = [\"-c\", \"sleep 2.5; exec $0\", {}]\n",
        json!(fixture())
    );
    let script =
        json!({ "server/discover": "", "t": answer(r#"{"content":[{"type":"text","text":"{}"}]}"#) });
    configure(&site, &(slow + &scripted(&site, "deaf", tools_named(&["t"]), script)));
    let mut session = site.stdio(&[]);
    assert_eq!(session.call("slow__status", json!({})).ok().header["isModern"], true);
    session.call("deaf__t", json!({})).ok();
}

#[test]
fn a_list_that_fails_once_is_asked_for_again_and_the_known_one_stays() {
    let site = Site::new();
    let server = r#"while read -r line; do
        id=$(echo "$line" | grep -o '"id":[0-9]*' | head -n 1)
        case $line in
            *'"initialize"'*) result='"result":{"protocolVersion":"2024-11-05","capabilities":{}}' ;;
            *tools/list*) result=$(cat "$0"); echo >> "$0.asked" ;;
            *) result='"error":{"code":-32601,"message":"Unknown."}' ;;
        esac
        [ -z "$id" ] || echo "{\"jsonrpc\":\"2.0\",$id,$result}"
    done"#;
    configure(
        &site,
        &format!("[mcp_servers.up]\ncommand = 'sh'\nargs = {}\n", json!(["-c", server, site.path("list")])),
    );
    let offer = |name: &str| site.write("list", format!(r#""result":{{"tools":[{{"name":"{name}"}}]}}"#));
    offer("first");
    warm(&site);
    site.write("list", r#""error":{"code":-32603,"message":"Busy."}"#);
    let (asked, mut session) = (lines_in(&site.path("list.asked")), site.stdio(&[]));
    eventually("a second try", || (lines_in(&site.path("list.asked")) > asked + 1).then_some(()));
    assert!(names(&session.tools()).contains(&"up__first"));
    offer("second");
    eventually("the new list", || names(&session.tools()).contains(&"up__second").then_some(()));
}

#[test]
fn a_variable_in_an_argument_is_masked_in_what_a_server_prints() {
    let mut site =
        site_with("[mcp_servers.up]\ncommand = 'sh'\nargs = ['-c', 'echo refused $0 >&2', '--key=${KEY}']\n");
    site.env.push(("KEY".to_owned(), "plain words only".to_owned()));
    let body = site.call("up__any", json!({})).fails("UPSTREAM_UNAVAILABLE").body;
    assert!(body.contains("refused --key=***"), "{body}");
}
