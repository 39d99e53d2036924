//! Serves the host through `tailscale serve` or `tailscale funnel`.
//!
//! The host takes an HTTPS port for itself alone. A site that shared the port would share the origin, and so
//! could read a device's key. Funnel is also switched for a whole port, so it would expose that site.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::Command,
};
use url::Url;

use super::{failed, shown};
use crate::{
    drivers::environment::{Environment, Login},
    events::label,
    protocol::Failure,
};

/// The only ports that Funnel allows. They come first, so that making the host public keeps its address.
const FUNNEL_PORTS: [u16; 3] = [443, 8443, 10000];
const PRIVATE_PORTS: std::ops::RangeInclusive<u16> = 10001..=10100;
/// The macOS app has the command inside it, and does not put it on the PATH.
const MACOS_APP: &str = "/Applications/Tailscale.app/Contents/MacOS/Tailscale";
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_OUTPUT: u64 = 4 << 20;
/// How the command prints a link at which a feature can be enabled. It may then wait until that is done.
const ENABLE_LINK: &str = "         http";

type Result<T = ()> = std::result::Result<T, Failure>;

/// The site that Tailscale serves for the host.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Served {
    pub url: Url,
    /// The host's local address, to which Tailscale passes requests.
    pub target: Url,
    /// Whether Funnel opens the site to the internet.
    pub public: bool,
}

pub struct Tailscale {
    program: PathBuf,
    env: Environment,
}

/// The output of `tailscale status --json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Status {
    backend_state: String,
    #[serde(rename = "Self")]
    node: Option<Node>,
    /// Empty unless the network has HTTPS certificates enabled.
    cert_domains: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Node {
    #[serde(rename = "DNSName", default)]
    dns_name: String,
}

