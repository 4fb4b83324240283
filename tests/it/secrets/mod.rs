//! Credentials: where they go, and where they never do.

mod everywhere;
mod git;
mod literals;
mod logins;
mod variables;

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::support::*;

/// Every secret of these tests holds this, on each side of any character that may be encoded.
const MARK: &str = "S3CR3TMARK";

/// The `Authorization` header for `user:password`.
fn basic(login: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(login))
}

/// The server's URL with `user:password@` in it.
fn url_with(server: &Server, login: &str) -> String {
    server.url.replace("://", &format!("://{login}@"))
}

fn unauthorized() -> Fault {
    Fault::Status(401, "WWW-Authenticate: Basic realm=\"x\"\r\n".to_owned())
}

fn redirect(location: &str) -> Fault {
    Fault::Status(302, format!("Location: {location}\r\n"))
}

/// Makes each path prefix refuse all but its own `user:password`.
fn protect(server: &Server, logins: &[(&'static str, &str)]) {
    let headers: Vec<_> = logins
        .iter()
        .map(|&(prefix, login)| (prefix, basic(login)))
        .collect();
    server.inject(move |request| {
        let mut headers = headers.iter();
        let (_, header) = headers.find(|(prefix, _)| request.path.starts_with(prefix))?;
        (request.headers.get("authorization") != Some(header)).then(unauthorized)
    });
}

/// The `user:password` of each request whose path contains `within`, once each, with `-` for none.
fn logins_sent(server: &Server, within: &str) -> Vec<String> {
    let mut logins = Vec::new();
    for request in server.requests(within) {
        logins.push(match request.headers.get("authorization") {
            Some(header) => {
                let login = BASE64_STANDARD.decode(header.trim_start_matches("Basic "));
                String::from_utf8(login.unwrap()).unwrap()
            }
            None => "-".to_owned(),
        });
    }
    logins.sort();
    logins.dedup();
    logins
}

fn file_name(name: &str) -> String {
    format!("{name}-1-py3-none-any.whl")
}

/// Serves version 1 of `name` at `path`, in which `FILE` stands for the wheel's name.
fn serve_wheel(server: &Server, path: &str, name: &str) {
    let wheel = Wheel::new(&format!("{name} 1"));
    server.put(&path.replace("FILE", &file_name(name)), wheel.bytes());
}

/// Serves a page with one link, in which `FILE` stands for the name of a wheel of `name`.
fn serve_page(server: &Server, path: &str, name: &str, link: &str) {
    let link = link.replace("FILE", &file_name(name));
    server.put(path, format!("<html><a href=\"{link}\">a wheel</a></html>"));
}

/// Serves an index with one package at `{root}/simple`, and its wheel under `{root}/files`.
fn serve_index(server: &Server, root: &str, name: &str) {
    let page = format!("{root}/simple/{name}/");
    serve_page(server, &page, name, "../../files/FILE");
    serve_wheel(server, &format!("{root}/files/FILE"), name);
}

/// Serves the project's `../repo` at `path`, by git's protocol for static servers.
fn serve_repository(server: &Server, project: &Project, path: &str) {
    project.shell("git -C ../repo update-server-info").ok();
    let folder = project.path("../repo/.git");
    for file in files_under(&folder) {
        let name = file.strip_prefix(&folder).unwrap().to_str().unwrap();
        let name = name.replace("info/refs", "info/refs?service=git-upload-pack");
        server.put(&format!("{path}/{name}"), std::fs::read(&file).unwrap());
    }
}

/// Links are not followed.
fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let entry = entry.unwrap();
        let kind = entry.file_type().unwrap();
        if kind.is_dir() {
            files.extend(files_under(&entry.path()));
        } else if kind.is_file() {
            files.push(entry.path());
        }
    }
    files
}

/// The mark as it is, with every byte percent-encoded, and in Base64 at each of the three offsets.
fn spellings() -> Vec<String> {
    let percent_encoded = MARK.bytes().map(|byte| format!("%{byte:02X}"));
    let mut spellings = vec![MARK.to_owned(), percent_encoded.collect()];
    for offset in 0..3 {
        spellings.push(BASE64_STANDARD.encode(&MARK[offset..offset + 6]));
    }
    spellings
}

fn holds_secret(bytes: &[u8]) -> bool {
    let mut spellings = spellings().into_iter();
    spellings.any(|spelling| memchr::memmem::find(bytes, spelling.as_bytes()).is_some())
}

/// Runs gpuenv, which must print no secret.
#[track_caller]
fn run_discreetly(project: &Project, arguments: &str) -> Ran {
    let ran = project.run(arguments);
    let output = format!("{}{}", ran.stdout, ran.stderr);
    assert!(!holds_secret(output.as_bytes()), "{arguments}:\n{output}");
    ran
}

/// Searches the project, its home and its cache, apart from the files that the test `planted`.
#[track_caller]
fn assert_no_file_holds_a_secret(project: &Project, planted: &[&str]) {
    let mut files = files_under(&project.root);
    files.retain(|file| planted.iter().all(|name| project.path(name) != *file));
    files.retain(|file| {
        holds_secret(file.to_str().unwrap().as_bytes())
            || holds_secret(&std::fs::read(file).unwrap())
    });
    assert!(files.is_empty(), "{files:#?}");
}

/// A project that takes each package from the index at its URL.
fn project_with_indexes(public: &Server, indexes: &[(&str, &str)]) -> Project {
    let names: Vec<_> = indexes.iter().map(|(name, _)| name).collect();
    let mut manifest = format!("dependencies = {names:?}\n[indexes]\n");
    for (name, url) in indexes {
        manifest += &format!("{name} = {{ url = '{url}', packages = ['{name}'] }}\n");
    }
    Project::new(public, &manifest)
}

/// Installs from the lock alone, as on another machine.
#[track_caller]
fn install_afresh(project: &Project) {
    project.shell("rm -rf .gpuenv .venv ../home/.cache").ok();
    run_discreetly(project, "install --locked -v").ok();
}

#[test]
fn the_search_finds_a_secret_in_a_header_of_any_length() {
    for user in ["a", "ab", "abc"] {
        assert!(holds_secret(basic(&format!("{user}:{MARK}")).as_bytes()));
    }
}
