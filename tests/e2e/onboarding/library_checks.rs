//! The build's checks of resources and prompts, through `toolgate check` on a copy of `manifests/`.

use crate::support::Site;

const PROMPT: &str = "version: 1\nname: extra\ntitle: Extra\ndescription: Does a thing.\n";
const RESOURCE: &str = "version: 1\nname: extra\ndescription: A thing.\n";

#[test]
fn each_fault_is_reported_at_its_line() {
    let site = Site::new();
    let manifests = concat!(env!("CARGO_MANIFEST_DIR"), "/manifests");
    assert!(site.program("cp").args(["-R", manifests, "."]).status().unwrap().success());
    assert!(site.run(&["check", "manifests"]).success);
    let prompts = [
        ("steps: [{ say: Use custom_gerp. }]", "5:", "write `custom_grep`"),
        ("steps: [{ say: Use custom_read_file. }]", "5:", "not a listed tool"),
        ("steps: [{ say: You must call it. }]", "5:", "pressure"),
        ("steps: [{ say: 'Do {it}.' }]", "5:", "no argument `it`"),
        ("steps: []\nschema: { a: { type: string } }", "6:", "nothing uses"),
        ("steps: []\ncontext: [{ resource: readmee }]", "6:", "write `readme`"),
        ("steps: []\ncontext: [{ resource: file }]", "6:", "can be embedded"),
        ("steps: []\ncontext: [{ tools: true, files: [a] }]", "6:", "one source"),
        ("steps: []\ncontext:\n- call: { tool: custom_screenshot }", "7:", "more than read"),
        ("steps: []\ncontext:\n- call: { tool: custom_grep }", "7:", "requires `query`"),
        (
            "steps: []\ncontext:\n- call:\n    tool: custom_git_diff\n    arguments: { staged: 3 }",
            "9:",
            "boolean",
        ),
    ];
    let resources = [
        ("uri: file:///a\ncontent: [{ tools: true }]", "4:", "not a resource's URI"),
        ("uri: repo://project/{projectId}/file/a\ncontent: [{ tools: true }]", "4:", "`file` answers to it"),
        ("uri: repo://a{?b}\ncontent: [{ tools: true }]", "4:", "no argument `b`"),
        ("uri: repo://a\ncontent: []", "5:", "no content"),
        ("uri: repo://a\ncontent: [{ files: ['{b}'] }]\nschema: { b: { type: path } }", "6:", "no place"),
    ];
    for (folder, head, cases) in [("prompts", PROMPT, &prompts[..]), ("resources", RESOURCE, &resources[..])]
    {
        let path = format!("manifests/{folder}/zz.yaml");
        for (text, line, fault) in cases {
            site.write(&path, format!("{head}{text}\n"));
            let ran = site.run(&["check", &path]);
            assert!(
                ran.stderr.contains(&format!("zz.yaml:{line}")) && ran.stderr.contains(fault),
                "{text}: {}",
                ran.stderr
            );
        }
        std::fs::remove_file(site.path(&path)).unwrap();
    }
}

#[test]
fn each_of_several_trees_is_a_catalog_of_its_own() {
    let (site, manifests) = (Site::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/manifests"));
    for tree in ["one", "two"] {
        assert!(site.program("cp").args(["-R", manifests, tree]).status().unwrap().success());
    }
    assert!(site.run(&["check", "one", "two"]).success);
    site.write("two/prompts/zz.yaml", format!("{PROMPT}steps: [{{ say: Use custom_gerp. }}]\n"));
    let ran = site.run(&["check", "one", "two"]);
    assert!(ran.stdout.contains("faults: 1") && ran.stderr.contains("two/prompts/zz.yaml"), "{}", ran.stderr);
}
