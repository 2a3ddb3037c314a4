//! Writes a file whole, or not at all.

use crate::read::Problem;
use std::{
    io::{self, Write},
    path::Path,
};
use tempfile::NamedTempFile;

/// Who may read a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readers {
    /// Those who may read any new file of the user's.
    Usual,
    /// Only its owner.
    Owner,
}

/// Puts the text in a file's place.
pub fn save(path: &Path, text: &str, readers: Readers) -> Result<(), Problem> {
    let file = write_beside(path, text, readers).map_err(|error| unwritable(path, &error))?;
    file.persist(path).map_err(|failed| unwritable(path, &failed.error))?;
    Ok(())
}

/// Makes a file, unless there is one already.
pub fn save_new(path: &Path, text: &str, readers: Readers) -> Result<(), Problem> {
    let file = write_beside(path, text, readers).map_err(|error| unwritable(path, &error))?;
    file.persist_noclobber(path).map_err(|failed| unwritable(path, &failed.error))?;
    Ok(())
}

fn write_beside(path: &Path, text: &str, readers: Readers) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    let mut file = match readers {
        Readers::Usual => tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?,
        Readers::Owner => NamedTempFile::new_in(folder)?,
    };
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// The problem with a file that could not be written.
pub fn unwritable(path: &Path, error: &io::Error) -> Problem {
    let message = match error.kind() {
        io::ErrorKind::AlreadyExists => "exists already, and is left as it is".to_owned(),
        kind => format!("cannot be written: {kind}"),
    };
    Problem::in_file(&path.display().to_string(), message)
}
