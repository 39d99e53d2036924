//! Confines paths to a local workspace through its directory handle, and hides the host's own files.

use std::{
    ffi::OsString,
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use cap_std::fs::Dir;

use super::{is_staged, relative};
use crate::protocol::Code;

pub struct Confined {
    pub dir: Dir,
    pub root: PathBuf,
    /// The data folder and the config file.
    hidden: Vec<Hidden>,
}

/// A hidden path. It is also matched by inode, because some disks accept many spellings of one name.
struct Hidden {
    path: PathBuf,
    inode: Option<(u64, u64)>,
}

/// A name in a folder that is known to be inside the workspace.
pub struct Entry {
    pub parent: Dir,
    pub name: OsString,
    /// The path from the workspace's root, with no symlink among its folders.
    real: PathBuf,
}

fn inode(path: &Path) -> Option<(u64, u64)> {
    path.symlink_metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// Resolves symlinks in the part of `path` that exists, and keeps the rest.
pub fn canonicalize_existing(path: &Path) -> PathBuf {
    let known = path
        .ancestors()
        .find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
    known.unwrap_or(path.into()).components().collect()
}

pub fn hidden_error() -> io::Error {
    io::Error::other(
        Code::Forbidden.because("That is Daymark's own data or config, which no device can reach."),
    )
}

impl Confined {
    pub fn open(root: &Path, hidden: &[PathBuf]) -> io::Result<Self> {
        if root.canonicalize()? != root {
            return Err(ErrorKind::NotFound.into());
        }
        let hidden = hidden
            .iter()
            .map(|path| canonicalize_existing(path))
            .map(|path| Hidden { inode: inode(&path), path })
            .collect();
        Ok(Self {
            dir: Dir::open_ambient_dir(root, cap_std::ambient_authority())?,
            root: root.into(),
            hidden,
        })
    }

    /// Whether a path is hidden, judged by its text alone. Use it only for paths from a directory listing.
    pub fn hides(&self, path: &Path) -> bool {
        let absolute = self.root.join(path);
        self.hidden.iter().any(|hidden| absolute.starts_with(&hidden.path))
            || is_staged(&path.to_string_lossy())
    }

    /// Resolves an existing path through all symlinks.
    pub fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        let real = self.dir.canonicalize(Path::new(".").join(relative(path).map_err(io::Error::other)?))?;
        self.check_visible(&real).map(|()| real)
    }

    /// Locates a directory entry without following it. The entry may be a symlink, or may not exist yet.
    pub fn entry(&self, path: &str) -> io::Result<Entry> {
        let path = relative(path).map_err(io::Error::other)?;
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        self.place(self.resolve(folder)?.join(name))
    }

    /// Locates the file to write, following a symlink so that the symlink is preserved.
    pub fn target(&self, path: &str) -> io::Result<Entry> {
        match self.resolve(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => self.entry(path),
            real => self.place(real?),
        }
    }

    /// Like `entry`, but also fails if a hidden path is inside. Used for deleting, and for both ends of
    /// a move.
    pub fn subtree(&self, path: &str) -> io::Result<Entry> {
        let place = self.entry(path)?;
        let absolute = self.root.join(&place.real);
        let same =
            |above: &Path| above == absolute || inode(above).is_some_and(|it| Some(it) == inode(&absolute));
        if self.hidden.iter().any(|hidden| hidden.path.ancestors().any(same)) {
            Err(hidden_error())
        } else {
            Ok(place)
        }
    }

    fn place(&self, real: PathBuf) -> io::Result<Entry> {
        self.check_visible(&real)?;
        let name = real.file_name().ok_or_else(|| io::Error::other("it is the workspace itself"))?.into();
        Ok(Entry {
            parent: self.dir.open_dir(Path::new(".").join(&real).parent().unwrap_or(".".as_ref()))?,
            name,
            real,
        })
    }

    fn check_visible(&self, real: &Path) -> io::Result<()> {
        let is_hidden = |above: &Path| {
            inode(above).is_some_and(|it| self.hidden.iter().any(|hidden| hidden.inode == Some(it)))
        };
        if self.hides(real) || self.root.join(real).ancestors().any(is_hidden) {
            Err(hidden_error())
        } else {
            Ok(())
        }
    }
}
