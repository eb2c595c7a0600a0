//! Search and file finding, beside ripgrep. Every answer is compared with ripgrep's.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use regex::Regex;
use serde_json::{Value, json};

use crate::harness::{Bench, Called, Client, compare, median, output, row};
use crate::http::HttpClient;

const QUERIES: usize = 25;
/// What toolgate leaves out and ripgrep does not, as far as the corpus has any.
const EXCLUDED: [&str; 4] = ["!.git", "!*.pem", "!*.key", "!*.env"];

struct Query {
    arguments: Value,
    expected: Vec<String>,
    peer_time: Duration,
}

fn ripgrep(bench: &Bench) -> Command {
    let mut command = Command::new("rg");
    command
        .current_dir(&bench.corpus)
        .args(["--no-config", "--hidden"])
        .args(EXCLUDED.iter().flat_map(|glob| ["--glob", glob]));
    command
}

impl Query {
    fn new(bench: &Bench, arguments: Value) -> Result<Self> {
        let mut command = ripgrep(bench);
        let flags = [("regex", false, "-F"), ("caseSensitive", false, "-i"), ("wholeWord", true, "-w")];
        command.args(
            flags.iter().filter(|(name, when, _)| (arguments[name] == true) == *when).map(|(.., flag)| flag),
        );
        command.args([
            "--line-number",
            "--null",
            "--regexp",
            arguments["query"].as_str().unwrap_or_default(),
        ]);
        let mut found = String::new();
        let peer_time = median(3, || {
            let called = output(&mut command)?;
            found = called.text;
            Ok(called.time)
        })?;
        let place = |line: &str| {
            line.split_once('\0')
                .and_then(|(path, rest)| Some((path.to_owned(), rest.split(':').next()?.parse().ok()?)))
        };
        let mut places: Vec<(String, usize)> = found.lines().filter_map(place).collect();
        places.sort();
        Ok(Self {
            arguments,
            expected: places.iter().map(|(path, line)| format!("{path}:{line}")).collect(),
            peer_time,
        })
    }

    /// The time of all its pages.
    fn run(&self, gateway: &mut Client) -> Result<Duration> {
        let (mut arguments, mut found, mut time) = (self.arguments.clone(), Vec::new(), Duration::ZERO);
        loop {
            let page = gateway.call("grep", arguments.clone())?;
            found.extend(places(&page));
            time += page.time;
            arguments["offset"] = page.header()["nextOffset"].clone();
            if arguments["offset"].is_null() {
                ensure!(
                    found == self.expected,
                    "{arguments}: {} matches, and ripgrep has {}",
                    found.len(),
                    self.expected.len()
                );
                return Ok(time);
            }
        }
    }
}

fn places(page: &Called) -> Vec<String> {
    let files = page.body().split("\n\n").filter_map(|file| file.split_once('\n'));
    files
        .flat_map(|(path, lines)| {
            lines.lines().map(move |line| format!("{path}:{}", line.split(':').next().unwrap_or_default()))
        })
        .collect()
}

/// Takes names of eight or more characters from random files, in five forms by turns, and keeps the
/// queries whose matches fit one page, so that both programs have to cover the whole tree.
fn draw_queries(bench: &Bench, files: &[&str]) -> Result<Vec<Query>> {
    let (mut random, name_pattern, mut queries) =
        (Rng::with_seed(2027), Regex::new(r"\b[A-Za-z_][A-Za-z0-9_]{7,}\b")?, Vec::new());
    let mut name = || loop {
        let text = std::fs::read_to_string(bench.corpus.join(files[random.usize(..files.len())]))
            .unwrap_or_default();
        if let Some(name) = random.choice(name_pattern.find_iter(&text).collect::<Vec<_>>()) {
            return name.as_str().to_owned();
        }
    };
    while queries.len() < QUERIES {
        let arguments = match queries.len() % 5 {
            0 => json!({ "query": name() }),
            1 => json!({ "query": name(), "caseSensitive": true, "wholeWord": true }),
            2 => json!({ "query": format!(r"{}\s*[(=,]", name()), "regex": true }),
            3 => json!({ "query": format!("{}|{}", name(), name()), "regex": true, "caseSensitive": true }),
            _ => json!({ "query": name().replacen('_', ".", 1), "regex": true }),
        };
        queries.extend(Some(Query::new(bench, arguments)?).filter(|query| query.expected.len() <= 50));
    }
    Ok(queries)
}

