//! A container's mounts and block devices.
//!
//! Upstream: `pkg/apis/core/validation`.

use super::spec::PodContext;
use crate::{
    check::{FieldCheck, Seen},
    formats,
};
use kadmit_api::{field::Path, views::core_v1::*};

pub(super) fn validate(container: Container, pod: &PodContext, container_at: Path, check: &mut FieldCheck) {
    let list_at = container_at.child("volumeMounts");
    let devices = container.volume_devices();
    let device_names: Seen<&str> = devices.iter().map(VolumeDevice::name).collect();
    let device_paths: Seen<&str> = devices.iter().map(VolumeDevice::device_path).collect();
    let mut paths = Seen::new();
    for (index, mount) in container.volume_mounts().iter().enumerate() {
        let at = list_at.index(index);
        let name = mount.name();
        let path = mount.mount_path();
        check.given(at.child("name"), name);
        if !pod.volumes.contains(name) {
            check.not_found(at.child("name"), name);
        }
        check.given(at.child("mountPath"), path);
        if paths.repeats(path) {
            check.invalid(at.child("mountPath"), path, "must be unique");
        }
        if device_names.contains(name) {
            check.invalid(at.child("name"), name, "must not already exist in volumeDevices");
        }
        if device_paths.contains(path) {
            check.invalid(at.child("mountPath"), path, "must not already exist as a path in volumeDevices");
        }
        // Upstream leaves the index out of most of the paths from here on.
        check.optional_format(list_at.child("subPath"), mount.sub_path(), formats::descending_path);
        if !mount.sub_path_expr().is_empty() && !mount.sub_path().is_empty() {
            check.invalid(
                at.child("subPathExpr"),
                mount.sub_path_expr(),
                "subPathExpr and subPath are mutually exclusive",
            );
        }
        check.optional_format(list_at.child("subPathExpr"), mount.sub_path_expr(), formats::descending_path);
        propagation(mount, container, list_at, check);
    }
    block_devices(container, pod, container_at, check);
}

fn propagation(mount: VolumeMount, container: Container, list_at: Path, check: &mut FieldCheck) {
    let at = list_at.child("mountPropagation");
    let mode = mount.mount_propagation();
    check.one_of(at, mode, &["Bidirectional", "HostToContainer", "None"]);
    if mode == Some("Bidirectional") && container.security_context().privileged() != Some(true) {
        check.forbidden(at, "Bidirectional mount propagation is available only to privileged containers");
    }
    let at = list_at.child("recursiveReadOnly");
    check.one_of(at, mount.recursive_read_only(), &["Disabled", "Enabled", "IfPossible"]);
    if matches!(mount.recursive_read_only(), Some("Enabled" | "IfPossible")) {
        if !mount.read_only() {
            check.forbidden(at, "may only be specified when readOnly is true");
        }
        if mode.is_some_and(|mode| mode != "None") {
            check.forbidden(at, "may only be specified when mountPropagation is None or not specified");
        }
    }
}

fn block_devices(container: Container, pod: &PodContext, at: Path, check: &mut FieldCheck) {
    if container.volume_devices().is_empty() {
        return;
    }
    let mount_names: Seen<&str> = container.volume_mounts().iter().map(VolumeMount::name).collect();
    let mount_paths: Seen<&str> = container.volume_mounts().iter().map(VolumeMount::mount_path).collect();
    let mut names = Seen::new();
    let mut paths = Seen::new();
    for (index, device) in container.volume_devices().iter().enumerate() {
        let at = at.item("volumeDevices", index);
        let name = device.name();
        let path = device.device_path();
        let name_at = at.child("name");
        let path_at = at.child("devicePath");
        check.given(name_at, name);
        if !name.is_empty() && names.repeats(name) {
            check.invalid(name_at, name, "must be unique");
        }
        if !pod.volumes.contains(name) {
            check.not_found(name_at, name);
        } else if pod.file_volumes.contains(name) {
            check.invalid(
                name_at,
                name,
                "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode",
            );
        }
        check.given(path_at, path);
        if !formats::no_backsteps(path).is_empty() {
            check.invalid(path_at, path, "can not contain backsteps ('..')");
        } else if paths.repeats(path) {
            check.invalid(path_at, path, "must be unique");
        }
        if mount_names.contains(name) {
            check.invalid(name_at, name, "must not already exist in volumeMounts");
        }
        if mount_paths.contains(path) {
            check.invalid(path_at, path, "must not already exist as a path in volumeMounts");
        }
    }
}
