//! The function that starts every process.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use toolgate::Code;
use toolgate::config::{Files, Locations};
use toolgate::control::Control;
use toolgate::process::{Launch, Sandbox, spawn};
use toolgate::settings::{Options, Settings};

use crate::support::Site;

fn shell(script: &str) -> Launch {
    Launch::new("sh").args(["-c", script])
}

#[test]
fn large_input_and_both_outputs_pass_without_deadlock() {
    let input = "line\n".repeat(200_000);
    let launch = shell("cat; echo $WORD >&2; exit 3").env("WORD", "oops").input(input.clone());
    let output = launch.output(&Control::default(), usize::MAX).unwrap();
    assert_eq!((output.exit.code, &output.stderr[..], output.is_cut), (3, &b"oops\n"[..], false));
    assert!(output.stdout == input.as_bytes());
}

#[test]
fn bounded_output_keeps_head_and_tail() {
    let output = shell("seq 100000").output(&Control::default(), 14).unwrap();
    assert_eq!((&output.stdout[..], output.is_cut), (&b"1\n2\n3\n4100000\n"[..], true));
}

#[test]
fn a_timeout_ends_a_process_that_ignores_sigterm() {
    let launch = shell("trap '' TERM; sleep 600").timeout(Duration::from_millis(200));
    assert!(launch.output(&Control::default(), 100).unwrap().timed_out);
}

#[test]
fn a_child_outlives_its_thread_and_its_tree_ends_with_its_handle() {
    let launch = shell("(setsid sh -c 'echo up; exec sleep 600' &); sleep 600");
    let mut child = std::thread::spawn(move || spawn(&launch).unwrap()).join().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    assert_eq!(output.read_line(&mut String::new()).unwrap(), 3);
    drop(child);
    // The pipe closes only when the last process that holds it is gone.
    assert_eq!(output.read_to_end(&mut Vec::new()).unwrap(), 0);
}

#[test]
fn a_missing_program_is_named() {
    let error = spawn(&Launch::new("no-such-program")).err().unwrap();
    assert_eq!(error.code, Code::Unavailable);
    assert!(error.message.contains("`no-such-program`"), "{error}");
}

#[tokio::test]
async fn pipes_and_the_exit_work_with_tokio() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let mut child = spawn(&shell("cat; exit 4").input("")).unwrap();
    let (stdin, stdout, _) = child.async_pipes().unwrap();
    stdin.unwrap().write_all(b"echo").await.unwrap();
    let mut text = String::new();
    stdout.unwrap().read_to_string(&mut text).await.unwrap();
    assert_eq!((text.as_str(), child.exited().await.code), ("echo", 4));
}

#[test]
fn a_read_only_sandbox_reads_the_project_and_nothing_of_the_gateway() {
    let site = Site::with(&[("a", "text"), ("../config/gateway-flow.yaml", "version: 1")]);
    let options = Options {
        locations: Locations::new(Some(site.base.join("config")), Some(site.base.join("state")), None)
            .unwrap(),
        roots: vec![site.root.clone()],
        profile: None,
        full: false,
        zero_interruption: false,
        is_one_call: true,
        check: |_| Ok(()),
    };
    let settings = Settings::resolve(&options, &Files::default(), None).unwrap();
    let sandbox = Sandbox::read_only(&settings, &[]).unwrap();
    let launch = shell("cat a ../config/*; echo x > a; echo x > b").dir(&site.root).sandbox(sandbox);
    let output = launch.output(&Control::default(), 1000).unwrap();
    assert_eq!(output.stdout, b"text");
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches("Permission denied").count(), 3);
}
