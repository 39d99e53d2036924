//! Encrypts and decrypts backups in the age format, with the passphrase or the keys that the user gives.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, ErrorKind, IsTerminal, Read},
    path::{Path, PathBuf},
};

use age::{
    DecryptError, Decryptor, Encryptor, Identity, IdentityFile, Recipient, scrypt, secrecy::SecretString,
};
use anyhow::{Context as _, Result, anyhow, bail, ensure};

use crate::store::ExportFile;

/// The first bytes of every age file.
const MAGIC: &[u8] = b"age-encryption.org/";
/// The base-2 logarithm of scrypt's cost. The library would choose it by timing, which weakens a backup
/// that is made on a busy machine, and can refuse one that is restored on a slow machine.
const WORK_FACTOR: u8 = 18;
/// A higher work factor would need over 4 GiB of memory.
const MAX_WORK_FACTOR: u8 = 22;
const MAX_PASSPHRASE: usize = 4096;

#[derive(clap::Args)]
pub struct Encryption {
    /// Encrypt with the passphrase on the first line of this file, instead of asking for one
    #[arg(long, value_name = "FILE", conflicts_with = "recipient")]
    passphrase_file: Option<PathBuf>,
    /// Encrypt to this age public key, instead of with a passphrase (may be repeated)
    #[arg(long, value_name = "KEY")]
    recipient: Vec<String>,
}

#[derive(Default, clap::Args)]
pub struct Decryption {
    /// Decrypt a backup with the passphrase on the first line of this file, instead of asking for it
    #[arg(long, value_name = "FILE", requires = "file", conflicts_with = "identity")]
    passphrase_file: Option<PathBuf>,
    /// Decrypt a backup with the private keys in this age identity file
    #[arg(long, value_name = "FILE", requires = "file")]
    identity: Option<PathBuf>,
}

impl Encryption {
    /// Returns `None` if the options give no passphrase or recipient and none is typed in a terminal.
    pub fn encryptor(&self) -> Result<Option<Encryptor>> {
        let recipients = match &self.passphrase_file {
            Some(file) => vec![passphrase_recipient(read_passphrase(file)?)],
            None if self.recipient.is_empty() && is_interactive() => {
                choose_passphrase()?.map(passphrase_recipient).into_iter().collect()
            }
            None => self.recipient.iter().map(|key| parse_recipient(key)).collect::<Result<_>>()?,
        };
        if recipients.is_empty() {
            return Ok(None);
        }
        let encryptor = Encryptor::with_recipients(recipients.iter().map(|it| &**it));
        encryptor.map(Some).map_err(|why| anyhow!("Cannot encrypt to these recipients together: {why}"))
    }
}

impl Decryption {
    /// Opens an export or a backup, encrypted or not.
    pub fn open(&self, path: &Path) -> Result<ExportFile> {
        let name = path.display();
        let mut file = ExportFile::open(path)?;
        if !file.reader.fill_buf().with_context(|| format!("Cannot read {name}"))?.starts_with(MAGIC) {
            return Ok(file);
        }
        let unusable = |error| match error {
            DecryptError::UnknownFormat => anyhow!("{name} has a newer age format. Upgrade Daymark."),
            DecryptError::ExcessiveWork { .. } => anyhow!("Decrypting {name} would take too much memory."),
            _ => anyhow!("{name} is encrypted, and is damaged or cut short."),
        };
        let decryptor = Decryptor::new_buffered(file.reader).map_err(unusable)?;
        let has_passphrase = decryptor.is_scrypt();
        let identities = match has_passphrase {
            true => vec![self.passphrase_identity(path)?],
            false => self.key_identities(path)?,
        };
        let plain = match decryptor.decrypt(identities.iter().map(|it| &**it as &dyn Identity)) {
            Err(DecryptError::DecryptionFailed | DecryptError::NoMatchingKeys) if has_passphrase => {
                bail!("That is not the passphrase of {name}.")
            }
            Err(DecryptError::NoMatchingKeys) => {
                bail!("{name} is not encrypted to any key in that identity file.")
            }
            decrypted => decrypted.map_err(unusable)?,
        };
        Ok(ExportFile {
            reader: Box::new(BufReader::new(Decrypted(plain))),
            path: file.path,
            size: file.size,
        })
    }

