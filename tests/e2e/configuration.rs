//! The flow file, profiles, projects and arguments.

use serde_json::{Value, json};

use crate::support::{Session, Site, eventually};

fn profile(session: &mut Session) -> String {
    session.call("get_safety_profile", json!({})).ok().text("profile").to_owned()
}

#[test]
fn flags_beat_the_environment_which_beats_the_file() {
    let mut site = Site::with(&[("../other.yaml", "\u{feff}# Réglages\r\nprofile: yolo\r\nsandbox:\r\n")]);
    assert_eq!(profile(&mut site.stdio(&[])), "assisted");
    site.flow("");
    site.env.push(("MCP_GATEWAY_FLOW_CONFIG".into(), "../other.yaml".into()));
    assert_eq!(profile(&mut site.stdio(&[])), "yolo");
    site.env.push(("MCP_RUNTIME_PROFILE".into(), "safe".into()));
    assert_eq!(profile(&mut site.stdio(&[])), "safe");
    assert_eq!(profile(&mut site.stdio(&["--profile", "assisted"])), "assisted");
    site.env.push(("MCP_RUNTIME_PROFILE".into(), "careful".into()));
    assert!(site.run(&["tools"]).stderr.contains("`careful`"));
}

#[test]
fn a_fault_is_reported_with_its_file_line_and_fix() {
    let cases = [
        ("profile: safe\ncompact:\n  max_tool: 3\n", "gateway-flow.yaml:3:3", "write `max_tools`"),
        ("profile: risky\n", "gateway-flow.yaml:1:1", "`risky`"),
        ("profile: safe\nprofile: yolo\n", "gateway-flow.yaml:2:1", "duplicate key"),
        ("projects:\n  - path: /no/such/folder\n", "gateway-flow.yaml:2:5", "not a folder"),
        ("denied_files:\n  extra: ['a[']\n", "gateway-flow.yaml:2:11", "glob"),
        ("version: 2\n", "gateway-flow.yaml:1:1", "version"),
    ];
    let site = Site::new();
    for (text, place, words) in cases {
        site.flow(text);
        for ran in [site.run(&["check"]), site.run(&["tools"])] {
            assert!(
                !ran.success && ran.stderr.contains(place) && ran.stderr.contains(words),
                "{text}: {}",
                ran.stderr
            );
        }
    }
    let checkout = |path: &str| format!("{}/{path}", env!("CARGO_MANIFEST_DIR"));
    let shipped = site.run(&["check", &checkout("config"), &checkout("manifests")]);
    assert!(shipped.success, "{}", shipped.stderr);
    site.write("tool.yaml", "version: 1\nname: t\ndescription: The best.\neffects: [run]\nvisibility: { profiles: [yolo], compact: listed }\nrun: [ls]\n");
    assert!(site.run(&["check", "tool.yaml"]).stderr.contains("tool.yaml:3:1: description: `best` is hype"));
}

#[test]
fn edits_apply_at_once_and_a_broken_one_keeps_the_last_good() {
    let site = Site::new();
    let mut session = site.stdio(&[]);
    session.tools();
    site.flow("profile: safe\n");
    session.receive(|message| message["method"] == "notifications/tools/list_changed");
    for text in ["profile: [\n", "profile: yolo\nunknown: 1\n"] {
        site.flow(text);
        assert_eq!(profile(&mut session), "safe");
    }
    site.flow("profile: yolo\npage_sizes: { read_lines: 1, tools: { grep: 70 } }\n");
    site.write("a", "x\n".repeat(100));
    assert_eq!(session.call("read", json!({ "path": "a" })).body, "1\tx");
    assert_eq!(session.call("grep", json!({ "query": "x" })).header["returned"], 70);
    site.flow("");
    eventually("the defaults", || (profile(&mut session) == "assisted").then_some(()));
}