/// The output of `tailscale serve status --json`. A site's key is `NAME:PORT`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct ServeConfig {
    #[serde(rename = "TCP")]
    ports: BTreeMap<u16, IgnoredAny>,
    web: BTreeMap<String, Site>,
    allow_funnel: BTreeMap<String, bool>,
    /// What is served by commands that were run without `--bg`.
    foreground: BTreeMap<String, ServeConfig>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Site {
    handlers: Option<BTreeMap<String, Handler>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Handler {
    proxy: Option<String>,
}

impl ServeConfig {
    /// Each path that is served on a port, under any name, and its handler.
    fn handlers(&self, port: u16) -> impl Iterator<Item = (&String, &Handler)> {
        let sites = self.web.iter().filter(move |(key, _)| key.ends_with(&format!(":{port}")));
        sites.flat_map(|(_, site)| site.handlers.iter().flatten())
    }

    fn is_free(&self, port: u16) -> bool {
        !self.ports.contains_key(&port)
            && self.handlers(port).next().is_none()
            && self.foreground.values().all(|session| session.is_free(port))
    }

    /// Whether a port serves one of the `targets` at its root, and nothing else.
    fn has_only(&self, port: u16, targets: &[&Url]) -> bool {
        self.handlers(port).next().is_some()
            && self.handlers(port).all(|(path, handler)| path == "/" && handler.leads_to(targets))
    }

    fn has_root(&self, name: &str, port: u16, targets: &[&Url]) -> bool {
        let site = self.web.get(&format!("{name}:{port}"));
        site.and_then(|site| site.handlers.as_ref()?.get("/")).is_some_and(|root| root.leads_to(targets))
    }

    fn is_public(&self, name: &str, port: u16) -> bool {
        self.allow_funnel.get(&format!("{name}:{port}")) == Some(&true)
    }

    fn has_site(&self, site: &Served) -> bool {
        let name = site.url.host_str().unwrap_or_default();
        self.has_root(name, site.port(), &[&site.target]) && self.is_public(name, site.port()) == site.public
    }

    /// Prefers a port that the host already has, because a device's key belongs to its origin.
    fn choose_port(&self, targets: &[&Url], earlier: Option<u16>, public: bool) -> Option<u16> {
        let usable = |port: &u16| !public || FUNNEL_PORTS.contains(port);
        let mut taken = earlier.into_iter().chain(self.ports.keys().copied()).filter(usable);
        let mut all = earlier.into_iter().chain(FUNNEL_PORTS).chain(PRIVATE_PORTS).filter(usable);
        taken.find(|&port| self.has_only(port, targets)).or_else(|| all.find(|&port| self.is_free(port)))
    }
}

impl Handler {
    fn leads_to(&self, targets: &[&Url]) -> bool {
        let proxy =
            self.proxy.as_ref().and_then(|it| it.replacen("//localhost:", "//127.0.0.1:", 1).parse().ok());
        proxy.is_some_and(|proxy: Url| targets.contains(&&proxy))
    }
}

impl Served {
    /// The failure for a site that the host has forgotten but could not remove.
    pub fn left_behind(&self) -> Failure {
        failed(format!(
            "The host has forgotten {}, but the tailscale command was not found. If Tailscale still runs, end the site with `tailscale serve --https={} --set-path=/ off`.",
            shown(&self.url),
            self.port()
        ))
    }

    fn port(&self) -> u16 {
        self.url.port_or_known_default().unwrap_or_default()
    }
}

impl Tailscale {
    /// Finds the `configured` command, or else the usual one. Returns `None` if it is not installed.
    pub async fn find(configured: Option<&str>, login: &Login) -> Option<Self> {
        let locate = |env: Environment| {
            let search = |name: &str| which::which_in(&*shellexpand::tilde(name), env.get("PATH"), "/").ok();
            let program = match configured {
                Some(name) => search(name),
                None => {
                    search("tailscale").or_else(|| Path::new(MACOS_APP).exists().then(|| MACOS_APP.into()))
                }
            };
            Some(Self { program: program?, env })
        };
        if let Some(found) = locate(login.get().await) {
            return Some(found);
        }
        login.refresh_path().await;
        locate(login.get().await)
    }

    /// Chooses where to serve `target` over HTTPS. `earlier` is what was served for this host before.
    pub async fn choose_site(&self, target: &Url, public: bool, earlier: Option<&Served>) -> Result<Served> {
        let name = self.https_name().await?;
        let config = self.config().await?;
        let targets: Vec<_> = [target].into_iter().chain(earlier.map(|it| &it.target)).collect();
        let Some(port) = config.choose_port(&targets, earlier.map(Served::port), public) else {
            return Err(failed(if public {
                "Funnel works only on ports 443, 8443 and 10000, and Tailscale serves other sites on all three. Free one: `tailscale serve status` lists them."
            } else {
                "Tailscale serves other sites on every port that Daymark tries. `tailscale serve status` lists them."
            }));
        };
        let url = format!("https://{name}:{port}/").parse();
        let url = url.map_err(|_| {
            failed(format!("Tailscale calls this machine {name:.100}, which is not a host name."))
        })?;
        Ok(Served { url, target: target.clone(), public })
    }

    /// Serves a site in place of the `earlier` one.
    pub async fn serve(&self, site: &Served, earlier: Option<&Served>) -> Result {
        if !self.config().await?.has_site(site) {
            let verb = if site.public { "funnel" } else { "serve" };
            let said =
                self.run(&[verb, "--bg", &format!("--https={}", site.port()), &shown(&site.target)]).await?;
            // The command also exits with success when it has only explained what is missing.
            if !self.config().await?.has_site(site) {
                return Err(failed(format!(
                    "`tailscale {verb}` did not serve the host. {}",
                    label(&said, 500)
                )));
            }
        }
        if let Some(earlier) = earlier.filter(|earlier| earlier.port() != site.port()) {
            self.remove(earlier).await?;
        }
        Ok(())
    }

    /// Whether Tailscale still serves the site as it was set up. Fails while Tailscale is not ready.
    pub async fn is_serving(&self, served: &Served) -> Result<bool> {
        self.https_name().await?;
        Ok(self.config().await?.has_site(served))
    }

    /// Stops serving the site, unless someone has put another in its place.
    pub async fn remove(&self, served: &Served) -> Result {
        // A signed-out Tailscale hides its sites, and serves them again at the next sign-in.
        let status = self.status().await?;
        let name = status.name().ok_or_else(|| status.why_not_running())?;
        if self.config().await?.has_root(&name, served.port(), &[&served.target]) {
            // Without the path, this would remove every site on the port.
            self.run(&["serve", &format!("--https={}", served.port()), "--set-path=/", "off"]).await?;
        }
        Ok(())
    }

    /// Fails if [`remove`](Self::remove) cannot have reached a site, which the host has now forgotten. The command
    /// acts only on the sites of this machine's present name and account.
    pub async fn check_removed(&self, served: &Served) -> Result {
        let name = self.status().await?.name().unwrap_or_default();
        if served.url.host_str().is_some_and(|old| old.eq_ignore_ascii_case(&name)) {
            return Ok(());
        }
        Err(failed(format!(
            "The host has forgotten {}, but could not remove that site, because Tailscale now calls this machine {name:.100}. If it gets the old name back, end the site with `tailscale serve --https={} --set-path=/ off`.",
            shown(&served.url),
            served.port()
        )))
    }

    /// This machine's name, if Tailscale is ready to serve it over HTTPS.
    async fn https_name(&self) -> Result<String> {
        let status = self.status().await?;
        if status.backend_state != "Running" {
            return Err(status.why_not_running());
        }
        let has_https = status.cert_domains.as_ref().is_some_and(|names| !names.is_empty());
        status.name().filter(|_| has_https).ok_or_else(|| {
            failed("HTTPS is off in your Tailscale network. Enable MagicDNS and HTTPS certificates at https://login.tailscale.com/admin/dns, and try again.")
        })
    }

    async fn status(&self) -> Result<Status> {
        self.read(&["status", "--json", "--peers=false"]).await
    }

    async fn config(&self) -> Result<ServeConfig> {
        Ok(self.read::<Option<_>>(&["serve", "status", "--json"]).await?.unwrap_or_default())
    }

    async fn read<T: DeserializeOwned>(&self, args: &[&str]) -> Result<T> {
        serde_json::from_str(&self.run(args).await?).map_err(|error| {
            failed(format!(
                "Cannot read the output of `tailscale {}` ({error}). Update Tailscale.",
                args.join(" ")
            ))
        })
    }

    /// Runs the command, and returns its standard output.
    async fn run(&self, args: &[&str]) -> Result<String> {
        let line = format!("`tailscale {}`", args.join(" "));
        let broken = |error| failed(format!("Cannot run {line}: {error}."));
        let mut command = Command::new(&self.program);
        // Without this variable, the macOS app may open its window instead.
        command.args(args).envs(&self.env).env("TAILSCALE_BE_CLI", "1").kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(broken)?;
        let (stdout, stderr) =
            child.stdout.take().zip(child.stderr.take()).ok_or_else(|| failed("Tailscale has no output."))?;

        let output = async {
            let mut lines = BufReader::new(stdout.take(MAX_OUTPUT)).lines();
            let mut output = String::new();
            while let Some(next) = lines.next_line().await.map_err(broken)? {
                output += &format!("{next}\n");
                if next.starts_with(ENABLE_LINK) {
                    return Err(failed(format!("{} Then try again.", label(&output, 500))));
                }
            }
            Ok(output)
        };
        let complaint = async {
            let mut complaint = Vec::new();
            stderr.take(MAX_OUTPUT).read_to_end(&mut complaint).await.map_err(broken)?;
            Ok(label(&String::from_utf8_lossy(&complaint), 500))
        };
        let exit = async { child.wait().await.map_err(broken) };
        let finished =
            tokio::time::timeout(TIMEOUT, async { tokio::try_join!(output, complaint, exit) }).await;
        let (output, complaint, exit) =
            finished.map_err(|_| failed(format!("{line} did not finish within 30 seconds.")))??;
        if exit.success() {
            Ok(output)
        } else if complaint.contains("Access denied") {
            Err(failed(
                "Tailscale lets only root and its operator change what it serves. Run `sudo tailscale set --operator=$USER` once, and try again.",
            ))
        } else {
            Err(failed(format!("{line} failed: {complaint}")))
        }
    }
}

impl Status {
    fn name(&self) -> Option<String> {
        let name = self.node.as_ref()?.dns_name.trim_end_matches('.');
        (!name.is_empty()).then(|| name.to_lowercase())
    }

    fn why_not_running(&self) -> Failure {
        failed(match self.backend_state.as_str() {
            "NeedsLogin" => {
                "Tailscale is signed out. Sign in with `tailscale up` or in its app, and try again."
            }
            "NeedsMachineAuth" => {
                "Tailscale is waiting for an admin of your network to approve this machine."
            }
            "Stopped" => {
                "Tailscale is turned off. Turn it on with `tailscale up` or in its app, and try again."
            }
            _ => "Tailscale is not connected yet. Check `tailscale status`, and try again.",
        })
    }
}

#[test]
fn the_host_takes_a_port_that_it_shares_with_no_other_site() {
    use serde_json::json;

    let own: Url = "http://127.0.0.1:7433".parse().unwrap();
    let choose = |config: serde_json::Value, earlier, public| {
        serde_json::from_str::<ServeConfig>(&config.to_string()).unwrap().choose_port(
            &[&own],
            earlier,
            public,
        )
    };
    let on = |port: u16, handlers| json!({"TCP": {port.to_string(): {"HTTPS": true}}, "Web": {format!("desk:{port}"): {"Handlers": handlers}}});
    let ours = json!({"Proxy": "http://localhost:7433"});
    assert_eq!(choose(json!({}), None, false), Some(443));
    assert_eq!(choose(json!({}), Some(8443), false), Some(8443));
    assert_eq!(choose(on(443, json!({"/docs": {"Path": "/srv"}})), None, false), Some(8443));
    assert_eq!(choose(on(443, json!({"/": ours, "/docs": {"Text": "Hi"}})), Some(443), true), Some(8443));
    assert_eq!(choose(on(9000, json!({"/": ours})), None, false), Some(9000));
    assert_eq!(choose(on(9000, json!({"/": ours})), Some(9000), true), Some(443));
    assert_eq!(choose(json!({"Foreground": {"a": on(443, json!({"/": ours}))}}), None, false), Some(8443));
    let full = json!({"TCP": {"443": {}, "8443": {}, "10000": {}}});
    assert_eq!([false, true].map(|public| choose(full.clone(), None, public)), [Some(10001), None]);
}