    fn passphrase_identity(&self, backup: &Path) -> Result<Box<dyn Identity + Send + Sync>> {
        let passphrase = match &self.passphrase_file {
            Some(file) => read_passphrase(file)?,
            None if is_interactive() => prompt("Passphrase of the backup: ")?.into(),
            None => bail!(
                "{} is encrypted with a passphrase. Give it with --passphrase-file, or run this in a terminal.",
                backup.display()
            ),
        };
        let mut identity = scrypt::Identity::new(passphrase);
        identity.set_max_work_factor(MAX_WORK_FACTOR);
        Ok(Box::new(identity))
    }

    fn key_identities(&self, backup: &Path) -> Result<Vec<Box<dyn Identity + Send + Sync>>> {
        let path = self.identity.as_ref().with_context(|| {
            format!(
                "{} is encrypted to a public key. Give its private key with --identity.",
                backup.display()
            )
        })?;
        let keys = File::open(path).and_then(|file| IdentityFile::from_buffer(BufReader::new(file)));
        Ok(keys.with_context(|| format!("Cannot read {}", path.display()))?.into_identities()?)
    }
}

/// Replaces the library's terse errors for a file that fails authentication part of the way through.
struct Decrypted<R>(R);

impl<R: Read> Read for Decrypted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::InvalidData | ErrorKind::UnexpectedEof => {
                io::Error::new(error.kind(), "the encrypted file is damaged or cut short")
            }
            _ => error,
        })
    }
}

fn is_interactive() -> bool {
    io::stdin().is_terminal()
}

fn prompt(question: &str) -> Result<String> {
    rpassword::prompt_password(question).context("Cannot ask for a passphrase. Use --passphrase-file")
}

fn choose_passphrase() -> Result<Option<SecretString>> {
    let passphrase = prompt("Passphrase for the backup (leave empty to save it unencrypted): ")?;
    if passphrase.is_empty() {
        return Ok(None);
    }
    ensure!(prompt("Repeat the passphrase: ")? == passphrase, "The passphrases differ. Nothing was saved.");
    Ok(Some(passphrase.into()))
}

/// Reads the first line, without its line ending or a byte order mark, so that typing it gives the same
/// passphrase.
fn read_passphrase(path: &Path) -> Result<SecretString> {
    let name = path.display();
    let mut line = String::new();
    let read = File::open(path)
        .and_then(|file| BufReader::new(file).take(2 * MAX_PASSPHRASE as u64).read_line(&mut line));
    read.with_context(|| format!("Cannot read a passphrase from {name}"))?;
    let passphrase = line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
    ensure!(!passphrase.is_empty(), "The first line of {name} is empty. Put the passphrase there.");
    ensure!(passphrase.len() <= MAX_PASSPHRASE, "The passphrase in {name} is over 4,096 bytes.");
    Ok(passphrase.to_owned().into())
}

fn passphrase_recipient(passphrase: SecretString) -> Box<dyn Recipient> {
    let mut recipient = scrypt::Recipient::new(passphrase);
    recipient.set_work_factor(WORK_FACTOR);
    Box::new(recipient)
}

/// The error does not quote `key`, which may be a private key given by mistake.
#[expect(deprecated, reason = "most keys that people have are X25519")]
fn parse_recipient(key: &str) -> Result<Box<dyn Recipient>> {
    if let Ok(recipient) = key.trim().parse::<age::x25519::Recipient>() {
        return Ok(Box::new(recipient));
    }
    match key.trim().parse::<age::pq::Recipient>() {
        Ok(recipient) => Ok(Box::new(recipient)),
        Err(_) => bail!("A --recipient must be a public key from `age-keygen`, which begins with age1."),
    }
}