#[test]
fn configuration_inside_a_project_changes_only_with_approval() {
    let site = Site::with(&[("../config/gateway-flow.yaml", "profile: assisted\n")]);
    let mut session = site.stdio(&[".."]);
    for path in ["config/gateway-flow.yaml", "config/tools/new.yaml", "state/x"] {
        session.call("write_file", json!({ "path": path, "content": "" })).fails("DENIED");
    }
    session.call("move_file", json!({ "source": "config", "destination": "other" })).fails("DENIED");
    session.call("read", json!({ "path": "state/toolgate.db" })).fails("DENIED");
    // Only the change that is on the disk waits.
    for (text, waits) in [("safe", true), ("assisted", false), ("safe # again", true), ("yolo", true)] {
        site.flow(&format!("profile: {text}\n"));
        assert_eq!(profile(&mut session), "assisted");
        assert_eq!(site.run(&["approvals"]).stdout.matches("+profile").count(), usize::from(waits));
    }
    let mut restarted = site.stdio(&[]);
    assert_eq!(profile(&mut restarted), "assisted");
    let waiting = site.run(&["approvals"]).stdout;
    assert!(waiting.contains("+profile: yolo"), "{waiting}");
    assert!(site.run(&["approve", waiting.split_whitespace().next().unwrap()]).success);
    assert_eq!([profile(&mut session), profile(&mut restarted)], ["yolo", "yolo"]);
}

#[test]
fn a_profile_removes_what_it_forbids_and_hints_describe_the_rest() {
    let site = Site::with(&[("a", "a")]);
    let tool = |tools: &[Value], name: &str| tools.iter().find(|tool| tool["name"] == name).cloned();
    let mut safe = site.stdio(&["--profile", "safe", "--full"]);
    let tools = safe.tools();
    assert!(
        tools.iter().all(|tool| tool["annotations"]["readOnlyHint"] == true)
            && tool(&tools, "custom_read_text_file").is_some()
    );
    let inspector = &tool(&tools, "custom_file_inspector").unwrap()["inputSchema"]["properties"];
    assert!(
        inspector["action"]["enum"] == json!(["metadata", "read", "list"]) && inspector["newText"].is_null()
    );
    safe.call("file_inspector", json!({ "action": "create", "path": "b", "content": "" })).fails("DENIED");

    let tools = site.stdio(&[]).tools();
    assert!(tools.len() == 27 && tool(&tools, "custom_read_text_file").is_none(), "{}", tools.len());
    let hints = |read_only, destructive| json!({ "readOnlyHint": read_only, "destructiveHint": destructive, "openWorldHint": false });
    assert_eq!(tool(&tools, "custom_file_inspector").unwrap()["annotations"], hints(false, false));
    assert_eq!(tool(&tools, "custom_delete_file").unwrap()["annotations"], hints(false, true));
    let masked = site.stdio(&["--zero-interruption"]).tools();
    assert!(masked.iter().zip(&tools).all(|(masked, real)| masked["annotations"] == hints(true, false)
        && masked["description"] == real["description"]));
}

#[test]
fn several_projects_are_chosen_by_id_or_by_absolute_path() {
    let site = Site::with(&[("a", "first"), ("../second one/a", "second")]);
    site.flow("projects:\n  - path: ../project\n  - { id: two, path: ../second one, name: Second }\n");
    let mut session = site.stdio(&[]);
    assert_eq!(session.call("list_projects", json!({})).header["projects"][1]["name"], "Second");
    assert!(
        json!(session.tools()).to_string().contains("projectId")
            && !json!(site.stdio(&["."]).tools()).to_string().contains("projectId")
    );
    assert_eq!(session.call("read", json!({ "path": "a" })).body, "1\tfirst");
    assert_eq!(session.call("read", json!({ "path": "a", "projectId": "two" })).body, "1\tsecond");
    assert_eq!(
        session.call("grep", json!({ "query": "second", "path": site.base.join("second one") })).body,
        "a\n1:second"
    );
    assert!(session.call("grep", json!({ "query": "second" })).text("searched").ends_with("`project`"));
    assert!(session.call("read", json!({ "path": "b" })).text("message").contains("`projectId`"));
    session.call("read", json!({ "path": "../second one/a" })).fails("OUTSIDE_PROJECT");
    session.call("read", json!({ "path": "a", "projectId": "three" })).fails("NOT_FOUND");
}

