//! The ids of the projects that gateways have served. Those named on a command line are written nowhere else.

use crate::Result;
use crate::store::{Area, Store};

const AREA: Area =
    Area { name: "served", migrations: &["CREATE TABLE served_projects (id TEXT PRIMARY KEY)"] };

impl Store {
    pub fn served_projects(&self) -> Result<Vec<String>> {
        self.with(&AREA, |database| {
            let mut query = database.prepare("SELECT id FROM served_projects")?;
            Ok(query.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
        })
    }

    pub fn note_served<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Result<()> {
        self.transaction(&AREA, |database| {
            for id in ids {
                database.execute("INSERT OR IGNORE INTO served_projects VALUES (?)", [id])?;
            }
            Ok(())
        })
    }
}
