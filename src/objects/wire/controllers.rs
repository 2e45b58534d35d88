//! The kinds that own or guard pods.

use super::meta::{Conditions, Metadata};
use super::pod::Template;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

lenient! {
    struct Job { metadata: Metadata, spec: JobSpec, status: JobStatus }
    struct JobSpec { template: Template, suspend: bool, parallelism: Option<i64>, ttl_seconds_after_finished: Option<i64> }
    struct JobStatus { conditions: Conditions, succeeded: i64 }

    /// A Deployment, ReplicaSet, StatefulSet or DaemonSet. The API group `apps` gives each of these fields one meaning.
    struct Workload { metadata: Metadata, spec: WorkloadSpec, status: WorkloadStatus }
    struct WorkloadSpec { replicas: Option<i64>, strategy: Strategy, pod_management_policy: String, template: Template }
    struct Strategy { r#type: String, rolling_update: RollingUpdate }
    struct RollingUpdate { max_surge: Option<IntOrString> }
    struct WorkloadStatus {
        conditions: Conditions,
        desired_number_scheduled: Option<i64>,
        updated_number_scheduled: i64,
        current_revision: String,
        update_revision: String,
    }

    /// A PodDisruptionBudget.
    struct Budget { metadata: Metadata, spec: BudgetSpec, status: BudgetStatus }
    struct BudgetSpec {
        selector: Option<LabelSelector>,
        min_available: Option<IntOrString>,
        max_unavailable: Option<IntOrString>,
        unhealthy_pod_eviction_policy: String,
    }
    struct BudgetStatus {
        conditions: Conditions,
        disruptions_allowed: i64,
        expected_pods: i64,
        current_healthy: i64,
        desired_healthy: i64,
    }
}
