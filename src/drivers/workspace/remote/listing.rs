//! Lists and searches folders on a remote machine.

use std::{collections::HashMap, path::Path, time::Duration};

use super::paths::{Confined, FileStat};
use crate::{
    drivers::{
        folders::FolderCollector,
        ssh::{Link, Script},
        workspace::{
            Result,
            finder::Finder,
            is_staged,
            paging::{Page, Pager, Symlink},
        },
    },
    protocol::{Code, files::*},
};

/// A search returns partial results after this many seconds, or this many bytes of paths.
const SEARCH_SECONDS: &str = "5";
const SEARCH_BYTES: &str = "1048576";

fn fields(printed: &[u8]) -> impl Iterator<Item = &[u8]> {
    printed.split_inclusive(|byte| *byte == 0).filter_map(|field| field.strip_suffix(&[0]))
}

fn names(printed: &[u8]) -> impl Iterator<Item = &str> {
    fields(printed).filter_map(|name| str::from_utf8(name).ok())
}

/// Runs `then` in any folder of the machine. Returns the folder's canonical path, and the output.
async fn run_in_folder(link: &Link, path: &str, then: &str) -> Result<(String, Vec<u8>)> {
    let unusable = |why: &dyn std::fmt::Display| {
        Code::BadRequest.because(format!("Cannot use the folder {path:.4096} on {}: {why}.", link.name()))
    };
    let whole = link.expand(path);
    if !whole.starts_with('/') || whole.len() > 4096 {
        return Err(unusable(&"give its whole path, beginning with / or ~/, in at most 4,096 bytes"));
    }
    let job = Script::default().call(["canonical_folder", &whole])?.call([then])?;
    let printed = link.run_job(job).await?.map_err(|job_error| unusable(&job_error.cause()))?;
    let real = fields(&printed).next().and_then(|real| str::from_utf8(real).ok());
    let real = real.filter(|real| real.starts_with('/')).ok_or_else(|| unusable(&"its name is not UTF-8"))?;
    Ok((real.into(), printed[real.len() + 1..].into()))
}

/// Returns the canonical path of a remote folder, with `~` and symlinks resolved.
pub async fn resolve_folder(link: &Link, path: &str) -> Result<String> {
    Ok(run_in_folder(link, path, ":").await?.0)
}

pub async fn browse(link: &Link, path: &str) -> Result<HostFolder> {
    let (path, printed) = run_in_folder(link, path, "folders_here").await?;
    let mut collector = FolderCollector::default();
    names(&printed).for_each(|name| collector.offer(name.into()));
    Ok(collector.finish(path))
}

impl Confined {
    pub async fn list(&self, path: &str, after: Option<String>, part_ttl: Duration) -> Result<FolderPage> {
        let (folder, _) = self.resolve(path).await?;
        let id = (Some(self.link.name().into()), self.root.clone(), folder.path.clone());
        let pager = Pager::new(id, folder.version(), after.as_deref());
        let page = match pager.kept_page() {
            Some(page) => page,
            None => self.read_names(path, &folder.path, pager, part_ttl).await?,
        };

        let open = page.names.iter().filter(|(_, symlink)| *symlink != Symlink::Refused);
        let open: Vec<_> = open.map(|(name, _)| format!("./{}", name.name)).collect();
        let command: Vec<_> =
            ["describe", &folder.path].into_iter().chain(open.iter().map(String::as_str)).collect();
        let stat =
            if open.is_empty() { Vec::new() } else { FileStat::parse(&self.run_one(path, &command).await?) };
        let stat: HashMap<_, _> =
            stat.iter().filter_map(|it| Some((it.path.strip_prefix("./")?, it))).collect();
        Ok(page.describe(|name, symlink| {
            FileStat::describe(stat.get(name.as_str()).copied(), name, symlink != Symlink::No)
        }))
    }

    async fn read_names(
        &self,
        path: &str,
        folder: &str,
        mut pager: Pager,
        part_ttl: Duration,
    ) -> Result<Page> {
        let printed = self.run_one(path, &["entries", folder]).await?;
        let mut has_parts = false;
        let mut fields = fields(&printed).map(String::from_utf8_lossy);
        while let (Some(kind), Some(name), Some(link_target)) = (fields.next(), fields.next(), fields.next())
        {
            has_parts |= is_staged(&name);
            if !self.hides(&format!("{folder}/{name}")) {
                let symlink = match &*link_target {
                    "" => Symlink::No,
                    target if target == "/" || self.hides(target) => Symlink::Refused,
                    _ => Symlink::Followed,
                };
                pager.offer(kind == "d", name.into(), symlink);
            }
        }
        if has_parts {
            // Remove expired parts. Renaming a folder during an upload leaves one that nothing else tracks.
            let minutes = part_ttl.as_secs().div_ceil(60).to_string();
            let _ = self.run_one(path, &["expire", folder, &minutes]).await;
        }
        Ok(pager.finish())
    }

    pub async fn stat(&self, path: &str) -> Result<FileEntry> {
        let (stat, link) = self.resolve(path).await?;
        let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy().into();
        Ok(FileStat::describe(Some(&stat), name, link))
    }

    pub async fn find(&self, query: &str) -> Result<Vec<String>> {
        // The remote tools ignore case only for ASCII, and would read punctuation as a pattern. So they
        // search for the longest plain word, and `Finder` applies the whole query.
        let words = query.split(|letter: char| !letter.is_ascii_alphanumeric());
        let word = words.max_by_key(|word| word.len()).unwrap_or_default();
        let printed =
            self.run_one("", &["search", &word[..word.len().min(255)], SEARCH_SECONDS, SEARCH_BYTES]).await?;
        let mut finder = Finder::new(query);
        names(&printed).filter(|path| !self.hides(path)).for_each(|path| finder.offer(path));
        Ok(finder.found)
    }
}
