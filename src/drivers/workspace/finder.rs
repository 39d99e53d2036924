//! Ranks the results of a search by name, for both local and remote workspaces.

const MAX_FOUND: usize = 50;

/// Receives paths, and keeps the best of those that contain a query, ignoring case.
pub struct Finder {
    query: String,
    pub found: Vec<String>,
}

impl Finder {
    pub fn new(query: &str) -> Self {
        Self { query: query.to_lowercase(), found: Vec::new() }
    }

    pub fn offer(&mut self, path: &str) {
        let rank = |path: &str| {
            (!path.rsplit('/').next().unwrap_or(path).to_lowercase().contains(&self.query), path.len())
        };
        if path.to_lowercase().contains(&self.query) {
            self.found.insert(self.found.partition_point(|other| rank(other) <= rank(path)), path.into());
            self.found.truncate(MAX_FOUND);
        }
    }
}
