//! The hash and the Job, which must be interchangeable with system-upgrade-controller's.

use crate::prelude::*;

const EVERY_FIELD: &str = include_str!("../fixtures/every-field.yaml");

fn hash(text: &str) -> Value {
    render(text, &[]).exits(0).json()["items"][0]["metadata"]["labels"]["plan.upgrade.cattle.io/os"].clone()
}

#[test]
fn the_hash_is_of_the_version_the_account_and_the_secrets_alone() {
    // printf v2-a1upgrader | sha224sum
    let fields = "version: v2+a1\nserviceAccountName: upgrader";
    assert_eq!(hash(&plan_text(fields)), "426f7c7f391c5d5f43c5609a4d98255a099e5dbf10ed5b706f3fa121");
    assert_eq!(
        hash(&plan_text(&format!("{fields}\nupgrade: {{image: other}}\nsecrets: [{{name: s, ignoreUpdates: true}}]"))),
        "426f7c7f391c5d5f43c5609a4d98255a099e5dbf10ed5b706f3fa121"
    );
    // `kubectl create secret generic s --type=Opaque --from-literal=k=v --append-hash` appends f9fm229cgt.
    let secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: v}}";
    assert_eq!(
        hash(&(plan_text(&format!("{fields}\nsecrets: [{{name: s}}]")) + secret)),
        "621de5dc40b38a3fd5329310e8144f8f800a0a818d74878d30a0e253"
    );
}

#[test]
fn without_its_hashed_secret_nothing_is_rendered() {
    render(plan_text("secrets: [{name: s}]"), &[]).exits(3).says("needs the Secret s");
}

#[test]
fn every_field_reaches_the_job() {
    let jobs = render(EVERY_FIELD, &["--job-retries", "5", "--image-pull-policy", "Always"]).exits(0).json();
    let [prepare, upgrade] = [0, 1].map(|index| jobs["items"][index].clone());
    let hash = &upgrade["metadata"]["labels"]["plan.upgrade.cattle.io/everything"];
    let metadata = json!({"annotations": {"ticket": "kept"}, "labels": {
        "owner": "storage", "plan.upgrade.cattle.io/everything": hash, "upgrade.cattle.io/controller": "nodeturn",
        "upgrade.cattle.io/exclusive": "true", "upgrade.cattle.io/node": "worker-1", "upgrade.cattle.io/plan": "everything",
        "upgrade.cattle.io/version": "9.10-build",
    }});
    let (spec, pod) = (&upgrade["spec"], &upgrade["spec"]["template"]["spec"]);
    assert_eq!(spec["template"]["metadata"], metadata);
    assert_eq!(
        json!([spec["backoffLimit"], spec["activeDeadlineSeconds"], spec["podReplacementPolicy"]]),
        json!([5, null, "Failed"])
    );
    assert_eq!(
        json!([
            pod["serviceAccountName"],
            pod["priorityClassName"],
            pod["imagePullSecrets"][0]["name"],
            pod["tolerations"][1]["key"],
            pod["hostPID"]
        ]),
        json!(["upgrader", "system-node-critical", "mirror", "dedicated", true])
    );
    let rule = "requiredDuringSchedulingIgnoredDuringExecution";
    assert_eq!(
        pod["affinity"]["podAntiAffinity"][rule][0]["labelSelector"]["matchExpressions"][0]["key"],
        "upgrade.cattle.io/exclusive"
    );
    assert_eq!(
        pod["affinity"]["nodeAffinity"][rule]["nodeSelectorTerms"][0]["matchFields"][0]["values"],
        json!(["worker-1"])
    );
    assert_eq!(pod["volumes"][2]["secret"], json!({"secretName": "tools.v1", "defaultMode": 0o440, "optional": false}));
    assert_eq!(pod["volumes"][3]["secret"], json!({"secretName": "extra", "optional": true}));

    let container = &pod["containers"][0];
    let mounts = [
        "/host",
        "/run/system-upgrade/pod",
        "/run/system-upgrade/secrets/tools.v1",
        "/run/system-upgrade/secrets/more",
    ];
    assert_eq!(texts(container["volumeMounts"].as_array().unwrap(), "mountPath"), mounts);
    assert_eq!(container["args"], json!(["--to", "$(SYSTEM_UPGRADE_PLAN_LATEST_VERSION)", ""]));
    assert_eq!(container["securityContext"], json!({"runAsUser": 0, "capabilities": {"add": ["SYS_RAWIO"]}}));
    assert_eq!(
        json!([
            container["env"][3]["name"],
            container["env"][6]["value"],
            container["envFrom"][0]["prefix"],
            container["imagePullPolicy"]
        ]),
        json!(["HOST_IP", "9.10-build", "SITE_", "Always"])
    );
    assert!(container["image"].as_str().unwrap().starts_with("example.invalid/flash@sha256:"));

    let pod = &prepare["spec"]["template"]["spec"];
    let container = &pod["containers"][0];
    assert_eq!(
        json!([container["name"], container["image"], container["securityContext"]]),
        json!(["prepare", "example.invalid:5000/check:9.10-build", null])
    );
    assert_eq!(pod["volumes"][4], json!({"name": "firmware", "hostPath": {"path": "/lib/firmware"}}));
}

#[test]
fn the_stock_prepare_makes_no_job_and_the_upgrade_is_privileged() {
    let rendered = nodeturn(&["render", "-f", K3S_PAIR, "--plan", "k3s-agent", "--node", "worker-1"]).run();
    assert_eq!(rendered.json()["items"].as_array().unwrap().len(), 1);
    assert_eq!(
        container(rendered)["securityContext"],
        json!({"privileged": true, "capabilities": {"add": ["CAP_SYS_BOOT"]}})
    );
}
