//! Rendering pages.

use url::Url;

use super::{Network, Read};
use crate::browser::{Conditions, Shot, Site, Subject, View};
use crate::{Code, Result};

impl<'a> Read<'a> {
    /// A project file, with the files that it refers to.
    pub fn page_at_path(self, path: &str) -> Result<Subject<'a>> {
        Ok(Subject::File(Box::new(Site::new(self.call.projects, path)?)))
    }

    /// A `file:` URL stands for its path, and `localhost:3000` for an HTTP URL.
    pub fn page_at_url(self, text: &str) -> Result<Subject<'a>> {
        let refusal = |cause: &dyn std::fmt::Display| {
            Code::InvalidArgument
                .error(format!("`{text}` cannot be loaded: {cause}. Give an http or https URL, or `path`."))
        };
        let after_colon = text.split_once(':').map(|(_, rest)| rest);
        let has_scheme = after_colon
            .is_some_and(|rest| !rest.starts_with(|next: char| next.is_ascii_digit()))
            && !text.starts_with('[');
        if !has_scheme && self.locate(text).and_then(|path| path.metadata()).is_ok_and(|file| file.is_file())
        {
            return Err(refusal(&"it is a file of the project"));
        }
        if text.starts_with(['/', '.', '~']) {
            return Err(refusal(&"it has no host"));
        }
        let url = Url::parse(&if has_scheme { text.to_owned() } else { format!("http://{text}") })
            .map_err(|error| refusal(&error))?;
        match url.scheme() {
            "http" | "https" => Ok(Subject::Url(url)),
            "file" => self.page_at_path(
                &url.to_file_path().map_err(|()| refusal(&"it is on another host"))?.to_string_lossy(),
            ),
            other => Err(refusal(&format_args!("the scheme `{other}` is not allowed"))),
        }
    }
}

impl Network<'_> {
    pub fn screenshot(self, subject: &Subject<'_>, view: &View<'_>) -> Result<Shot> {
        let call = self.call;
        let conditions = Conditions {
            settings: &call.settings.flow.screenshot,
            store: &call.services.store,
            control: call.control,
            keeps_warm: !call.settings.is_one_call,
        };
        call.services.browser.shoot(subject, view, conditions)
    }
}
