//! The hidden folder in which a file is written before it replaces its target. The folder is beside the
//! target, so placing the file is a rename. It has its own `.gitignore`, so git never adds its contents.
//! `ssh/staging.sh` does the same on a remote machine.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, BufReader, Read, Write},
    os::unix::fs::MetadataExt,
    path::Path,
    time::Duration,
};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use tempfile::TempDir;
use uuid::Uuid;

use super::{
    Replacing,
    disk::{digest, open_file, rename_new, sync},
};
use crate::{
    protocol::{Code, Failure},
    store::flush,
};

/// The new content.
const PART: &str = "new.part";
/// Used while replacing a file with hard links: a copy of its old content, a hard link to its inode, and a
/// hard link to the part.
const OLD: &str = "old";
const LINKED: &str = "linked";
const NEXT: &str = "next";
const IGNORE: &str = ".gitignore";

pub fn folder_name(id: Uuid) -> String {
    format!(".daymark-{id}.tmp")
}

/// The id in the name of a staging folder, or of a bare part that an earlier version left.
pub fn id_of(name: &str) -> Option<Uuid> {
    let rest = name.strip_prefix(".daymark-")?;
    Uuid::try_parse(rest.strip_suffix(".tmp").or_else(|| rest.strip_suffix(".part"))?).ok()
}

/// A temporary folder inside `parent` that git ignores, for a file that a command writes in one go.
pub fn ignored_temp_dir(parent: &Path) -> io::Result<TempDir> {
    let folder =
        tempfile::Builder::new().prefix(&folder_name(Uuid::new_v4())).rand_bytes(0).tempdir_in(parent)?;
    hide_from_git(&Dir::open_ambient_dir(&folder, cap_std::ambient_authority())?)?;
    Ok(folder)
}

/// Makes git ignore a folder and all that is put in it.
fn hide_from_git(dir: &Dir) -> io::Result<()> {
    if dir.is_file(IGNORE) {
        return Ok(());
    }
    // Git would add an ignore file that is still empty. It never looks in `.git`, so write the file there.
    dir.create_dir_all(".git")?;
    let mut file = dir.create(".git/ignore")?.into_std();
    file.write_all(b"*\n")?;
    flush::data(&file)?;
    dir.rename(".git/ignore", dir, IGNORE)?;
    dir.remove_dir(".git")
}

pub fn stale_links_failure() -> Failure {
    Code::Internal.because(
        "The file has its new content, but its other hard links could not be written. \
         Check that the disk has room: Daymark will try them again.",
    )
}

pub struct Staging {
    parent: Dir,
    name: String,
    dir: Dir,
}

impl Staging {
    /// Creates the folder if it does not exist.
    pub fn create(parent: &Dir, id: Uuid) -> io::Result<Self> {
        let name = folder_name(id);
        parent.create_dir_all(&name)?;
        let dir = parent.open_dir(&name)?;
        hide_from_git(&dir)?;
        sync(parent)?;
        Ok(Self { parent: parent.try_clone()?, name, dir })
    }

    pub fn open(parent: &Dir, id: Uuid) -> io::Result<Self> {
        // An upload that an earlier version began has its part directly beside the target.
        let bare = format!(".daymark-{id}.part");
        if parent.is_file(&bare) {
            let staging = Self::create(parent, id)?;
            parent.rename(bare, &staging.dir, PART)?;
            sync(&staging.dir)?;
            return Ok(staging);
        }
        let name = folder_name(id);
        Ok(Self { parent: parent.try_clone()?, dir: parent.open_dir(&name)?, name })
    }

    /// Creates an empty part with this mode, unless the part exists.
    pub fn begin_part(&self, mode: u32) -> io::Result<()> {
        self.dir.open_with(PART, OpenOptions::new().write(true).create(true).mode(mode))?;
        sync(&self.dir)
    }

    pub fn read_part(&self) -> io::Result<File> {
        open_file(&self.dir, PART)
    }

    pub fn write_part(&self) -> io::Result<File> {
        writable(&self.dir, PART.as_ref())
    }

    /// Whether `place` was interrupted. The part may then share the target's inode, and any later edits.
    pub fn was_being_placed(&self) -> bool {
        let part = self.read_part().and_then(|part| part.metadata());
        self.dir.is_file(LINKED) || part.is_ok_and(|part| part.nlink() > 1)
    }

    /// How long ago the part was last written.
    pub fn age(&self) -> Option<Duration> {
        let metadata = self.dir.metadata(PART).or_else(|_| self.dir.dir_metadata()).ok()?;
        metadata.modified().ok()?.into_std().elapsed().ok()
    }

    /// Durably replaces `target` with the part, keeping its mode and hard links, and removes the folder.
    /// Returns false, with nothing changed, if the target does not have the digest that `over` requires.
    pub fn place(self, target: &OsStr, over: Replacing) -> io::Result<bool> {
        let placed = self.recover(Some(target))? || self.replace(target, over)?;
        if placed {
            sync(&self.parent)?;
            // If this fails, the folder is removed when it expires.
            let _ = self.remove(Some(target));
        }
        Ok(placed)
    }

    /// Removes the folder, after finishing a replacement that was interrupted.
    pub fn remove(self, target: Option<&OsStr>) -> io::Result<()> {
        self.recover(target)?;
        // Remove these before the ignore file, so that git never sees them.
        for name in [PART, OLD, NEXT] {
            let _ = self.dir.remove_file(name);
        }
        // Retry once, because the last write of a cancelled upload can recreate the part meanwhile.
        self.parent.remove_dir_all(&self.name).or_else(|_| self.parent.remove_dir_all(&self.name))
    }

