//! A real etcd, API server, scheduler and controller manager on loopback.

use super::command::{until, write};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use tokio::runtime::Runtime;

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Nodes have no heartbeat here, so the controller that would mark them down is left out.
const CONTROLLERS: &str = "job,garbagecollector,ttl-after-finished,deployment,replicaset,statefulset,daemonset,\
    disruption,serviceaccount,namespace,resourcequota";

pub fn program(name: &str) -> PathBuf {
    let folder = std::env::var_os("NODETURN_KUBE_BIN").expect("NODETURN_KUBE_BIN names no folder; tests/run sets it");
    Path::new(&folder).join(name)
}

/// A process that ends when this is dropped, or when the test process dies in any way.
pub struct Tethered(Child);

impl Tethered {
    fn shell(script: &str, arguments: &[&std::ffi::OsStr], log: Stdio) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", script, "sh"]).args(arguments).env("NO_PROXY", "*");
        Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(log).spawn().unwrap())
    }

    fn start(name: &str, flags: &str, folder: &Path) -> Self {
        Self::program(&program(name), flags, folder)
    }

    pub fn program(program: &Path, flags: &str, folder: &Path) -> Self {
        let log = std::fs::File::create(folder.join(program.with_extension("log").file_name().unwrap())).unwrap();
        let script = format!("cd \"$1\"; \"$2\" {flags} </dev/null & read -r _; kill -9 $!; wait");
        Self::shell(&script, &[folder.as_os_str(), program.as_os_str()], log.into())
    }
}

impl Drop for Tethered {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        let _ = self.0.wait();
    }
}

/// Below the range that the system hands out, so that no connection takes the port before it is used.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU16> =
        LazyLock::new(|| AtomicU16::new(12000 + (std::process::id() % 150) as u16 * 100));
    std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed))
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

pub struct Plane {
    pub api: Api,
    pub port: u16,
    pub folder: PathBuf,
    pub server_tls: Arc<rustls::ServerConfig>,
    pub client_tls: Arc<rustls::ClientConfig>,
    api_server: Mutex<Option<Tethered>>,
    api_server_flags: String,
    etcd: Mutex<Option<Tethered>>,
    etcd_flags: String,
    _others: Vec<Tethered>,
}

impl Plane {
    pub fn start() -> Self {
        let folder = tempfile::Builder::new().prefix("nodeturn-test-").tempdir().unwrap().keep();
        let janitor = Tethered::shell("read -r _; sleep 0.5; rm -rf \"$1\"", &[folder.as_os_str()], Stdio::null());
        let (server_tls, client_tls) = certificates(&folder);
        let tokens = "harness,harness,1,system:masters\noperator,operator,2,system:masters\nnobody,nobody,3\n";
        write(&folder, "tokens.csv", tokens);
        let rules = json!([{"level": "Metadata", "users": ["operator"]}, {"level": "None"}]);
        write(
            &folder,
            "audit.json",
            json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}).to_string(),
        );
        let [etcd, peer, port] = [(); 3].map(|()| free_port());
        let etcd = format!("http://127.0.0.1:{etcd}");
        let etcd_flags = format!(
            "--data-dir etcd --unsafe-no-fsync --log-level error --listen-client-urls {etcd} --advertise-client-urls {etcd} \
             --listen-peer-urls http://127.0.0.1:{peer}"
        );
        let etcd_process = Tethered::start("etcd", &etcd_flags, &folder);
        let api_server_flags = format!(
            "--etcd-servers {etcd} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port {port} --cert-dir . \
             --tls-cert-file server.crt --tls-private-key-file server.key --client-ca-file ca.crt --token-auth-file tokens.csv \
             --service-account-key-file server.crt --service-account-signing-key-file server.key \
             --service-account-issuer https://example.invalid --service-cluster-ip-range 10.96.0.0/24 \
             --authorization-mode RBAC --allow-privileged --endpoint-reconciler-type none \
             --disable-admission-plugins TaintNodesByCondition,StorageObjectInUseProtection --kubelet-preferred-address-types InternalIP \
             --audit-policy-file audit.json --audit-log-path audit.log --audit-log-maxsize 2000"
        );
        let server = format!("https://127.0.0.1:{port}");
        let harness =
            write(&folder, "harness.kubeconfig", kubeconfig(&folder, &server, json!({"token": "harness"})).to_string());
        let api = Api::new(&harness);
        let mut plane = Self {
            api,
            port,
            folder,
            server_tls,
            client_tls,
            api_server: Mutex::new(None),
            api_server_flags,
            etcd: Mutex::new(Some(etcd_process)),
            etcd_flags,
            _others: Vec::new(),
        };
        plane.start_api_server();
        let common = "--kubeconfig harness.kubeconfig --leader-elect=false --secure-port 0 --kube-api-qps 2000 --kube-api-burst 4000";
        let mut others = vec![Tethered::start("kube-scheduler", common, &plane.folder)];
        others.push(Tethered::start(
            "kube-controller-manager",
            &format!("{common} --controllers {CONTROLLERS}"),
            &plane.folder,
        ));
        others.push(janitor);
        plane._others = others;
        until("the controllers run", || {
            plane.api.try_send("GET", "/api/v1/namespaces/default/serviceaccounts/default", &Value::Null).is_ok()
        });
        plane
    }

    pub fn kill_api_server(&self) {
        self.api_server.lock().unwrap().take();
    }

    pub fn start_api_server(&self) {
        *self.api_server.lock().unwrap() =
            Some(Tethered::start("kube-apiserver", &self.api_server_flags, &self.folder));
        let is_up = |path| self.api.try_send("GET", path, &Value::Null).is_ok();
        until("the API server is ready", || is_up("/readyz") && is_up("/api/v1/namespaces/kube-node-lease"));
    }

    fn while_etcd_is_stopped(&self, script: &str) {
        let mut etcd = self.etcd.lock().unwrap();
        etcd.take();
        assert!(Command::new("sh").args(["-c", script]).current_dir(&self.folder).status().unwrap().success());
        *etcd = Some(Tethered::start("etcd", &self.etcd_flags, &self.folder));
    }

    pub fn back_up(&self) {
        self.while_etcd_is_stopped("cp -Rp etcd backup");
        until("etcd is back", || self.api.try_send("GET", "/api/v1/namespaces/default", &Value::Null).is_ok());
    }

    /// Revisions go back with the data. The controllers and kubelets are of no use afterwards.
    pub fn restore(&self) {
        self.kill_api_server();
        self.while_etcd_is_stopped("rm -r etcd && mv backup etcd");
        self.start_api_server();
    }

    pub fn kubeconfig(&self, user: Value) -> Value {
        kubeconfig(&self.folder, &format!("https://127.0.0.1:{}", self.port), user)
    }

    /// The operator's requests so far, each as `verb uri`.
    pub fn requests(&self) -> Vec<String> {
        let log = std::fs::read_to_string(self.folder.join("audit.log")).unwrap_or_default();
        let entries = log
            .lines()
            .filter(|line| line.contains("RequestReceived\","))
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries
            .map(|entry| format!("{} {}", entry["verb"].as_str().unwrap(), entry["requestURI"].as_str().unwrap()))
            .collect()
    }
}

