//! What every command starts from. Each part is made when it is first needed, since `run` needs almost none.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::catalog::{Catalog, CatalogFiles};
use crate::disk::{self, TempPath};
use crate::env::Environments;
use crate::error::{Error, Result};
use crate::machine::{self, Machine};
use crate::model::Rules;
use crate::net::{Client, ClientOptions, Credentials};
use crate::progress::Progress;
use crate::project::Manifest;
use crate::registry::Registry;
use crate::settings::Settings;
use crate::store::Store;

pub struct Context {
    pub settings: Settings,
    pub progress: Arc<dyn Progress>,
    /// The working folder.
    pub folder: PathBuf,
    /// Forbids running any package's code.
    pub no_build: bool,
    store: OnceCell<Result<Store>>,
    catalog: OnceCell<Result<Catalog>>,
    client: OnceCell<Result<Client>>,
    machine: OnceCell<Result<Machine>>,
}

fn lazily<T>(cell: &OnceCell<Result<T>>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(make).as_ref().map_err(Clone::clone)
}

impl Context {
    pub fn new(settings: Settings, progress: Arc<dyn Progress>, folder: PathBuf) -> Self {
        Self {
            settings,
            progress,
            folder,
            no_build: false,
            store: OnceCell::new(),
            catalog: OnceCell::new(),
            client: OnceCell::new(),
            machine: OnceCell::new(),
        }
    }

    pub fn manifest(&self) -> Result<Manifest> {
        Manifest::find(&self.folder)
    }

    pub fn environments(&self, project: &Path) -> Environments {
        Environments::new(project, self.settings.env_root.as_deref())
    }

    fn usual_cache(&self) -> Option<PathBuf> {
        self.settings
            .cache
            .clone()
            .or_else(|| Some(crate::settings::variables::cache_home()?.join("gpuenv")))
    }

    pub fn store(&self) -> Result<&Store> {
        lazily(&self.store, || {
            let (usual, mut shared) = (self.usual_cache(), self.settings.shared_caches.clone());
            let refused = match usual.as_deref().map(TempPath::folder) {
                Some(Ok(_)) => return Ok(Store::new(&usual.unwrap_or_default(), &shared)),
                Some(Err(error)) => error,
                None => std::io::Error::other("there is no home folder"),
            };
            if self.settings.cache.is_some() {
                return Err(Error::from(refused)
                    .about("the cache cannot be written")
                    .hint("point GPUENV_CACHE_DIR elsewhere; GPUENV_SHARED_CACHES is for a read-only cache"));
            }
            let fallback = disk::private_temp_folder(&crate::settings::variables::temp_folder())?;
            self.progress.note(&format!(
                "The usual cache cannot be written ({}), so this run uses {}. GPUENV_CACHE_DIR sets another",
                refused.kind(),
                fallback.display()
            ));
            shared.extend(usual);
            Ok(Store::new(&fallback, &shared))
        })
    }

    /// Uses `folder` as the only cache. An updated catalog still counts.
    pub fn replace_cache(&mut self, folder: &Path) {
        if let Some(CatalogFiles::Folder(update)) = self
            .usual_cache()
            .map(|cache| CatalogFiles::newest(&Catalog::update_folder(&cache)))
        {
            self.settings.catalog.get_or_insert(update);
        }
        (self.settings.cache, self.settings.shared_caches) = (Some(folder.to_owned()), Vec::new());
    }

    pub fn cache(&self) -> Result<&Path> {
        Ok(self.store()?.root())
    }

    pub fn catalog(&self) -> Result<&Catalog> {
        lazily(&self.catalog, || {
            // Reading the catalog must not need a cache that can be written.
            let cache = self
                .store
                .get()
                .and_then(|store| store.as_ref().ok())
                .map(|store| store.root().to_owned())
                .or(self.usual_cache());
            Catalog::open(
                self.settings.catalog.as_deref(),
                &cache.unwrap_or_else(|| "/nonexistent".into()),
            )
        })
    }

    pub fn rules(&self) -> Result<&Rules> {
        self.catalog()?.rules()
    }

    pub fn client(&self) -> Result<&Client> {
        let Settings {
            offline,
            http_timeout: timeout,
            http_retries: retries,
            connections,
            ..
        } = self.settings;
        lazily(&self.client, || {
            Client::new(ClientOptions {
                offline,
                timeout,
                retries,
                connections,
                credentials: Credentials::default(),
            })
        })
    }

    pub fn machine(&self) -> Result<&Machine> {
        lazily(&self.machine, || machine::detect(self.catalog()?))
    }

    pub fn registry(&self, manifest: Option<&Manifest>) -> Result<Registry<'_>> {
        let (store, client) = (self.store()?, self.client()?);
        let indexes = self.settings.indexes(manifest, client.http.credentials())?;
        Ok(Registry::new(
            client,
            store,
            self.catalog()?,
            indexes,
            store.root(),
            &self.progress,
        ))
    }
}
