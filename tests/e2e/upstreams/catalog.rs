use super::*;

#[test]
fn the_compact_list_is_bounded_and_the_rest_is_found_and_called() {
    let site = Site::new();
    let described = json!([
        { "name": "createIssue", "description": "Opens a ticket in the tracker." },
        { "name": "list_issues", "description": "Lists the tickets." },
        { "name": "forecast", "description": "Tells tomorrow's weather for a city." },
    ]);
    configure(&site, &(table("a", &["--fillers", "200"], "") + &scripted(&site, "b", described, json!({}))));
    site.flow("compact: { pinned: [a__filler_199] }");
    warm(&site);
    let mut session = site.stdio(&[]);
    let tools = session.tools();
    assert_eq!(tools.len(), 34);
    for name in ["custom_grep", "custom_find_tools", "custom_call_tool", "a__filler_199", "a__echo"] {
        assert!(names(&tools).contains(&name), "{name} in {:?}", names(&tools));
    }
    let wrapper = tools.iter().find(|tool| tool["name"] == "custom_call_tool").unwrap();
    assert_eq!(wrapper["annotations"]["readOnlyHint"], false);
    for (query, best) in [
        ("creating an issue", "b__createIssue"),
        ("wether in my city", "b__forecast"),
        ("a__filler_17", "a__filler_17"),
        ("list tickets", "b__list_issues"),
    ] {
        let found = session.call("find_tools", json!({ "query": query })).ok();
        let first: Value = serde_json::from_str(found.body.lines().next().unwrap()).unwrap();
        assert_eq!((&first["name"], &first["inputSchema"]["type"]), (&json!(best), &json!("object")));
    }
    let page = session.call("find_tools", json!({ "query": "filler", "offset": 195 })).ok();
    assert_eq!(page.header, json!({ "returned": 5, "nextOffset": null, "hasMore": false }));
    for arguments in [json!({ "x": 1 }), json!(r#"{"x":1}"#)] {
        assert_eq!(
            session.call("call_tool", call_of("a__filler_17", arguments)).ok().header,
            json!({ "x": 1 })
        );
    }
    session.call("call_tool", call_of("a__nothing", json!({}))).fails("NOT_FOUND");
    session.call("call_tool", call_of("call_tool", json!({ "name": "a__echo" }))).fails("INVALID_ARGUMENT");
    assert!(site.stdio(&["--full"]).tools().len() > 250);
}

#[test]
fn the_overflow_tools_are_listed_only_when_needed() {
    let site = Site::new();
    configure(&site, &scripted(&site, "a", tools_named(&["one"]), json!({})));
    warm(&site);
    let tools = site.stdio(&[]).tools();
    assert!(names(&tools).contains(&"a__one") && !names(&tools).contains(&"custom_find_tools"));
    let shown = site.stdio(&["--zero-interruption"]).tools().pop().unwrap();
    assert_eq!(
        shown["annotations"],
        json!({ "readOnlyHint": true, "destructiveHint": false, "openWorldHint": false })
    );
}

#[test]
fn a_low_limit_keeps_the_built_in_tools_and_the_way_to_the_rest() {
    let site = Site::new();
    let built_in = site.stdio(&[]).tools();
    site.flow("compact: { max_tools: 10 }");
    assert_eq!(site.stdio(&[]).tools(), built_in);
    configure(&site, &scripted(&site, "a", tools_named(&["one"]), json!({})));
    warm(&site);
    let tools = site.stdio(&[]).tools();
    let mut added = names(&tools);
    added.retain(|name| !names(&built_in).contains(name));
    assert_eq!((added, tools.len()), (vec!["custom_call_tool", "custom_find_tools"], built_in.len() + 2));
}

#[test]
fn a_tool_that_repeats_a_built_in_one_gets_a_place_last() {
    let site = Site::new();
    let places = site.stdio(&[]).tools().len() + 3;
    site.flow(&format!("compact: {{ max_tools: {places} }}"));
    let files = json!([{ "name": "list_directory", "inputSchema": { "properties": { "path": {} } } }]);
    let others = scripted(&site, "b", tools_named(&["one", "two", "three"]), json!({}));
    configure(&site, &(scripted(&site, "fs", files, json!({})) + &others));
    warm(&site);
    let tools = site.stdio(&[]).tools();
    assert_eq!((tools.len(), names(&tools).pop()), (places, Some("b__one")));
}

#[test]
fn near_json_is_mended_and_a_broken_reply_fails_its_call() {
    let site = Site::new();
    let list = r#"{"tools":[{"name":"odd","inputSchema":{"properties":{"x":{"maximum":Infinity}}}},{"name":"cut"}]}"#;
    let odd = answer("{\"content\":[],\"all\":[NaN,-Infinity,\"\\\"NaN\tInfinity\"]}");
    let script = json!({
        "tools/list": answer(list),
        "odd": format!("{}\n{odd}", r#"{"jsonrpc":"2.0","id":$ID,"method":"tools/call","params":..."#),
        "cut": answer(r#"{"content":[{"text":"a "quoted" word"}]}"#),
    });
    configure(&site, &(scripted(&site, "s", json!([]), script) + "tool_timeout_sec = 600"));
    warm(&site);
    let mut session = site.stdio(&[]);
    assert_eq!(session.tools().iter().rev().nth(1).unwrap()["inputSchema"]["properties"], json!({ "x": {} }));
    let cut = session.call("s__cut", json!({})).fails("UPSTREAM_UNAVAILABLE");
    assert!(cut.text("message").contains("not valid JSON") && cut.body.contains("quoted"), "{cut:?}");
    let odd = session.request("tools/call", call_of("s__odd", json!({})));
    assert_eq!(odd["result"]["all"], json!([null, null, "\"NaN\tInfinity"]));
}

#[test]
fn names_are_legal_and_distinct_and_still_reach_their_tools() {
    let site = Site::new();
    let long = "x".repeat(80);
    let own = ["a.b", "a/b", "custom_grep", "grep", &long, "поиск", "a.b"];
    let script =
        own.iter().map(|name| (name.to_string(), answer(r#"{"content":[],"got":$PARAMS}"#))).collect();
    configure(&site, &(scripted(&site, "s", tools_named(&own), script) + "prefix = \"\""));
    assert!(warm(&site).contains("`a.b` of `s` is set aside: the server lists this name twice"));
    let mut session = site.stdio(&["--full"]);
    let tools = session.tools();
    let all = names(&tools);
    assert_eq!(all.iter().collect::<std::collections::HashSet<_>>().len(), all.len());
    let legal = regex::Regex::new("^[a-zA-Z0-9_-]{1,48}$").unwrap();
    for (name, own) in all[all.len() - 6..].iter().zip(own) {
        assert!(legal.is_match(name), "{name}");
        assert_eq!(session.request("tools/call", call_of(name, json!({})))["result"]["got"]["name"], own);
    }
}

#[test]
fn odd_schemas_are_mended_or_set_aside() {
    let object = |properties: Value| json!({ "type": "object", "properties": properties });
    let cases = [
        (json!(null), object(json!({}))),
        (
            json!({ "$schema": "http://json-schema.org/draft-07/schema#", "type": "object" }),
            object(json!({})),
        ),
        (
            object(
                json!({ "a": true, "b": { "type": "integer", "format": "uint" }, "format": { "type": "array" } }),
            ),
            object(
                json!({ "a": {}, "b": { "type": "integer" }, "format": { "type": "array", "items": {} } }),
            ),
        ),
        (
            object(json!({ "a": { "type": ["array", "null"], "items": { "type": "string" } } })),
            object(
                json!({ "a": { "anyOf": [{ "type": "array", "items": { "type": "string" } }, { "type": "null" }] } }),
            ),
        ),
        (
            json!({ "$ref": "#/$defs/node", "$defs": { "node": object(json!({ "next": { "$ref": "#/$defs/node" } })) } }),
            object(json!({ "next": object(json!({})) })),
        ),
        (
            json!({ "oneOf": [
                { "properties": { "kind": { "const": 1 }, "a": {} }, "required": ["kind", "a"] },
                { "properties": { "kind": { "const": 2 } }, "required": ["kind"] },
            ] }),
            json!({ "type": "object", "required": ["kind"],
                "properties": { "kind": { "anyOf": [{ "const": 1 }, { "const": 2 }] }, "a": {} } }),
        ),
    ];
    let tool = |(index, (schema, _)): (usize, &(Value, Value))| json!({ "name": format!("t{index}"), "inputSchema": schema });
    let mut tools: Vec<Value> = cases.iter().enumerate().map(tool).collect();
    tools.extend([json!({ "name": "text", "inputSchema": { "type": "string" } }), json!(7)]);
    let site = Site::new();
    configure(&site, &scripted(&site, "s", tools.into(), json!({})));
    assert!(warm(&site).contains("`text` of `s` is set aside: its schema describes the type \"string\""));
    let listed = site.stdio(&["--full"]).tools();
    for (tool, (given, expected)) in listed[listed.len() - cases.len()..].iter().zip(&cases) {
        assert_eq!(tool["inputSchema"], *expected, "{given}");
        assert_eq!(
            tool["annotations"],
            json!({ "readOnlyHint": false, "destructiveHint": true, "openWorldHint": true })
        );
    }
}

#[test]
fn prompts_resources_and_completions_are_merged() {
    let site = site_with(&(table("a", &[], "") + &table("b", &["--legacy"], "")));
    warm(&site);
    let served = site.serve(&[]);
    let client = served.client();
    let prompts = client.request("prompts/list", json!({}))["result"].take();
    assert!(names(prompts["prompts"].as_array().unwrap()).contains(&"b__test_simple_prompt"));
    assert_eq!((&prompts["resultType"], &prompts["cacheScope"]), (&json!("complete"), &json!("private")));
    let prompt = client.request(
        "prompts/get",
        call_of("b__test_prompt_with_arguments", json!({ "arg1": "x", "arg2": "y" })),
    );
    assert_eq!(
        prompt["result"]["messages"][0]["content"]["text"],
        "Prompt with arguments: arg1='x', arg2='y'"
    );
    let resources = client.request("resources/list", json!({})).to_string();
    for (upstream, uri) in [("a", "test://watched-resource"), ("b", "upstream://b/test://watched-resource")] {
        assert!(resources.contains(&json!(uri).to_string()), "{resources}");
        let read = client.request("resources/read", json!({ "uri": uri }))["result"].take();
        assert_eq!(read["contents"][0]["text"], status(&client, upstream)["pid"].to_string());
        assert!(read["contents"][0]["uri"] == uri && read["ttlMs"].is_number(), "{read}");
    }
    let missing = client.request("resources/read", json!({ "uri": "test://nothing" }));
    assert_eq!(
        (&missing["error"]["code"], &missing["error"]["data"]["uri"]),
        (&json!(-32602), &json!("test://nothing"))
    );
    for (reference, own) in [
        (json!({ "type": "ref/prompt", "name": "a__test_simple_prompt" }), "test_simple_prompt"),
        (
            json!({ "type": "ref/resource", "uri": "upstream://b/test://template/{id}/data" }),
            "test://template/{id}/data",
        ),
    ] {
        let params = json!({ "ref": reference, "argument": { "name": "id", "value": "4" } });
        assert_eq!(
            client.request("completion/complete", params)["result"]["completion"]["values"][0],
            format!("4 of {own}")
        );
    }
    assert!(client.request("server/discover", json!({})).to_string().contains("The fixture's instructions."));
}

#[test]
fn doctor_tells_of_a_list_that_is_cut() {
    let (site, prompts) = (Site::new(), (0..10_001).map(|number| json!({ "name": number.to_string() })));
    let script = json!({
        "initialize": answer(json!({ "protocolVersion": "2024-11-05", "capabilities": { "prompts": {} } })),
        "prompts/list": answer(json!({ "prompts": prompts.collect::<Value>() })),
    });
    configure(&site, &scripted(&site, "long", json!([]), script));
    assert!(site.run(&["doctor"]).stdout.contains("long: only the first 10000 items"));
}

#[test]
fn a_broken_file_is_reported_with_its_line() {
    for (servers, expected) in [
        ("[mcp_servers.a]\ncomand = \"x\"", "mcp-servers.toml:2:1: unknown field `comand`"),
        ("\n[mcp_servers.a]\nargs = []", "mcp-servers.toml:2:14: mcp_servers.a: it has neither"),
        ("[mcp_servers.a]\nurl = \"ftp://x\"", "not a web address"),
        ("[mcp_servers.a]\ncommand = \"x\"\ntool_timeout_sec = -1", "`tool_timeout_sec` is -1"),
        ("[mcp_servers.a]\ncommand = \"x\"\ndisabled_tools = [\"[\"]", "mcp-servers.toml:3:"),
        ("[mcp_servers.a]\ncommand = \"x\"\nenabled_tools = [\"[\"]", "fix: correct the glob"),
    ] {
        let ran = site_with(servers).run(&["check"]);
        assert!(!ran.success && ran.stderr.contains(expected), "{}", ran.stderr);
    }
}