fn kubeconfig(folder: &Path, server: &str, user: Value) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": server, "certificate-authority": folder.join("ca.crt")}}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    })
}

#[allow(deprecated, reason = "ring is the provider that the product is built with")]
fn certificates(folder: &Path) -> (Arc<rustls::ServerConfig>, Arc<rustls::ClientConfig>) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    write(folder, "ca.crt", authority.pem());
    let [(certificate, key), _] = ["server", "client"].map(|name| {
        let (mut leaf, key) = (CertificateParams::new(["127.0.0.1".to_owned()]).unwrap(), KeyPair::generate().unwrap());
        leaf.distinguished_name.push(DnType::CommonName, name);
        leaf.distinguished_name.push(DnType::OrganizationName, "system:masters");
        let certificate = leaf.signed_by(&key, &authority).unwrap();
        write(folder, &format!("{name}.crt"), certificate.pem());
        write(folder, &format!("{name}.key"), key.serialize_pem());
        (certificate, key)
    });
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let server =
        rustls::ServerConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions().unwrap();
    let server = server
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], key.serialize_der().try_into().unwrap());
    let mut roots = rustls::RootCertStore::empty();
    roots.add(authority.der().clone()).unwrap();
    let client = rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    (Arc::new(server.unwrap()), Arc::new(client.with_root_certificates(roots).with_no_client_auth()))
}

/// The harness's own client, whose requests are not counted.
#[derive(Clone)]
pub struct Api(pub kube::Client);

impl Api {
    fn new(kubeconfig: &str) -> Self {
        RUNTIME.block_on(async {
            let file = kube::config::Kubeconfig::read_from(kubeconfig).unwrap();
            let mut config = kube::Config::from_custom_kubeconfig(file, &Default::default()).await.unwrap();
            config.proxy_url = None;
            Self(config.try_into().unwrap())
        })
    }

    pub async fn request(&self, method: &str, path: &str, body: &Value) -> kube::Result<Value> {
        let media = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request =
            http::Request::builder().method(method).uri(path).header("Content-Type", media).body(body).unwrap();
        Ok(serde_json::from_str(&self.0.request_text(request).await?).unwrap_or_default())
    }

    pub fn try_send(&self, method: &str, path: &str, body: &Value) -> kube::Result<Value> {
        RUNTIME.block_on(self.request(method, path, body))
    }

    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: Value) -> Value {
        self.try_send(method, path, &body).unwrap_or_else(|error| panic!("{method} {path}: {error}"))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send("GET", path, Value::Null)
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        self.get(path)["items"].as_array().cloned().unwrap_or_default()
    }
}
