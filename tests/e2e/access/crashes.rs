//! What has been granted outlasts `kill -9`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Stdio;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};

use super::web::Gate;
use crate::support::kill_rounds;

#[test]
fn a_kill_at_any_moment_loses_no_grant_that_was_acknowledged() {
    let (mut gate, mut random, mut admitted) = (Gate::new(&[]), Rng::with_seed(1), Vec::new());
    // Tokens hold for one URL, and the port changes.
    let public = ["--public-url", "https://gateway.example"];
    gate = gate.restart(&public);
    let (started, (mut client, tokens)) = (Instant::now(), gate.sign_in());
    let (usual, mut refresh) = (started.elapsed(), tokens.field("refresh_token"));
    for round in 0..kill_rounds() {
        let creation =
            gate.site.command(&["token", "create", &format!("t{round}")]).stdout(Stdio::piped()).spawn();
        let (creation, pause) = (creation.unwrap(), usual.mul_f64(2.0 * random.f64()));
        let victims = [&creation, &gate.served.child].map(Pid::from_child);
        let early = Duration::from_millis(random.u64(..40)).min(pause);
        let killer = std::thread::spawn(move || {
            for (victim, wait) in victims.into_iter().zip([early, pause - early]) {
                std::thread::sleep(wait);
                kill_process(victim, Signal::KILL).unwrap();
            }
        });
        // The request that the kill interrupts panics.
        let _ = catch_unwind(AssertUnwindSafe(|| {
            for step in 0..8 {
                let (id, tokens) = match step == round % 8 {
                    true => gate.sign_in(),
                    false => (client.clone(), gate.refresh(&client, &refresh).is(200)),
                };
                admitted.push(tokens.field("access_token"));
                (refresh, client) = (tokens.field("refresh_token"), id);
            }
        }));
        killer.join().unwrap();
        let printed = String::from_utf8(creation.wait_with_output().unwrap().stdout).unwrap();
        admitted.extend(printed.strip_suffix('\n').map(str::to_owned));
        gate = gate.restart(&public);
        refresh = gate.refresh(&client, &refresh).is(200).field("refresh_token");
        assert!(admitted.iter().rev().take(20).all(|token| gate.admits(token) == 200), "round {round}");
    }
    assert!(admitted.len() > kill_rounds());
}
