//! The folder that `KUBEBUILDER_ASSETS` names.

use super::Args;
use crate::cli::{console, serve::printer::Destination};
use kadmit_report::Output;
use kadmit_scenario::{read::Problem, unwritable};
use std::{
    env,
    fs::{self, File, Permissions},
    io::{self, Read, Write},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, absolute},
};
use tempfile::NamedTempFile;

const FIRST_LINES: &str = "#!/bin/sh\n# Made by kadmit envtest.\n";

pub(super) fn write(folder: &Path, args: &Args) -> Result<(), Problem> {
    let folder = absolute(folder).map_err(|error| unwritable(folder, &error))?;
    let kadmit = env::current_exe().map_err(|error| Problem::new(format!("cannot find kadmit itself: {error}")))?;
    let scripts = [("etcd", Vec::new()), ("kube-apiserver", server_options(args)?)];
    for (program, _) in &scripts {
        check_replaceable(&folder.join(program))?;
    }

    fs::create_dir_all(&folder).map_err(|error| unwritable(&folder, &error))?;
    if let Some(file) = &args.trace_file {
        // No one sees the error of a server that envtest has started.
        Destination::file(file)?;
    }
    for (program, options) in scripts {
        let mut words = vec![quoted(&kadmit)?, "envtest".to_owned(), format!("--run-as={program}")];
        words.extend(options);
        let script = format!("{FIRST_LINES}exec {} -- \"$@\"\n", words.join(" "));
        let path = folder.join(program);
        save_script(&path, &script).map_err(|error| unwritable(&path, &error))?;
    }
    link_kubectl(&folder)?;

    console::print(Output::text(format!("export KUBEBUILDER_ASSETS={}\n", quoted(&folder)?)))
}

/// As words of a shell's command.
fn server_options(args: &Args) -> Result<Vec<String>, Problem> {
    let mut options = vec![format!("--kubernetes-version={}", args.kubernetes_version)];
    if let Some(file) = &args.trace_file {
        let file = absolute(file).map_err(|error| unwritable(file, &error))?;
        options.push(format!("--trace-file={}", quoted(&file)?));
    }
    let switches =
        [("--trace", args.trace), ("--quiet", args.quiet), ("--show-secrets", console::secrets().are_shown())];
    for (switch, is_given) in switches {
        if is_given {
            options.push(switch.to_owned());
        }
    }
    Ok(options)
}

fn quoted(path: &Path) -> Result<String, Problem> {
    match path.to_str().map(shlex::try_quote) {
        Some(Ok(word)) => Ok(word.into_owned()),
        _ => Err(Problem::new(format!("the path {} is not UTF-8", path.display()))),
    }
}

/// The folder may be the one that holds the real programs.
fn check_replaceable(path: &Path) -> Result<(), Problem> {
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    let mut start = [0; FIRST_LINES.len()];
    let is_read = File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    if is_read && start == FIRST_LINES.as_bytes() {
        return Ok(());
    }
    let problem = Problem::in_file(&path.to_string_lossy(), "exists already, and kadmit did not write it");
    Err(problem.hint("name another folder"))
}

/// A suite that is running sees the old script or the new one, and never a part.
fn save_script(path: &Path, script: &str) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(script.as_bytes())?;
    file.as_file().set_permissions(Permissions::from_mode(0o755))?;
    Ok(file.into_temp_path().persist(path)?)
}

/// The few suites that run kubectl look for it in the same folder.
fn link_kubectl(folder: &Path) -> Result<(), Problem> {
    let link = folder.join("kubectl");
    if link.symlink_metadata().is_ok() {
        return Ok(());
    }
    for place in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        let kubectl = place.join("kubectl");
        if kubectl.is_absolute() && kubectl.is_file() {
            return symlink(kubectl, &link).map_err(|error| unwritable(&link, &error));
        }
    }
    Ok(())
}