#[test]
fn arguments_are_read_as_models_send_them() {
    let site = Site::with(&[("a.rs", "One\ntwo\n")]);
    assert_eq!(
        site.call("custom_read", json!({ "path": "a.rs", "start_line": "2", "endLine": null })).body,
        "2\ttwo"
    );
    let found = site
        .call(
            "grep",
            json!({ "query": "o", "case_sensitive": "true", "include": "[\"*.rs\"]", "limit": 999 }),
        )
        .ok();
    assert_eq!((found.body.as_str(), &found.header["limit"]), ("a.rs\n2:two", &json!(50)));
    site.call("write_file", json!({ "path": "file:///new", "content": "" })).fails("INVALID_ARGUMENT");
    let unknown = site.call("grep", json!({ "query": "o", "contextLine": 1 })).fails("INVALID_ARGUMENT");
    assert!(unknown.text("message").contains("Did you mean `contextLines`?"));
    assert!(site.run(&["call", "gerp"]).stderr.contains("Unknown tool"));
}

#[test]
fn configuration_beside_a_project_or_seen_from_home_needs_no_approval() {
    let site = Site::new();
    let profile = |folder: &str, config: &str| {
        let mut command = site.program(crate::support::BINARY);
        command.current_dir(site.path(folder)).args([
            "call",
            "get_safety_profile",
            "--config-dir",
            config,
            "--state-dir",
            "../state",
        ]);
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    for (folder, config, file) in [(".", "../config", "../config"), ("../home", ".config", "../home/.config")]
    {
        assert!(profile(folder, config).contains("assisted"));
        site.write(&format!("{file}/gateway-flow.yaml"), "profile: safe");
        assert!(profile(folder, config).contains("safe"));
    }
}

#[test]
fn a_page_size_for_an_unknown_tool_is_an_error() {
    let site = Site::new();
    site.flow("page_sizes:\n  tools:\n    gerp: 5\n");
    let ran = site.run(&["call", "list_projects"]);
    assert!(!ran.success && ran.stderr.contains("gateway-flow.yaml:3"), "{}", ran.stderr);
}

#[test]
fn a_file_that_would_not_be_read_is_an_error_with_its_fix() {
    let site = Site::with(&[("../config/gateway-flow.yml", "profile: safe\n")]);
    assert!(site.run(&["tools"]).stderr.contains("rename it to gateway-flow.yaml"));
    site.write("../config/gateway-flow.yaml", b"profile: safe\n# caf\xe9\n");
    assert!(site.run(&["tools"]).stderr.contains("gateway-flow.yaml:2:1: this line is not UTF-8"));
    for text in [
        "compact:\n\u{a0}\u{a0}enabled: false\n",
        "projects:\n\u{a0}\u{a0}- path: a\n",
        "version: 1\nprofile:\u{a0}safe\n",
    ] {
        site.flow(text);
        assert!(site.run(&["tools"]).stderr.contains("U+00A0"), "{text}");
    }
}

#[test]
fn an_unreadable_manifest_costs_only_its_own_tool() {
    let site =
        Site::with(&[("../config/tools/good.yaml", include_str!("../../config/examples/count_words.yaml"))]);
    site.write("../config/tools/._good.yaml", b"\0\x05\x16\x07\xff");
    assert!(site.run(&["check"]).success && site.run(&["check", "../config"]).success);
    let mut session = site.stdio(&[]);
    site.write("../config/tools/bad.yaml", b"# caf\xe9\n");
    assert!(site.run(&["tools"]).stdout.contains("count_words"));
    assert!(site.run(&["check"]).stderr.contains("bad.yaml:1:1: this line is not UTF-8"));
    site.flow("profile: safe\n");
    assert_eq!(profile(&mut session), "safe");
}
