//! The `repo://` resources, as `manifests/resources/` declares them.

mod complete;
pub(super) mod content;
mod file;
mod fingerprint;

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
pub use complete::complete;
use content::{Body, Reader, as_markdown};
pub use fingerprint::fingerprint;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value, json};
use toolgate_manifest::{Library, PROJECT_ID, Resource, fill};

use super::Gateway;
use crate::caller::Caller;
use crate::control::Control;
use crate::workspace::Projects;
use crate::{Code, Result};

pub const SCHEME: &str = "repo://";
/// Clients fail on results of about a megabyte, and base64 adds a third.
const LARGEST_FILE: usize = 700_000;
/// What RFC 6570 encodes in a `{variable}`.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) const LIBRARY_JSON: &str = include_str!(concat!(env!("OUT_DIR"), "/library.json"));

pub(super) static LIBRARY: LazyLock<Library> =
    LazyLock::new(|| serde_json::from_str(LIBRARY_JSON).expect("the build wrote this JSON"));

/// The protocol's `Resource` objects: every resource that needs no argument, once for each project.
pub fn list(gateway: &Gateway, caller: &Caller) -> Vec<Value> {
    let catalog = gateway.catalog();
    let projects = Projects::new(&catalog.settings.projects, caller).iter().map(|project| Some(&project.id));
    let mut listed = Vec::new();
    for id in [None].into_iter().chain(projects) {
        let encoded = id.map(|id| utf8_percent_encode(id, RESERVED).to_string());
        for resource in &LIBRARY.resources {
            let template = resource.template();
            let uri = fill(template.path, |name| encoded.clone().filter(|_| name == PROJECT_ID));
            if let Some(uri) = uri.filter(|_| template.path_variables().next().is_some() == id.is_some()) {
                let name = id.map_or(resource.name.clone(), |id| format!("{id}/{}", resource.name));
                listed.push(json!({ "uri": uri, "name": name, "description": resource.description }));
            }
        }
    }
    listed
}

/// The protocol's `ResourceTemplate` objects.
pub fn templates(_gateway: &Gateway, _caller: &Caller) -> Vec<Value> {
    let describe = |resource: &Resource| json!({ "uriTemplate": resource.uri, "name": resource.name, "description": resource.description });
    LIBRARY.resources.iter().filter(|resource| resource.uri.contains('{')).map(describe).collect()
}

/// The `contents` of a read. Blocks.
pub fn read(gateway: &Gateway, caller: &Caller, uri: &str, control: &Control) -> Result<Vec<Value>> {
    let (resource, arguments) = resolve(uri)?;
    let reader = Reader::new(gateway, caller, control, &resource.signature(), arguments)?;
    let mut pieces = reader.pieces(&resource.content)?;
    if let [piece] = &pieces[..]
        && let Body::File(file) = &piece.body
    {
        let (media_type, content) = file::whole(file, LARGEST_FILE)?;
        let (key, value) =
            content.map_or_else(|bytes| ("blob", BASE64_STANDARD.encode(bytes)), |text| ("text", text));
        return Ok(vec![json!({ "uri": uri, "mimeType": media_type, key: value })]);
    }
    let (media_type, text) = match pieces.as_mut_slice() {
        [content::Piece { body: Body::Text { media_type, text }, .. }] => (*media_type, std::mem::take(text)),
        _ => ("text/markdown", as_markdown(&pieces, reader.result_bytes())),
    };
    Ok(vec![json!({ "uri": uri, "mimeType": media_type, "text": text })])
}

/// The resource that answers to `uri`, and the arguments that the URI holds.
fn resolve(uri: &str) -> Result<(&'static Resource, Value)> {
    let (path, query) = uri.split_once('?').unwrap_or((uri, ""));
    let found =
        LIBRARY.resources.iter().find_map(|resource| Some((resource, resource.template().matches(path)?)));
    let (resource, variables) = found.ok_or_else(|| {
        let shown: String = uri.chars().take(200).collect();
        Code::NotFound
            .error(format!("There is no resource `{shown}`. `resources/templates/list` shows the forms."))
    })?;
    let in_query = query
        .split('&')
        .filter(|pair| !pair.is_empty())
        .map(|pair| pair.split_once('=').unwrap_or((pair, "true")));
    let decode =
        |(name, value): (&str, &str)| (name.to_owned(), percent_decode_str(value).decode_utf8_lossy().into());
    Ok((resource, in_query.chain(variables).map(decode).collect::<Map<_, _>>().into()))
}
