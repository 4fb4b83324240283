//! The store as a whole, with a tiny wheel from the local disk.

use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, slice};

use tempfile::TempDir;
use url::Url;

use super::{DownloadRequest, PruneScope, Store, StoreEntry, StoreLookup};
use crate::error::{ErrorCode, Result};
use crate::model::Sha256;
use crate::net::Client;
use crate::progress::Progress;
use crate::wheel::testing::tiny_wheel;

const WHEEL: &str = "a-1.0-py3-none-any.whl";
const MODULE: &str = "a/__init__.py";

struct Silent;

impl Progress for Silent {}

fn silent() -> Arc<dyn Progress> {
    Arc::new(Silent)
}

struct Fixture {
    folder: TempDir,
    store: Store,
    request: DownloadRequest,
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(WHEEL);
        fs::write(&path, tiny_wheel()).unwrap();
        let request = DownloadRequest {
            name: WHEEL.to_owned(),
            url: Url::from_file_path(path).unwrap(),
            sha256: Some(sha256()),
            size: None,
        };
        Self {
            store: Store::new(&folder.path().join("cache"), &[]),
            folder,
            request,
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn fetch(&self) -> Result<StoreEntry> {
        let requests = slice::from_ref(&self.request);
        let mut entries = self.store.fetch(&Client::offline(), requests, &silent())?;
        Ok(entries.remove(0))
    }

    fn stored_module(&self) -> PathBuf {
        self.fetch().unwrap().files().join(MODULE)
    }
}

fn sha256() -> Sha256 {
    Sha256::of(tiny_wheel())
}

#[test]
fn a_wheel_is_unpacked_under_its_hash() {
    let fixture = Fixture::new();
    fixture.fetch().unwrap();
    let module = fixture.path(&format!("cache/wheels-v1/{}/files/{MODULE}", sha256()));
    assert_eq!(fs::read_to_string(module).unwrap(), "x = 1\n");
}

#[test]
fn a_stored_wheel_is_not_fetched_again() {
    let fixture = Fixture::new();
    fixture.fetch().unwrap();
    fs::remove_file(fixture.path(WHEEL)).unwrap();
    assert!(fixture.fetch().is_ok());
}

#[test]
fn a_wheel_without_a_known_hash_gets_the_entry_that_is_there_already() {
    let mut fixture = Fixture::new();
    let first = fixture.fetch().unwrap();
    fixture.request.sha256 = None;
    assert_eq!(fixture.fetch().unwrap().folder, first.folder);
}

#[test]
fn a_wheel_with_the_wrong_hash_is_named_and_leaves_nothing() {
    let mut fixture = Fixture::new();
    fixture.request.sha256 = Some(Sha256::of("another file"));
    let error = fixture.fetch().unwrap_err();
    assert_eq!(error.code, ErrorCode::HashMismatch);
    assert_eq!(error.file.as_deref(), Some(WHEEL));
    let left = fs::read_dir(fixture.path("cache/wheels-v1")).unwrap();
    assert_eq!(left.count(), 0);
}

#[test]
fn a_damaged_download_is_blamed_on_its_hash_and_not_on_the_zip_format() {
    let fixture = Fixture::new();
    fs::write(fixture.path(WHEEL), &tiny_wheel()[..50]).unwrap();
    assert_eq!(fixture.fetch().unwrap_err().code, ErrorCode::HashMismatch);
}

#[test]
fn an_edited_entry_is_thrown_out() {
    let fixture = Fixture::new();
    fs::write(fixture.stored_module(), "x = 2\n").unwrap();
    let lookup = fixture.store.find(sha256());
    assert!(matches!(lookup, StoreLookup::Damaged(member) if member == MODULE));
    assert!(matches!(fixture.store.find(sha256()), StoreLookup::Absent));
}

#[test]
fn a_new_time_alone_is_no_damage() {
    let fixture = Fixture::new();
    fs::write(fixture.stored_module(), "x = 1\n").unwrap();
    assert!(matches!(
        fixture.store.find(sha256()),
        StoreLookup::Intact(_)
    ));
}

#[test]
fn verify_finds_an_edit_that_kept_the_size_and_the_time() {
    let fixture = Fixture::new();
    let module = fixture.stored_module();
    let mtime = module.metadata().unwrap().modified().unwrap();
    fs::write(&module, "x = 2\n").unwrap();
    let file = fs::File::open(&module).unwrap();
    file.set_modified(mtime).unwrap();
    let verified = fixture.store.verify().unwrap();
    assert_eq!(verified.damaged, [format!("{WHEEL}: {MODULE}")]);
}

#[test]
fn a_wheel_in_a_shared_cache_is_used_where_it_is() {
    let mut fixture = Fixture::new();
    let shared = fixture.fetch().unwrap();
    fixture.store = Store::new(&fixture.path("own"), &[fixture.path("cache")]);
    assert_eq!(fixture.fetch().unwrap().folder, shared.folder);
}

#[test]
fn a_wheel_that_an_environment_links_to_is_pruned_only_with_all() {
    let fixture = Fixture::new();
    fs::hard_link(fixture.stored_module(), fixture.path("link")).unwrap();
    assert_eq!(
        fixture
            .store
            .prune_cache(PruneScope::Unused)
            .unwrap()
            .wheels,
        0
    );
    assert_eq!(
        fixture.store.prune_cache(PruneScope::All).unwrap().wheels,
        1
    );
}

#[test]
fn a_wheel_that_a_running_install_uses_is_never_pruned() {
    let fixture = Fixture::new();
    let _busy = fixture.store.mark_busy();
    fixture.fetch().unwrap();
    assert_eq!(fixture.store.prune_cache(PruneScope::All).unwrap().kept, 1);
}

#[test]
fn an_archive_is_kept_whole_under_its_hash_and_name() {
    let fixture = Fixture::new();
    let archive = fixture
        .store
        .fetch_archive(&Client::offline(), &fixture.request, &silent());
    let expected = fixture.path(&format!("cache/files-v1/{}/{WHEEL}", sha256()));
    assert_eq!(archive.unwrap().path, expected);
    assert_eq!(fs::read(expected).unwrap(), tiny_wheel());
}

#[test]
fn a_damaged_file_beside_a_stored_archive_is_never_returned() {
    let fixture = Fixture::new();
    let fetch = || {
        let store = &fixture.store;
        let archive = store.fetch_archive(&Client::offline(), &fixture.request, &silent());
        archive.unwrap().path
    };
    fs::write(fetch().with_file_name("z.whl"), "damaged").unwrap();
    assert_eq!(fs::read(fetch()).unwrap(), tiny_wheel());
}
