//! The modules' order, which `docs/architecture.md` states.

use std::path::Path;

use regex::Regex;

#[test]
fn a_module_uses_only_those_below_it() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(project.join("docs/architecture.md")).unwrap();
    let (named, used) =
        (Regex::new(r"`gateway/(\w+)").unwrap(), Regex::new(r"crate::(\{[^}]*|\w+)").unwrap());
    let rows: Vec<Vec<&str>> = page
        .lines()
        .filter_map(|row| row.strip_prefix("| ")?.split('|').next())
        .map(|cell| named.captures_iter(cell).map(|name| name.get(1).unwrap().as_str()).collect())
        .collect();
    let order = rows.concat();
    let rank = |module: &str| order.iter().position(|known| *known == module);
    let sources = project.join("gateway");
    for file in ignore::Walk::new(&sources).flatten().map(|entry| entry.into_path()) {
        let top = Path::new(file.strip_prefix(&sources).unwrap().iter().next().unwrap_or_default());
        let module = top.file_stem().unwrap_or_default().to_str().unwrap();
        if file.extension().is_none_or(|kind| kind != "rs") || ["lib", "main"].contains(&module) {
            continue;
        }
        let own = rank(module).unwrap_or_else(|| panic!("the map lacks `{module}`"));
        for found in used.captures_iter(&std::fs::read_to_string(&file).unwrap()) {
            for other in found[1].split(|letter: char| !letter.is_alphanumeric() && letter != '_') {
                assert!(rank(other).is_none_or(|other| other >= own), "{} uses `{other}`", file.display());
            }
        }
    }
}
