//! Resource URIs put together at random. `FUZZ_SECONDS` makes the run longer.

use fastrand::Rng;
use serde_json::json;

use crate::support::Site;
use crate::support::fuzz_rounds;

const STARTS: [&str; 8] = [
    "",
    "repo://",
    "repo://project/",
    "repo://project/project/",
    "repo://project/project/file/",
    "repo://project/project/file/src/",
    "repo://project/project/tree?",
    "repo://project/project/git/diff?",
];
const PIECES: [&str; 36] = [
    "/",
    "..",
    "../",
    "%2e%2e%2f",
    "%2F",
    "%",
    "%0",
    "%00",
    "%ff",
    "\0",
    "\n",
    "\\",
    "?",
    "&",
    "=",
    "#",
    "{",
    "}",
    "é",
    "😀",
    " ",
    "projects",
    "project",
    "file/",
    "readme",
    "src",
    "a.txt",
    ".env",
    "%2Eenv",
    "link",
    "outside.txt",
    "depth=",
    "staged",
    "path=",
    "projectId=",
    "99999999999999999999",
];

#[test]
fn no_uri_fails_the_server_or_reads_a_withheld_file() {
    let site =
        Site::with(&[("src/a.txt", "shown"), (".env", "hidden-value"), ("../outside.txt", "hidden-value")]);
    std::os::unix::fs::symlink("../outside.txt", site.path("link")).unwrap();
    site.init_git();
    let (mut session, mut random, mut reads) = (site.stdio(&[]), Rng::with_seed(1), 0);
    for _ in fuzz_rounds(2000) {
        let mut uri = random.choice(STARTS).unwrap().to_owned();
        uri.extend((0..random.usize(..5)).map(|_| random.choice(PIECES).unwrap()));
        let response = session.request("resources/read", json!({ "uri": uri }));
        assert_ne!(response["error"]["code"], -32603, "{uri:?}: {response}");
        assert!(!response.to_string().contains("hidden-value"), "{uri:?}");
        reads += usize::from(response["result"]["contents"][0]["text"] == "shown");
    }
    assert!(reads > 0);
}
