//! Keeps paths inside a local workspace, by its directory handle, and away from the host's own files.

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

/// Known by its inode too, since on some disks one file has many spellings.
struct Hidden {
    path: PathBuf,
    inode: Option<(u64, u64)>,
}

/// A name in a folder that is known to be inside.
pub struct Place {
    pub parent: Dir,
    pub name: OsString,
    /// From the workspace's root, with no link in its folders.
    real: PathBuf,
}

fn inode(path: &Path) -> Option<(u64, u64)> {
    path.symlink_metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// With links resolved as far as it exists.
pub fn settle(path: &Path) -> PathBuf {
    let known = path
        .ancestors()
        .find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
    known.unwrap_or(path.into()).components().collect()
}

pub fn private() -> io::Error {
    io::Error::other(
        Code::Forbidden.because("That is Daymark's own data or config, which no device can reach."),
    )
}

impl Confined {
    pub fn open(root: &Path, hidden: &[PathBuf]) -> io::Result<Self> {
        if root.canonicalize()? != root {
            return Err(ErrorKind::NotFound.into());
        }
        let hidden =
            hidden.iter().map(|path| settle(path)).map(|path| Hidden { inode: inode(&path), path }).collect();
        Ok(Self {
            dir: Dir::open_ambient_dir(root, cap_std::ambient_authority())?,
            root: root.into(),
            hidden,
        })
    }

    /// By its spelling alone, for paths that the disk itself has listed.
    pub fn hides(&self, path: &Path) -> bool {
        let absolute = self.root.join(path);
        self.hidden.iter().any(|hidden| absolute.starts_with(&hidden.path))
            || is_staged(&path.to_string_lossy())
    }

    /// Where a path ends up, through every link, if something is there.
    pub fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        let real = self.dir.canonicalize(Path::new(".").join(relative(path).map_err(io::Error::other)?))?;
        self.admit(&real).map(|()| real)
    }

    /// The name itself, even if it is a link or nothing yet.
    pub fn entry(&self, path: &str) -> io::Result<Place> {
        let path = relative(path).map_err(io::Error::other)?;
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        self.place(self.resolve(folder)?.join(name))
    }

    /// Where to write so that a link to the file stays a link.
    pub fn target(&self, path: &str) -> io::Result<Place> {
        match self.resolve(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => self.entry(path),
            real => self.place(real?),
        }
    }

    /// For moving or removing, which takes along all that is inside, and for a move's destination.
    pub fn whole(&self, path: &str) -> io::Result<Place> {
        let place = self.entry(path)?;
        let absolute = self.root.join(&place.real);
        let same =
            |above: &Path| above == absolute || inode(above).is_some_and(|it| Some(it) == inode(&absolute));
        if self.hidden.iter().any(|hidden| hidden.path.ancestors().any(same)) {
            Err(private())
        } else {
            Ok(place)
        }
    }

    fn place(&self, real: PathBuf) -> io::Result<Place> {
        self.admit(&real)?;
        let name = real.file_name().ok_or_else(|| io::Error::other("it is the workspace itself"))?.into();
        Ok(Place {
            parent: self.dir.open_dir(Path::new(".").join(&real).parent().unwrap_or(".".as_ref()))?,
            name,
            real,
        })
    }

    fn admit(&self, real: &Path) -> io::Result<()> {
        let is_hidden = |above: &Path| {
            inode(above).is_some_and(|it| self.hidden.iter().any(|hidden| hidden.inode == Some(it)))
        };
        if self.hides(real) || self.root.join(real).ancestors().any(is_hidden) {
            Err(private())
        } else {
            Ok(())
        }
    }
}
