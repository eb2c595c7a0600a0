//! The part of a long answer that fits one result.

#[derive(Clone, Copy)]
pub struct Window {
    pub offset: usize,
    pub limit: usize,
    pub budget: usize,
    /// A longer line is cut.
    pub width: Option<usize>,
}

pub struct Page {
    pub body: String,
    pub returned: usize,
    pub next_offset: Option<usize>,
}

impl Window {
    /// For lines that are of no use in part.
    pub fn uncut(self) -> Self {
        Self { width: None, ..self }
    }

    /// At least one line, so that paging always moves on.
    pub fn page(self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Page {
        let mut page = Page { body: String::new(), returned: 0, next_offset: None };
        for line in lines.into_iter().skip(self.offset) {
            let line = line.as_ref();
            let end = self.width.map_or(line.len(), |width| {
                let end = line.char_indices().nth(width).map_or(line.len(), |(end, _)| end);
                line.floor_char_boundary(end.min(self.budget / 2))
            });
            let rest = if end < line.len() {
                format!("… ({} more bytes; read the file for them)", line.len() - end)
            } else {
                String::new()
            };
            if page.returned == self.limit
                || (page.returned > 0 && page.body.len() + end + rest.len() >= self.budget)
            {
                page.next_offset = Some(self.offset + page.returned);
                break;
            }
            page.body.extend([&line[..end], &rest, "\n"]);
            page.returned += 1;
        }
        page
    }

    /// The first page, and a count of the rest, for a result that is no answer to page through.
    pub fn excerpt(self, lines: &[impl AsRef<str>]) -> String {
        let page = Self { budget: self.budget / 2, ..self }.page(lines);
        page.next_offset
            .iter()
            .fold(page.body, |body, next| format!("{body}and {} more\n", lines.len() - next))
    }
}

/// Names that fit a header. `None` if there are none.
pub fn few(names: &[String]) -> Option<String> {
    let shown: Vec<&str> = names.iter().take(5).map(|name| &name[..name.floor_char_boundary(100)]).collect();
    let rest = if names.len() > shown.len() {
        format!(" and {} more", names.len() - shown.len())
    } else {
        String::new()
    };
    (!names.is_empty()).then(|| shown.join(", ") + &rest)
}
