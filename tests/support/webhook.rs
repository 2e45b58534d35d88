//! A validating admission webhook on loopback, which the real API server calls.

use super::command::until;
use super::lab::{Lab, pod_spec};
use super::plane::Api;
use super::web::{self, Request};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Admit,
    /// With this HTTP status.
    Deny(u16),
    /// As when its pod is gone. It fails closed.
    HangUp,
}

struct Desk {
    answer: Answer,
    refusals: usize,
    was_called: bool,
}

pub struct Webhook {
    api: Api,
    path: String,
    desk: Arc<Mutex<Desk>>,
}

impl Webhook {
    pub const NAME: &str = "guard.example.invalid";

    /// Gives `answer` to each write to `resource` whose object `concerns` it. Dry runs pass, and so does preflight.
    pub fn on(lab: &Lab, resource: &str, concerns: fn(&Value) -> bool, answer: Answer) -> Self {
        let desk = Arc::new(Mutex::new(Desk { answer, refusals: 0, was_called: false }));
        let (tls, shared) = (lab.plane.server_tls.clone(), desk.clone());
        let port = web::serve(move |tcp| {
            let mut stream = rustls::StreamOwned::new(rustls::ServerConnection::new(tls.clone()).unwrap(), tcp);
            let Some(request) = Request::read(&mut stream) else { return };
            let mut review: Value = serde_json::from_slice(&request.body).unwrap();
            let request = review["request"].take();
            let mut desk = shared.lock().unwrap();
            desk.was_called = true;
            let answer =
                if request["dryRun"] != true && concerns(&request["object"]) { desk.answer } else { Answer::Admit };
            desk.refusals += usize::from(answer != Answer::Admit);
            review["response"] = match answer {
                Answer::Admit => json!({"uid": request["uid"], "allowed": true}),
                Answer::Deny(code) => {
                    json!({"uid": request["uid"], "allowed": false, "status": {"code": code, "message": "not now"}})
                }
                Answer::HangUp => return,
            };
            web::respond(&mut stream, "200 OK\r\nContent-Type: application/json", &review.to_string());
        });
        let operation = if resource == "nodes" { "UPDATE" } else { "CREATE" };
        let rule = |operation, resource| json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": [operation], "resources": [resource]});
        let authority = BASE64_STANDARD.encode(std::fs::read(lab.plane.folder.join("ca.crt")).unwrap());
        let webhook = json!({
            "name": Self::NAME, "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 30,
            "clientConfig": {"url": format!("https://127.0.0.1:{port}/"), "caBundle": authority},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": lab.namespace}},
            "rules": [rule(operation, resource), rule("CREATE", "podtemplates")],
        });
        let name = format!("guard-{port}");
        lab.api.send("POST", CONFIGURATIONS, json!({"metadata": {"name": name}, "webhooks": [webhook]}));
        let knock = json!({"metadata": {"name": "knock"}, "template": {"spec": pod_spec("none")}});
        until("the webhook is in force", || {
            lab.create("podtemplates?dryRun=All", knock.clone());
            desk.lock().unwrap().was_called
        });
        Self { api: lab.api.clone(), path: format!("{CONFIGURATIONS}/{name}"), desk }
    }

    pub fn admit(&self) {
        self.desk.lock().unwrap().answer = Answer::Admit;
    }

    pub fn refusals(&self) -> usize {
        self.desk.lock().unwrap().refusals
    }
}

/// The API server goes on calling it for a moment, so it goes on answering.
impl Drop for Webhook {
    fn drop(&mut self) {
        self.admit();
        let _ = self.api.try_send("DELETE", &self.path, &Value::Null);
    }
}