    fn replace(&self, target: &OsStr, over: Replacing) -> io::Result<bool> {
        let part = self.read_part()?;
        let expected = match over {
            Replacing::Nothing => {
                return rename_new(&self.dir, PART.as_ref(), &self.parent, target).map(|()| true);
            }
            Replacing::Anything => None,
            Replacing::Only(expected) => Some(expected),
        };
        let mut has_links = false;
        if let Ok(old) = open_file(&self.parent, target).and_then(|old| old.metadata()) {
            if expected.is_some() && old.permissions().readonly() {
                return Err(rustix::io::Errno::ACCESS.into());
            }
            // Only root may change the owner, and other users usually own the file already.
            let _ = std::os::unix::fs::fchown(&part, Some(old.uid()), Some(old.gid()));
            part.set_permissions(old.permissions())?;
            // Like `cp -f`, a copy replaces a file that it cannot write, such as a program that is running.
            has_links = old.nlink() > 1 && (expected.is_some() || writable(&self.parent, target).is_ok());
        }
        if has_links {
            self.back_up(target)?;
        }
        if let Some(expected) = expected
            && digest(open_file(&self.parent, target)?)? != expected
        {
            return Ok(false);
        }
        if has_links {
            self.replace_linked(target)?;
        } else {
            self.dir.rename(PART, &self.parent, target)?;
        }
        Ok(true)
    }

    fn back_up(&self, target: &OsStr) -> io::Result<()> {
        writable(&self.parent, target)?;
        self.dir.open_with(OLD, OpenOptions::new().write(true).create(true).mode(0o600))?;
        overwrite(open_file(&self.parent, target)?, writable(&self.dir, OLD.as_ref())?)?;
        self.parent.hard_link(target, &self.dir, LINKED)?;
        sync(&self.dir)
    }

    /// Replaces a file with hard links, whose shared inode must be written in place. To keep the target from
    /// being half written, its name points to the part until the inode has the new content.
    fn replace_linked(&self, target: &OsStr) -> io::Result<()> {
        self.dir.hard_link(PART, &self.dir, NEXT)?;
        self.dir.rename(NEXT, &self.parent, target)?;
        sync(&self.parent)?;
        let Err(error) = self.fill_linked(PART) else { return self.restore_link(Some(target), PART) };
        self.fill_linked(OLD).map_err(|_| io::Error::other(stale_links_failure()))?;
        self.restore_link(Some(target), OLD)?;
        Err(error)
    }

    fn fill_linked(&self, source: &str) -> io::Result<()> {
        overwrite(open_file(&self.dir, source)?, writable(&self.dir, LINKED.as_ref())?)
    }

    /// Points the target's name back at the original inode, unless either was replaced or written meanwhile.
    fn restore_link(&self, target: Option<&OsStr>, source: &str) -> io::Result<()> {
        let is_whole = self.holds(source)?;
        match target.filter(|target| is_whole && self.is_target(PART, target)) {
            Some(target) => self.dir.rename(LINKED, &self.parent, target)?,
            None => self.dir.remove_file(LINKED)?,
        }
        sync(&self.parent)
    }

    /// Finishes `replace_linked` after a crash. Returns whether the part had taken the target's place.
    fn recover(&self, target: Option<&OsStr>) -> io::Result<bool> {
        if !self.dir.is_file(LINKED) {
            return Ok(false);
        }
        let _ = self.dir.remove_file(NEXT);
        let had_not_begun = target.is_some_and(|target| self.is_target(LINKED, target))
            || (self.read_part()?.metadata()?.nlink() == 1 && self.holds(OLD)?);
        if had_not_begun {
            return self.dir.remove_file(LINKED).map(|()| false);
        }
        if self.is_half_written()? {
            self.fill_linked(PART).map_err(|_| io::Error::other(stale_links_failure()))?;
        }
        self.restore_link(target, PART).map(|()| true)
    }

    /// Whether each byte of the inode is the old byte, the new byte, or a zero left by a power cut.
    /// Any other byte comes from a later edit, which must be kept.
    fn is_half_written(&self) -> io::Result<bool> {
        let linked = open_file(&self.dir, LINKED)?;
        let old = open_file(&self.dir, OLD)?;
        let new = self.read_part()?;
        if linked.metadata()?.len() < old.metadata()?.len().min(new.metadata()?.len()) {
            return Ok(false);
        }
        let mut old = BufReader::new(old).bytes();
        let mut new = BufReader::new(new).bytes();
        for byte in BufReader::new(linked).bytes() {
            if ![old.next().transpose()?, new.next().transpose()?, Some(0)].contains(&Some(byte?)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the inode has the content of `source`.
    fn holds(&self, source: &str) -> io::Result<bool> {
        Ok(digest(open_file(&self.dir, LINKED)?)? == digest(open_file(&self.dir, source)?)?)
    }

    fn is_target(&self, name: &str, target: &OsStr) -> bool {
        let inode = |dir: &Dir, name: &OsStr| {
            dir.symlink_metadata(name).ok().map(|it| cap_std::fs::MetadataExt::ino(&it))
        };
        inode(&self.dir, name.as_ref()).is_some_and(|own| Some(own) == inode(&self.parent, target))
    }
}

fn writable(dir: &Dir, name: &OsStr) -> io::Result<File> {
    Ok(dir.open_with(name, OpenOptions::new().write(true))?.into_std())
}

/// Overwrites in place and truncates last. The file keeps its blocks, so its old content fits on a full disk.
fn overwrite(mut source: File, mut file: File) -> io::Result<()> {
    let length = io::copy(&mut source, &mut file)?;
    file.set_len(length)?;
    flush::all(&file)
}
