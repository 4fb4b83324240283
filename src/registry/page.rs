//! An index page, as HTML (PEP 503, or a flat list of links) or as JSON (PEP 691).

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Deserialize;
use uv_distribution_filename::SourceDistFilename;
use uv_pypi_types::LenientVersionSpecifiers;

use crate::error::{Error, ErrorCode, Result};
use crate::model::{File, PackageName, Version, VersionSpecifiers, parse_wheel_name};
use crate::net::{self, Page};

#[derive(Deserialize)]
struct JsonPage<'a> {
    #[serde(borrow)]
    files: Vec<Link<'a>>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "kebab-case")]
pub struct Link<'a> {
    #[serde(borrow)]
    filename: Cow<'a, str>,
    #[serde(borrow)]
    pub url: Cow<'a, str>,
    #[serde(default)]
    hashes: BTreeMap<String, String>,
    requires_python: Option<String>,
    size: Option<u64>,
    upload_time: Option<String>,
    // Each of these is a boolean, or something more that means yes.
    #[serde(default)]
    yanked: serde_json::Value,
    #[serde(default)]
    core_metadata: serde_json::Value,
    #[serde(default)]
    dist_info_metadata: serde_json::Value,
}

fn is_set(value: &serde_json::Value) -> bool {
    !matches!(
        value,
        serde_json::Value::Null | serde_json::Value::Bool(false)
    )
}

/// The files of `name` on a page, with their versions. Links to anything else are passed over.
pub fn files(page: &Page, name: &PackageName) -> Result<Vec<(Version, File)>> {
    let text = std::str::from_utf8(&page.body).map_or_else(
        |_| Cow::Owned(crate::text::decode(&page.body)),
        Cow::Borrowed,
    );
    let (base, links) = links(page, &text)?;
    let base = Arc::new(base);
    let mut ranges: HashMap<String, Option<Arc<VersionSpecifiers>>> = HashMap::new();
    let mut files = Vec::new();
    for link in links {
        let wheel = parse_wheel_name(&link.filename);
        let version = match &wheel {
            Some(wheel) => Some(wheel.version.clone()).filter(|_| wheel.name == *name),
            None => source_version(&link.filename, name),
        };
        let Some(version) = version.filter(|_| !link.filename.contains(['/', '\0'])) else {
            continue;
        };
        // A page from the network must not send gpuenv to the local disk.
        if link
            .url
            .trim_start()
            .get(..5)
            .is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:"))
            && base.scheme() != "file"
        {
            continue;
        }
        let sha256 = link
            .hashes
            .get("sha256")
            .map(|hash| hash.parse())
            .transpose();
        let parse = |range: &String| {
            range
                .parse::<LenientVersionSpecifiers>()
                .ok()
                .map(|range| Arc::new(range.into()))
        };
        let file = File {
            sha256: sha256.map_err(|cause| {
                malformed(page, format!("the link to {}: {cause}", link.filename))
            })?,
            name: link.filename.into_owned(),
            wheel,
            page: base.clone(),
            link: link.url.into_owned(),
            size: link.size,
            requires_python: link
                .requires_python
                .and_then(|range| ranges.entry(range).or_insert_with_key(parse).clone()),
            yanked: is_set(&link.yanked),
            uploaded: link.upload_time.and_then(|time| time.parse().ok()),
            has_metadata: is_set(&link.core_metadata) || is_set(&link.dist_info_metadata),
        };
        files.push((version, file));
    }
    Ok(files)
}

/// The names of the folders that a page links to.
pub fn folders(page: &Page) -> Vec<String> {
    let text = String::from_utf8_lossy(&page.body);
    let links = links(page, &text)
        .map(|(_, links)| links)
        .unwrap_or_default();
    links
        .iter()
        .map(|link| net::file_name(link.url.trim_end_matches('/')))
        .collect()
}

pub fn source_version(file: &str, name: &PackageName) -> Option<Version> {
    let archive = file.ends_with(".tar.gz") || file.ends_with(".zip") || file.ends_with(".tgz");
    let extension = uv_distribution_filename::SourceDistExtension::from_path(file)
        .ok()
        .filter(|_| archive)?;
    Some(
        SourceDistFilename::parse(file, extension, name)
            .ok()?
            .version,
    )
}

fn malformed(page: &Page, cause: String) -> Error {
    Error::system(
        ErrorCode::BadIndex,
        format!(
            "{} is not a sound index page: {cause}",
            net::display_url(&page.url)
        ),
    )
}

fn links<'a>(page: &Page, text: &'a str) -> Result<(url::Url, Vec<Link<'a>>)> {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    if text.starts_with(['{', '[']) {
        let json: JsonPage =
            serde_json::from_str(text).map_err(|error| malformed(page, error.to_string()))?;
        return Ok((page.url.clone(), json.files));
    }
    if !text.is_empty() && (!text.contains('<') || text.contains('\0')) {
        return Err(malformed(
            page,
            "from line 1, it is neither HTML nor JSON".into(),
        ));
    }
    let document = tl::parse(text, tl::ParserOptions::default())
        .map_err(|error| malformed(page, error.to_string()))?;
    let (mut base, mut links) = (page.url.clone(), Vec::new());
    for tag in document.nodes().iter().filter_map(tl::Node::as_tag) {
        let attributes: HashMap<_, _> = tag
            .attributes()
            .iter()
            .map(|(name, value)| (name.to_lowercase(), value))
            .collect();
        let attribute = |name: &str| {
            Some(
                html_escape::decode_html_entities(
                    attributes.get(name)?.as_deref().unwrap_or_default(),
                )
                .into_owned(),
            )
        };
        let Some(href) = attribute("href") else {
            continue;
        };
        let flag =
            |name| serde_json::Value::Bool(attribute(name).is_some_and(|value| value != "false"));
        match tag.name().as_utf8_str().to_lowercase().as_str() {
            "base" => {
                base = page
                    .url
                    .join(&href)
                    .ok()
                    .filter(|url| url.scheme() != "file")
                    .unwrap_or(base)
            }
            // The text of a link may be cut short, or hold a folder, so the name comes from the address.
            "a" => links.push(Link {
                filename: net::file_name(&href).into(),
                hashes: href
                    .split_once("#sha256=")
                    .map(|(_, hash)| {
                        (
                            "sha256".into(),
                            hash.chars().take_while(|&c| c != '&').collect(),
                        )
                    })
                    .into_iter()
                    .collect(),
                requires_python: attribute("data-requires-python"),
                size: attribute("data-size").and_then(|size| size.parse().ok()),
                upload_time: attribute("data-upload-time"),
                yanked: flag("data-yanked"),
                core_metadata: flag("data-core-metadata"),
                dist_info_metadata: flag("data-dist-info-metadata"),
                url: href.into(),
            }),
            _ => {}
        }
    }
    Ok((base, links))
}
