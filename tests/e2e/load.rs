//! Many clients at once. `tests/soak load` runs the long form.
#![cfg(target_os = "linux")]

use serde_json::json;

use crate::support::{Http, Served, Site};
use crate::upstreams::{configure, table, text as text_of};

const CLIENTS: usize = 100;

/// Every reply names its client and its round, so one that went astray would show.
fn work(client: &Http, me: usize, rounds: std::ops::Range<usize>) {
    let path = format!("client{me}/file");
    for round in rounds {
        let text = format!("client {me} wrote {};", round / 500);
        match round % 500 {
            0 => _ = client.call("write_file", json!({ "path": path, "content": text })).ok(),
            7 => assert_eq!(
                client.call("shell_execute", json!({ "command": format!("cat {path}") })).ok().body,
                text
            ),
            8 => assert_eq!(
                client.call("git_status", json!({ "path": format!("client{me}") })).ok().header["clean"],
                false
            ),
            step if step % 10 == 9 => {
                let mark = format!("{me}-{round}");
                let call = json!({ "name": "up__echo", "arguments": { "text": mark } });
                assert!(text_of(&client.request("tools/call", call)).contains(&mark));
            }
            step if step % 5 == 1 => assert_eq!(
                client.call("grep", json!({ "query": text })).ok().body,
                format!("{path}\n1:{text}")
            ),
            step if step % 5 == 2 => assert_eq!(
                client.call("read", json!({ "action": "list", "path": format!("client{me}") })).ok().body,
                path
            ),
            step if step % 5 == 3 => {
                let missing = format!("missing-{me}-{round}");
                assert!(
                    client
                        .call("read", json!({ "path": missing }))
                        .fails("NOT_FOUND")
                        .text("message")
                        .contains(&missing)
                );
            }
            _ => assert_eq!(client.call("read", json!({ "path": path })).ok().body, format!("1\t{text}")),
        }
    }
}

/// Resident KiB, descriptors, children, and KiB of state.
fn usage(site: &Site, served: &Served) -> [usize; 4] {
    let process = std::path::PathBuf::from(format!("/proc/{}", served.child.id()));
    let status = std::fs::read_to_string(process.join("status")).unwrap();
    let resident = status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    let threads = process.join("task").read_dir().unwrap().flatten();
    let children = threads.map(|thread| {
        std::fs::read_to_string(thread.path().join("children")).unwrap_or_default().split_whitespace().count()
    });
    let files =
        ignore::Walk::new(site.base.join("state")).flatten().filter_map(|entry| entry.metadata().ok());
    [
        resident,
        process.join("fd").read_dir().unwrap().count(),
        children.sum(),
        files.map(|file| file.len() as usize).sum::<usize>() >> 10,
    ]
}

#[test]
fn a_hundred_clients_get_their_own_replies_and_nothing_piles_up() {
    let calls: usize = std::env::var("LOAD_CALLS").map_or(3000, |calls| calls.parse().unwrap());
    let site = Site::new();
    site.init_git();
    site.flow("limits: { jobs: 100 }");
    configure(&site, &table("up", &[], ""));
    let served = site.serve(&[]);
    let clients: Vec<Http> = (0..CLIENTS).map(|_| served.client()).collect();
    let share = calls.div_ceil(CLIENTS * 3);
    let [_, settled, last] = [0, 1, 2].map(|third| {
        std::thread::scope(|scope| {
            for (me, client) in clients.iter().enumerate() {
                scope.spawn(move || work(client, me, third * share..(third + 1) * share));
            }
        });
        let usage = usage(&site, &served);
        println!(
            "after {} calls: [KiB, descriptors, children, KiB of state] = {usage:?}",
            (third + 1) * share * CLIENTS
        );
        usage
    });
    let slack = [16_000, 20, 2, 8000];
    assert!((0..4).all(|index| last[index] <= settled[index] + slack[index]), "{settled:?} grew to {last:?}");
}
