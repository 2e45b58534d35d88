//! The fields that are read off the API's JSON; all others are skipped unparsed.
//!
//! One shape serves every kind, so that a mixed `List` is read in a single pass.

use super::{Labels, Taint};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::Deserialize;
use serde::de::IgnoredAny;

macro_rules! lenient {
    ($(struct $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $($(#[$attribute])* pub $field: $type),* }
    )*};
}

lenient! {
    struct Wire { kind: String, metadata: Metadata, spec: Spec, status: Status, data: Option<Labels> }
    struct Metadata {
        name: String,
        namespace: String,
        uid: String,
        resource_version: String,
        labels: Option<Labels>,
        annotations: Option<Labels>,
        creation_timestamp: Option<Timestamp>,
        deletion_timestamp: Option<Timestamp>,
        owner_references: Option<Vec<OwnerReference>>,
        managed_fields: Option<Vec<FieldManager>>,
    }
    struct FieldManager { manager: String, fields_v1: ManagedFields }
    struct ManagedFields { #[serde(rename = "f:spec")] spec: ManagedSpec, #[serde(rename = "f:metadata")] metadata: ManagedMetadata }
    struct ManagedSpec { #[serde(rename = "f:unschedulable")] unschedulable: Option<IgnoredAny> }
    struct ManagedMetadata { #[serde(rename = "f:annotations")] annotations: ManagedAnnotations }
    struct ManagedAnnotations { #[serde(rename = "f:nodeturn/cordoned-by")] cordon_mark: Option<IgnoredAny> }
    struct OwnerReference { api_version: String, kind: String, name: String, controller: Option<bool> }
    struct Spec {
        unschedulable: bool,
        taints: Option<Vec<Taint>>,
        node_name: String,
        volumes: Option<Vec<Volume>>,
        containers: Option<Vec<Container>>,
        template: Option<Box<Template>>,
        suspend: bool,
        parallelism: Option<i64>,
        ttl_seconds_after_finished: Option<i64>,
        selector: Option<LabelSelector>,
        min_available: Option<IntOrString>,
        max_unavailable: Option<IntOrString>,
        unhealthy_pod_eviction_policy: Option<String>,
        holder_identity: Option<String>,
        renew_time: Option<Timestamp>,
        replicas: Option<i64>,
    }
    struct Template { spec: Spec }
    struct Volume { empty_dir: Option<IgnoredAny>, secret: Option<SecretVolume> }
    struct SecretVolume { secret_name: String }
    struct Container { name: String, image: String }
    struct Status {
        conditions: Option<Vec<Condition>>,
        node_info: NodeInfo,
        images: Option<Vec<NodeImage>>,
        phase: String,
        reason: String,
        message: String,
        init_container_statuses: Option<Vec<ContainerStatus>>,
        container_statuses: Option<Vec<ContainerStatus>>,
        desired_number_scheduled: Option<i64>,
        succeeded: i64,
        disruptions_allowed: i64,
        expected_pods: i64,
    }
    struct Condition { r#type: String, status: String, reason: String, message: String }
    struct NodeInfo { kubelet_version: String, #[serde(rename = "bootID")] boot_id: String }
    struct NodeImage { names: Option<Vec<String>> }
    struct ContainerStatus { #[serde(rename = "imageID")] image_id: String, ready: bool, restart_count: u32, state: ContainerState }
    struct ContainerState { waiting: Option<StateDetail>, running: Option<Running>, terminated: Option<StateDetail> }
    struct Running { started_at: Option<Timestamp> }
    struct StateDetail { reason: String, message: String, exit_code: i32 }
}

impl Status {
    pub(super) fn condition(&self, kind: &str, status: &str) -> Option<&Condition> {
        self.conditions.iter().flatten().find(|c| c.r#type == kind && c.status == status)
    }
}

impl OwnerReference {
    pub(super) fn is_custom_resource(&self) -> bool {
        !["v1", "apps/v1", "batch/v1"].contains(&self.api_version.as_str())
    }
}

impl Metadata {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.as_ref()?.get(key)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.as_ref()?.get(key)
    }

    /// The node that an upgrade Job or its pod is meant for.
    pub(super) fn target_node(&self) -> Option<&str> {
        self.annotation(super::keys::FULL_NODE_NAME).or(self.label(super::keys::NODE))
    }
}