pub fn run(bench: &Bench) -> Result<()> {
    // The peer goes first: a gateway's watcher would slow it down.
    let listed = output(ripgrep(bench).args(["--files", "--sort", "path"]))?.text;
    let files: Vec<&str> = listed.lines().collect();
    let queries = draw_queries(bench, &files)?;
    let no_literal = Query::new(
        bench,
        json!({ "query": r"\w{5}\s+\w{5}\s+\w{5}\s+\w{5}\s+\w{5}\s+\w{5}\s+\w{5}", "regex": true }),
    )?;
    let many_pages = Query::new(bench, json!({ "query": "spin_lock_bh" }))?;
    let first_lines = "rg --no-config --hidden --glob '!.git' --sort path -inF return | head -n 50";
    let common_peer = median(21, || {
        Ok(output(Command::new("sh").args(["-c", first_lines]).current_dir(&bench.corpus))?.time)
    })?;
    let globs = ["*sched*.c", "*.rs", "arch/*/mm/fault.c"];
    let mut peer_globs = Vec::new();
    for glob in globs {
        let count = output(ripgrep(bench).args(["--files", "--glob", glob]))?.text.lines().count();
        peer_globs
            .push((count, median(5, || Ok(output(ripgrep(bench).args(["--files", "--glob", glob]))?.time))?));
    }

    let first = median(5, || queries[0].run(&mut bench.gateway(&bench.corpus)?))?;
    compare("First search after start", first, "ripgrep", queries[0].peer_time, "0.83×");
    let mut gateway = bench.gateway(&bench.corpus)?;
    let started = Instant::now();
    while queries[0].run(&mut gateway)? > queries[0].peer_time / 25
        && started.elapsed() < Duration::from_secs(30)
    {
        std::thread::sleep(Duration::from_millis(250));
    }
    let scans = started.elapsed().as_secs_f64() / queries[0].peer_time.as_secs_f64();
    row(
        "Time until searches are at full speed",
        &format!("{:.1?}", started.elapsed()),
        "",
        &format!("{scans:.1} scans"),
        "10 scans",
    );
    std::thread::sleep(Duration::from_millis(500));
    selective(&mut gateway, &queries)?;
    compare(
        "Search with no usable literal",
        median(3, || no_literal.run(&mut gateway))?,
        "ripgrep",
        no_literal.peer_time,
        "1×",
    );
    let work = format!("All {} pages of a search", many_pages.expected.len().div_ceil(50));
    compare(
        &work,
        median(3, || many_pages.run(&mut gateway))?,
        "ripgrep",
        many_pages.peer_time,
        "equal matches",
    );
    let common = median(21, || {
        let page = gateway.call("grep", json!({ "query": "return" }))?;
        ensure!(places(&page).len() == 50, "not a full page");
        Ok(page.time)
    })?;
    compare("First page of a common word", common, "`rg --sort path`", common_peer, "2×");
    for (glob, (count, theirs)) in globs.into_iter().zip(peer_globs) {
        let ours = median(11, || {
            let page = gateway.call("read", json!({ "action": "list", "pattern": glob, "limit": 2000 }))?;
            ensure!(page.body().lines().count() == count, "{glob}: ripgrep has {count} files");
            Ok(page.time)
        })?;
        compare(&format!("Find `{glob}`"), ours, "`rg --files`", theirs, "20×");
    }
    row("Memory with the corpus indexed", &format!("{:.0} MiB", gateway.memory("VmRSS")?), "", "", "200 MiB");
    drop(gateway);
    beside_a_slow_search(bench, files[0])
}

/// One client's small reads, while another's search keeps every core busy. Beside ripgrep, they wait for a core alone.
fn beside_a_slow_search(bench: &Bench, file: &str) -> Result<()> {
    let (_gateway, reader) = HttpClient::start(bench, &bench.corpus)?;
    let (searcher, slow) = (reader.another(), r"\d{99}\s\pL{99}");
    let read = || {
        std::thread::sleep(Duration::from_millis(2));
        let called = reader.call("read", &json!({ "path": file }))?;
        ensure!(called.header()["version"].is_string(), "{}", called.text);
        Ok(called.time)
    };
    let beside = |mut search: Box<dyn FnMut() -> Result<Called> + Send>| {
        let search = std::thread::spawn(move || (0..3).try_for_each(|_| search().map(drop)));
        let mut times =
            std::iter::from_fn(|| (!search.is_finished()).then(read)).collect::<Result<Vec<_>>>()?;
        search.join().ok().context("the searcher panicked")??;
        times.sort();
        anyhow::Ok([times[times.len() / 2], times[times.len() * 99 / 100]])
    };
    let mut peer = ripgrep(bench);
    peer.args(["-i", slow]);
    let theirs = beside(Box::new(move || output(&mut peer)))?;
    let ours = beside(Box::new(move || searcher.call("grep", &json!({ "query": slow, "regex": true }))))?;
    for (index, figure) in ["median", "99th percentile"].into_iter().enumerate() {
        let work = format!("Small read over HTTP during another's slow search, {figure}");
        compare(&work, ours[index], "during ripgrep's", theirs[index], "none");
    }
    Ok(())
}

fn selective(gateway: &mut Client, queries: &[Query]) -> Result<()> {
    // Each query's first run: nothing of it can have been cached.
    let mut timings =
        queries.iter().map(|query| Ok((query.run(gateway)?, query))).collect::<Result<Vec<_>>>()?;
    let mean = |times: Vec<Duration>| {
        Duration::from_secs_f64(
            (times.iter().map(|time| time.as_secs_f64().ln()).sum::<f64>() / times.len() as f64).exp(),
        )
    };
    let (ours, theirs) = timings.iter().map(|(time, query)| (*time, query.peer_time)).unzip();
    compare(
        &format!("{QUERIES} selective searches, geometric mean"),
        mean(ours),
        "ripgrep",
        mean(theirs),
        "50×",
    );
    timings.sort_by_key(|(time, query)| query.peer_time.as_nanos() * 100 / time.as_nanos());
    let (time, worst) = timings[0];
    let query = worst.arguments["query"].as_str().unwrap_or_default().replace('|', "\\|");
    compare(&format!("The worst of them, `{query}`"), time, "ripgrep", worst.peer_time, "10×");
    Ok(())
}
