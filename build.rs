//! Checks the manifests as a whole, and generates the registry and the list of handler modules.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, process};

use toolgate_manifest::{Checked, Diagnostic, Rules, Source, check_library, check_sources, yaml};

const RULES: &str = "manifests/wording.yaml";
const MANIFESTS: &str = "manifests/tools";
const LIBRARY: [&str; 3] = ["manifests", "manifests/resources", "manifests/prompts"];
const FLOW: &str = "config/gateway-flow.yaml";
const HANDLERS: &str = "gateway/tools";
/// A megabyte less to read at each start.
const PACKED_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() {
    // Cargo scans a folder whole, so adding or removing a file counts as a change.
    println!("cargo::rerun-if-changed=manifests");
    println!("cargo::rerun-if-changed={HANDLERS}");
    println!("cargo::rerun-if-changed={FLOW}");
    if env::var("PROFILE").is_ok_and(|profile| profile == "release")
        && packed_relocations_work().unwrap_or(false)
    {
        println!("cargo::rustc-link-arg-bins={PACKED_RELOCATIONS}");
    }
    if let Err(error) = generate() {
        eprintln!("{error}");
        process::exit(1);
    }
}

/// They take glibc 2.36, and some linkers make a program of them that cannot start. So this tries one.
fn packed_relocations_work() -> Result<bool> {
    if env::var("HOST")? != env::var("TARGET")? || env::var("CARGO_CFG_TARGET_ENV")? != "gnu" {
        return Ok(false);
    }
    let probe = Path::new(&env::var("OUT_DIR")?).join("probe");
    fs::write(probe.with_extension("rs"), "fn main() {}")?;
    let mut compiler = Command::new(env::var("RUSTC")?);
    compiler.args(env::var("CARGO_ENCODED_RUSTFLAGS")?.split_terminator('\x1f'));
    compiler.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    compiler
        .arg(format!("-Clink-arg={PACKED_RELOCATIONS}"))
        .arg(probe.with_extension("rs"))
        .arg("-o")
        .arg(&probe);
    Ok(compiler.output()?.status.success() && Command::new(probe).output()?.status.success())
}

fn generate() -> Result<()> {
    let rules = Rules::parse(&read(Path::new(RULES))?)?;
    let (tools, mut faults) = check_sources(Vec::new(), sources(&[MANIFESTS])?, &rules);
    faults.extend(tools.iter().filter_map(missing_handler));
    refuse(&faults)?;
    let (library, faults) = check_library(&tools, &sources(&LIBRARY)?, &rules);
    refuse(&faults)?;
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("registry.rs"), registry(&root, &tools)?)?;
    fs::write(out.join("handlers.rs"), handler_modules(&root)?)?;
    fs::write(out.join("flow.json"), yaml::to_json(&read(Path::new(FLOW))?)?)?;
    fs::write(out.join("library.json"), library.to_json())?;
    Ok(())
}

fn refuse(faults: &[Diagnostic]) -> Result<()> {
    let messages: String = faults.iter().map(|fault| format!("error: {fault}\n")).collect();
    if messages.is_empty() { Ok(()) } else { Err(messages.into()) }
}

fn sources(folders: &[&str]) -> Result<Vec<Source>> {
    let paths = folders.iter().map(|folder| files(folder, yaml::is_yaml)).collect::<Result<Vec<_>>>()?;
    paths.concat().iter().map(|path| read(path)).collect()
}

fn read(path: &Path) -> Result<Source> {
    let text = fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(Source::new(path.display().to_string(), &text))
}

fn files(folder: &str, is_wanted: fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| is_wanted(path));
    paths.sort();
    Ok(paths)
}

/// The compiler would refuse a missing handler too, but without naming the manifest or the fix.
fn missing_handler(tool: &Checked) -> Option<Diagnostic> {
    let path = format!("{HANDLERS}/{}.rs", tool.manifest.handler.as_ref()?);
    // A syntax error is the compiler's to report.
    let items = syn::parse_file(&fs::read_to_string(&path).unwrap_or_default()).ok()?.items;
    let is_defined = |name: &str| {
        items.iter().any(|item| matches!(item, syn::Item::Fn(function) if function.sig.ident == name))
    };
    let function =
        tool.manifest.operations().map(|operation| operation.function()).find(|name| !is_defined(name))?;
    let fix = format!("write `pub fn {function}(context: Context, args: Args) -> Outcome<Header>` in {path}");
    Some(tool.source.fault("handler", format!("there is no handler `{function}` in {path}"), fix))
}

fn registry(root: &Path, tools: &[Checked]) -> Result<String> {
    let mut code = String::new();
    let mut entries = String::new();
    for Checked { source, manifest } in tools {
        let (rules, file, path) = (root.join(RULES), &source.file, root.join(&source.file));
        writeln!(code, "toolgate_macros::tool!(rules = {rules:?}, {file:?} = include({path:?}));")?;
        write!(entries, "r#{}::ENTRY, ", manifest.module_name())?;
    }
    writeln!(code, "pub static ENTRIES: &[crate::handler::Entry] = &[{entries}];")?;
    Ok(code)
}

fn handler_modules(root: &Path) -> Result<String> {
    let mut code = String::new();
    for path in files(HANDLERS, |path| path.extension().is_some_and(|kind| kind == "rs"))? {
        if let Some(module) = path.file_stem().filter(|stem| *stem != "mod") {
            writeln!(code, "#[path = {:?}] pub mod {};", root.join(&path), module.display())?;
        }
    }
    Ok(code)
}
