//! How a release is checked.

use kadmit_install::Installer;

/// How a release is checked.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// Who installs it.
    pub installer: Installer,
    /// Whether every response has a trace.
    pub traced: bool,
    /// The objects whose traces are to be shown, as `KIND/NAME`, or `*` for every one.
    pub explained: Vec<String>,
    /// Whether those objects are shown with the author of each line, in place of their stages.
    pub shows_blame: bool,
    /// The webhooks that are taken to allow all that they are not asked about, or `*` for every one.
    pub assumed_allowed: Vec<String>,
    /// Whether a note, or anything that kadmit cannot tell, fails the check.
    pub strict: bool,
    /// Whether a warning fails it.
    pub fails_on_warnings: bool,
}
