//! Downloading from a real web server, over TLS and HTTP/2.

use std::collections::BTreeSet;

use super::large;
use crate::support::*;

const TRUSTING_INSTALL: &str = "SSL_CERT_FILE=$PWD/ca.pem gpuenv install";

/// nginx on loopback, and a project that has it as its index. The certificate is signed by the
/// project's `ca.pem`, and each connection is limited to 2 MiB a second.
struct Nginx {
    project: Project,
}

impl Nginx {
    fn serving(wheel: &Wheel) -> Self {
        let nginx = require("nginx");
        require("openssl");
        let [port] = free_ports();
        let mut project = Project::needing(&Server::new(), &wheel.name);
        let file = wheel.file_name();
        let bytes = wheel.bytes();
        let page = format!("<a href='/{file}#sha256={}'>x</a>", sha256(&bytes));
        project
            .write(&format!("www/{file}"), bytes)
            .write(&format!("www/simple/{}/index.html", wheel.name), page)
            .write("nginx.conf", config(port));
        make_certificates(&project);
        project
            .set(
                "GPUENV_INDEX_URL",
                format!("https://localhost:{port}/simple"),
            )
            .set("SERVER", nginx)
            .shell("$SERVER -p $PWD -c nginx.conf -e error.log >/dev/null 2>&1")
            .ok();
        Self { project }
    }

    /// Stops the server, and returns a line for each request: protocol, connection, bytes and path.
    fn stop(self) -> String {
        self.project
            .shell("kill $(cat nginx.pid) && rm -f nginx.pid")
            .ok();
        self.project.read("access.log")
    }
}

impl Drop for Nginx {
    /// Stops the server if the test failed before [`Nginx::stop`].
    fn drop(&mut self) {
        self.project
            .shell("[ -e nginx.pid ] && kill $(cat nginx.pid)");
    }
}

fn config(port: u16) -> String {
    format!(
        "master_process off;
        pid nginx.pid;
        events {{}}
        http {{
            client_body_temp_path temp;
            proxy_temp_path temp;
            fastcgi_temp_path temp;
            uwsgi_temp_path temp;
            scgi_temp_path temp;
            log_format short '$server_protocol $connection $body_bytes_sent $uri';
            access_log access.log short;
            server {{
                listen 127.0.0.1:{port} ssl http2;
                ssl_certificate site.pem;
                ssl_certificate_key site.key;
                root www;
                limit_rate 2m;
            }}
        }}"
    )
}

fn make_certificates(project: &Project) {
    let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";
    let script = format!(
        "{new} -subj /CN=ca -keyout ca.key -out ca.pem && \
         {new} -subj /CN=localhost -addext subjectAltName=DNS:localhost \
         -addext basicConstraints=CA:FALSE -CA ca.pem -CAkey ca.key -keyout site.key -out site.pem"
    );
    project.shell(&script).ok();
}

#[test]
#[ignore = "needs nginx and openssl"]
fn a_certificate_is_refused_until_its_authority_is_trusted() {
    let nginx = Nginx::serving(&large("big 1", 1));
    nginx.project.run("install").exits(3).says("certificate");
    nginx.project.shell(TRUSTING_INSTALL).ok();
}

#[test]
#[ignore = "needs nginx and openssl"]
fn the_authority_that_pip_trusts_is_trusted() {
    let nginx = Nginx::serving(&large("big 1", 1));
    nginx.project.write("pip.conf", "[global]\ncert = ca.pem");
    for setting in ["PIP_CERT=ca.pem", "PIP_CONFIG_FILE=pip.conf"] {
        let script = format!("{setting} gpuenv resolve --upgrade");
        nginx
            .project
            .shell(&script)
            .ok()
            .never_says("does not follow");
    }
}

#[test]
#[ignore = "needs nginx and openssl"]
fn ranges_use_several_connections_although_the_server_offers_http2() {
    let nginx = Nginx::serving(&large("big 1", 48));
    nginx.project.shell(TRUSTING_INSTALL).ok();
    let log = nginx.stop();

    let rows: Vec<Vec<_>> = log.lines().map(|line| line.split(' ').collect()).collect();
    assert!(rows.iter().any(|row| row[0] == "HTTP/2.0"), "{log}");
    let mut bulk_connections = BTreeSet::new();
    for row in &rows {
        if row[2].parse::<usize>().unwrap() > MIB {
            bulk_connections.insert(row[1]);
        }
    }
    assert!((3..=24).contains(&bulk_connections.len()), "{log}");
}
