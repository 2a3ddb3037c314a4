//! The real kubectl and Helm, which `.ci/run` installs and puts on the PATH.

use std::process::Command;
use tempfile::TempDir;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/serve");

fn session(options: &[&str], script: &str) -> String {
    let home = TempDir::new().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_kadmit"));
    command.env("HOME", home.path()).args(["serve", "--authorization-mode=RBAC"]).args(options);
    command.env("KADMIT", env!("CARGO_BIN_EXE_kadmit"));
    let output = command.args(["--", &format!("{FIXTURES}/{script}")]).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{out}{err}");
    out
}

#[test]
#[ignore = "needs kubectl 1.34"]
fn kubectl_prints_what_it_does_against_a_real_server() {
    let real = std::fs::read_to_string(format!("{FIXTURES}/kubectl.txt")).unwrap();
    let own = session(&["--kubernetes-version=1.34"], "kubectl.sh");
    for (own, real) in own.split("$ kubectl").zip(real.split("$ kubectl")) {
        assert_eq!(own, real);
    }
    assert_eq!(own.len(), real.len());
}

#[test]
#[ignore = "needs kubectl 1.34 and Helm 4"]
fn helm_installs_upgrades_and_uninstalls_a_chart_with_a_hook() {
    let printed = session(&["--simulate-workloads"], "helm.sh");
    for text in
        ["STATUS: deployed", "Upgrade complete", r#"release "store" uninstalled"#, r#"namespace "shop" deleted"#]
    {
        assert!(printed.contains(text), "{printed}");
    }
}

#[test]
#[ignore = "needs kubectl"]
fn a_cluster_is_read_through_kubectl_and_its_dump_gives_the_same_verdicts() {
    let printed = session(&["--kubernetes-version=1.35", "--quiet"], "cluster.sh");
    assert!(printed.ends_with("all agree\n"), "{printed}");
}
